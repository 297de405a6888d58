"""A short script: k-means and POD on a sampled randomized basis, in float32."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.utils.extmath import randomized_svd

from bench.cases import Array
from bench.peers.geometry import Charts, report_charts

SAMPLE_ROWS = 4000
BLOCK_VALUES = 1 << 21
# 80 directions for r = 25 and 160 for r = 50: what the two published cases need.
DIRECTIONS_PER_MODE = 3.2


def fit(data: Array, clusters: int, rank: int) -> Charts:
    sample = data[:: max(1, len(data) // SAMPLE_ROWS)].astype(np.float32)
    mean = sample.mean(axis=0)
    sample -= mean
    width = int(DIRECTIONS_PER_MODE * rank)
    basis = randomized_svd(sample, width, n_iter=2, random_state=0)[2]
    step = max(16, BLOCK_VALUES // data.shape[1])
    blocks = (data[row : row + step] for row in range(0, len(data), step))
    short = np.concatenate(
        [np.subtract(block, mean, dtype=np.float32) @ basis.T for block in blocks]
    )
    labels = KMeans(clusters, n_init=10, random_state=0).fit_predict(short)
    modes = [np.linalg.eigh(np.cov(short[labels == k].T))[1] for k in range(clusters)]
    return labels, [each[:, -rank:].T.astype(np.float32) @ basis for each in modes]


if __name__ == "__main__":
    report_charts(fit)
