"""Times a peer's work, and ends its process when the bench's patience runs out."""

import os
import signal
import time
from collections.abc import Callable
from typing import TypeVar

# The environment variable that holds the seconds allowed.
PATIENCE = "BENCH_PATIENCE"

Result = TypeVar("Result")


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    signal.alarm(int(os.environ.get(PATIENCE, "0")))
    start = time.perf_counter()
    result = work()
    seconds = time.perf_counter() - start
    signal.alarm(0)
    return seconds, result
