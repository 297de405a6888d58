"""scikit-learn's k-means alone: the first step of the usual network model."""

import argparse
import json
import time
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans

from bench.cases import snapshots


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    for name in ("rows", "clusters", "seed"):
        parser.add_argument(name, type=int)
    options = parser.parse_args()

    data = np.array(snapshots(options.file)[: options.rows])
    start = time.perf_counter()
    kmeans = KMeans(options.clusters, n_init=10, random_state=options.seed).fit(data)
    seconds = time.perf_counter() - start
    print(json.dumps({"seconds": seconds, "distortion": kmeans.inertia_}))


if __name__ == "__main__":
    main()
