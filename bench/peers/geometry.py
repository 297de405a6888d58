"""How the peers that partition snapshots answer. Arguments: FILE ROWS CLUSTERS RANK."""

import json
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.cases import Array, snapshots
from bench.peers.stopwatch import timed

Labels = NDArray[np.integer]
# The label of each snapshot, and each chart's basis (r, N).
Charts = tuple[Labels, list[Array]]


def distortion(data: Array, labels: Labels) -> float:
    """J about the members' means, in float64 and over all N values."""
    members = np.eye(labels.max() + 1)[labels].T
    counts = np.maximum(members.sum(axis=1), 1)
    explained = np.sum((members @ data) ** 2, axis=1) / counts
    return float(np.vdot(data, data) - explained.sum())


def report_charts(fit: Callable[[Array, int, int], Charts]) -> None:
    """Times fit(data, clusters, rank), and prints that with its J."""
    rows, clusters, rank = map(int, sys.argv[2:])
    data = snapshots(Path(sys.argv[1]))[:rows]
    seconds, (labels, _) = timed(lambda: fit(data, clusters, rank))
    print(json.dumps({"seconds": seconds, "distortion": distortion(data, labels)}))
