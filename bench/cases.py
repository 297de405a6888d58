"""The published Kuramoto-Sivashinsky cases."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Case:
    name: str
    dt: float
    clusters: int
    rank: int
    # The file has `rows` rows. The first `train` are for training.
    train: int
    rows: int


TRAVELLING = Case("travelling", 0.1, clusters=5, rank=25, train=100_000, rows=103_000)
CHAOTIC_B = Case("chaotic-b", 0.01, clusters=10, rank=50, train=200_000, rows=222_001)


def snapshots(file: Path) -> Array:
    """A .npy file, mapped as (M, N)."""
    mapped = np.load(file, mmap_mode="r")
    return np.asarray(mapped).reshape(len(mapped), -1)
