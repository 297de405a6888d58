"""How the peers that fit an operator answer."""

import json
from collections.abc import Callable, Iterable

from bench.peers.stopwatch import timed


def report_fit(fit: Callable[[], Iterable[complex]]) -> None:
    """Times `fit`, and prints that with the eigenvalues that it returns."""
    seconds, values = timed(fit)
    eigenvalues = [[value.real, value.imag] for value in values]
    print(json.dumps({"seconds": seconds, "eigenvalues": eigenvalues}))
