"""faiss's k-means alone: one start of 25 iterations, on every snapshot."""

import faiss
import numpy as np

from bench.cases import Array
from bench.peers.geometry import Charts, report_charts


def fit(data: Array, clusters: int, _rank: int) -> Charts:
    single = data.astype(np.float32)
    kmeans = faiss.Kmeans(data.shape[1], clusters, max_points_per_centroid=len(data))
    kmeans.train(single)
    return kmeans.assign(single)[1], []


if __name__ == "__main__":
    report_charts(fit)
