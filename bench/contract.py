"""Checks an exported, unweighted atlas against exact answers in plain NumPy."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bench.cases import Array

BLOCK_VALUES = 1 << 24


@dataclass(frozen=True)
class Quality:
    # J, over all snapshots and all N values.
    distortion: float
    # The share of snapshots that have a nearer centroid than their own.
    misplaced: float
    # The largest distance from a centroid to its members' mean, over the data's
    # RMS distance from its own mean.
    centroid_error: float
    # The largest entry of any |Φ Φᵀ - I|.
    orthonormality_error: float
    # The largest ratio of a chart's squared residual to that of an exact POD.
    residual_ratio: float


def _blocks(data: Array, rows: Array, origin: Array) -> Iterator[Array]:
    """The rows where `rows` is true, less `origin`."""
    chosen = np.flatnonzero(rows)
    # Fewer rows than values come as one block, whose own Gram matrix is the smaller.
    size = data.shape[1]
    step = size if len(chosen) < size else max(1, BLOCK_VALUES // size)
    for start in range(0, len(chosen), step):
        yield data[chosen[start : start + step]] - origin


def _check_chart(
    blocks: Iterator[Array], k: int, offsets: Array, basis: Array, few: bool
) -> tuple[Array, Array, float, int]:
    """The members' sum, Gram matrix, squared residual and number misplaced.

    The members' `blocks` and the centroids' `offsets` (K, N) are from centroid k.
    `few` says that there are fewer members than values.
    """
    total, gram, residual, misplaced = np.zeros(offsets.shape[1]), np.zeros(()), 0.0, 0
    for block in blocks:
        total += block.sum(axis=0)
        gram = gram + (block @ block.T if few else block.T @ block)
        residual += np.sum((block - (block @ basis.T) @ basis) ** 2)
        distances = np.sum(offsets**2, axis=1) - 2 * block @ offsets.T
        misplaced += int(np.sum(distances.min(axis=1) < distances[:, k]))
    return total, gram, residual, misplaced


def check_atlas(data: Array, atlas: dict[str, Array], rank: int) -> Quality:
    """`data` (M, N) is what the atlas was fitted to, with `rank` modes asked for."""
    mean = data.mean(axis=0)
    distortion, energy, misplaced = 0.0, 0.0, 0
    shifts, skews, ratios = [], [], []
    for k, centroid in enumerate(atlas["centroids"]):
        members = atlas["labels"] == k
        count = np.count_nonzero(members)
        basis = atlas["bases"][k, : int(atlas["ranks"][k])]
        total, gram, residual, wrong = _check_chart(
            _blocks(data, members, centroid),
            k,
            atlas["centroids"] - centroid,
            basis,
            bool(count < data.shape[1]),
        )
        chart_energy = np.trace(gram) + count * np.sum((centroid - mean) ** 2)
        exact = np.linalg.eigvalsh(gram)[:-rank].sum()
        distortion += np.trace(gram)
        energy += chart_energy
        misplaced += wrong
        shifts.append(np.linalg.norm(total / count))
        skews.append(np.abs(basis @ basis.T - np.eye(len(basis))).max())
        # Below this floor a residual is round-off.
        ratios.append(residual / max(exact, 1e-12 * chart_energy))
    return Quality(
        distortion=distortion,
        misplaced=misplaced / len(data),
        centroid_error=np.max(shifts) / np.sqrt(energy / len(data)),
        orthonormality_error=np.max(skews),
        residual_ratio=np.max(ratios),
    )
