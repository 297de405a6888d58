"""The usual local POD: scikit-learn's k-means, then a randomized SVD per cluster."""

import argparse
import json
import time
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_info

from bench.cases import Array, snapshots


def fit(data: Array, clusters: int, rank: int) -> tuple[float, dict[str, Array]]:
    """J, and the arrays that an exported atlas has."""
    kmeans = KMeans(clusters, n_init=10, algorithm="elkan", random_state=0).fit(data)
    bases = [
        randomized_svd(data[kmeans.labels_ == k] - centroid, rank, random_state=0)[2]
        for k, centroid in enumerate(kmeans.cluster_centers_)
    ]
    return kmeans.inertia_, {
        "centroids": kmeans.cluster_centers_,
        "labels": kmeans.labels_,
        "bases": np.array(bases),
        "ranks": np.full(clusters, rank),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    for name in ("rows", "clusters", "rank"):
        parser.add_argument(name, type=int)
    options = parser.parse_args()

    start = time.perf_counter()
    data = snapshots(options.file)[: options.rows]
    distortion, _ = fit(data, options.clusters, options.rank)
    seconds = time.perf_counter() - start

    blas = {
        f"{pool.get('architecture')} kernel, {pool['num_threads']} threads"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    }
    reply = {"seconds": seconds, "distortion": distortion, "blas": sorted(blas)}
    print(json.dumps(reply))


if __name__ == "__main__":
    main()
