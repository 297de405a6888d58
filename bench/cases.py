"""The published Kuramoto-Sivashinsky cases, and the cases made from them."""

from collections.abc import Callable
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
    # A case that is not simulated is made from snapshots of its `source`, evenly
    # spread over the training rows: make(snapshots, file).
    source: "Case | None" = None
    make: Callable[[Array, Path], None] | None = None


def add_equal_noise(fields: Array, file: Path) -> None:
    deviation = np.sqrt(fields.var(axis=0).mean())
    np.save(file, fields + np.random.default_rng(0).normal(0, deviation, fields.shape))


def _interpolation(coarse: int, fine: int) -> Array:
    """(fine, coarse): the Fourier series through a period's points, on more points."""
    spectra = np.fft.rfft(np.eye(coarse), axis=0)
    return np.fft.irfft(spectra, fine, axis=0) * (fine / coarse)


def refine_to(nx: int, ny: int) -> Callable[[Array, Path], None]:
    def refine(fields: Array, file: Path) -> None:
        along_x = _interpolation(fields.shape[1], nx)
        along_y = _interpolation(fields.shape[2], ny)
        shape = (len(fields), nx, ny)
        refined = np.lib.format.open_memmap(file, "w+", np.float64, shape)
        for row, field in enumerate(fields):
            refined[row] = along_x @ field @ along_y.T

    return refine


TRAVELLING = Case("travelling", 0.1, clusters=5, rank=25, train=100_000, rows=103_000)
CHAOTIC_B = Case("chaotic-b", 0.01, clusters=10, rank=50, train=200_000, rows=222_001)
FLAT = Case("flat", 0.2, 5, 25, 50_000, 50_000, TRAVELLING, add_equal_noise)
HUGE = Case("huge", 4, 5, 10, 500, 500, CHAOTIC_B, refine_to(1000, 1000))
NARROW = Case("narrow", 0.4, 10, 50, 5000, 5000, CHAOTIC_B, refine_to(64, 64))
WIDE = Case("wide", 0.4, 10, 50, 5000, 5000, CHAOTIC_B, refine_to(128, 320))


def snapshots(file: Path) -> Array:
    """A .npy file, mapped as (M, N)."""
    mapped = np.load(file, mmap_mode="r")
    return np.asarray(mapped).reshape(len(mapped), -1)


def relative_error(forecast: Array, truth: Array) -> float:
    """The mean over the rows of both, which are (steps, N)."""
    errors = np.linalg.norm(forecast - truth, axis=1)
    return float(np.mean(errors / np.linalg.norm(truth, axis=1)))


def spread_starts(first: int, count: int, steps: int) -> range:
    """The rows from which forecasts of `steps` follow one another."""
    return range(first, first + count * steps, steps)
