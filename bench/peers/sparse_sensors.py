"""PySensors' reconstruction from each row alone. Arguments: FOLDER SENSORS NOISE.

The folder holds training.npy and test.npy. Its basis and its method are the best of
several, with hindsight.
"""

import json
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pysensors

from bench.cases import Array
from bench.peers.stopwatch import timed


def errors(training: Array, test: Array, count: int, noise: float) -> list[float]:
    mean = training.mean(axis=0)
    readings = np.random.default_rng(0).normal(test - mean, noise)
    sizes = {max(1, count // 2), count, 2 * count, 4 * count}
    found = []
    for modes, method in product(sizes, ("unregularized", None)):
        if modes >= min(training.shape):
            continue
        basis = pysensors.basis.SVD(modes, random_state=0)
        model = pysensors.SSPOR(basis=basis, n_sensors=count)
        model.fit(training - mean, quiet=True, seed=0)
        seen = readings[:, model.get_selected_sensors()]
        states = model.predict(seen, method=method, noise=noise)
        found.append(float(np.sqrt(np.mean((states + mean - test) ** 2))))
    return found


if __name__ == "__main__":
    training, test = (
        np.load(Path(sys.argv[1], f"{x}.npy")) for x in ("training", "test")
    )
    seconds, found = timed(
        lambda: errors(training, test, int(sys.argv[2]), float(sys.argv[3]))
    )
    print(json.dumps({"seconds": seconds, "error": min(found)}))
