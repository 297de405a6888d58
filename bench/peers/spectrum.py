"""How the peers that fit an operator answer."""

import json
import time
from collections.abc import Callable, Iterable


def report_fit(fit: Callable[[], Iterable[complex]]) -> None:
    """Times `fit`, and prints that with the eigenvalues that it returns."""
    start = time.perf_counter()
    eigenvalues = [[value.real, value.imag] for value in fit()]
    seconds = time.perf_counter() - start
    print(json.dumps({"seconds": seconds, "eigenvalues": eigenvalues}))
