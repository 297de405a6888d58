"""What all cores can do: GEMM, or with the arguments FILE ROWS, one read."""

import json
import os
import sys
import timeit
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from bench.cases import snapshots

SIZES = (1024, 2048, 3072)


def gemm_gigaflops(dtype: DTypeLike, size: int) -> float:
    a, b, product = np.random.default_rng(0).random((3, size, size)).astype(dtype)
    multiply = partial(np.matmul, a, b, out=product)
    repeats = 3 * (max(SIZES) // size) ** 3
    return 2 * size**3 / min(timeit.repeat(multiply, number=1, repeat=repeats)) / 1e9


def read_seconds(file: Path, rows: int) -> float:
    """Maps the file afresh and looks at every value, as any fit must."""
    cores = len(os.sched_getaffinity(0))

    def read() -> None:
        with ThreadPoolExecutor(cores) as pool:
            list(pool.map(np.max, np.array_split(snapshots(file)[:rows], cores)))

    return min(timeit.repeat(read, number=1, repeat=3))


if __name__ == "__main__":
    if sys.argv[1:]:
        reply = {"seconds": read_seconds(Path(sys.argv[1]), int(sys.argv[2]))}
    else:
        reply = {
            name: max(gemm_gigaflops(name, size) for size in SIZES)
            for name in ("float32", "float64")
        }
    print(json.dumps(reply))
