"""A short script for few, huge snapshots: the method of snapshots, with k-means."""

import tempfile

import numpy as np
from sklearn.cluster import KMeans

from bench.cases import Array
from bench.peers.geometry import Charts, report_charts


def fit(data: Array, clusters: int, rank: int) -> Charts:
    energies, directions = np.linalg.eigh(data @ data.T)
    short = directions * np.sqrt(np.maximum(energies, 0))
    labels = KMeans(clusters, n_init=10, random_state=0).fit_predict(short)
    # Each centroid and each mode is a combination of the snapshots.
    mixes = np.zeros((clusters, 1 + rank, len(data)))
    for k, mix in enumerate(mixes):
        members = labels == k
        offsets = short[members] - short[members].mean(axis=0)
        left, values, _ = np.linalg.svd(offsets, full_matrices=False)
        mix[0, members] = 1 / len(offsets)
        mix[1:, members] = (left / values).T[:rank]
    charts = (mixes.reshape(-1, len(data)) @ data).reshape(clusters, 1 + rank, -1)
    # The charts are a tenth as large as the data, and Orrery stores its own.
    with tempfile.TemporaryFile() as file:
        np.save(file, charts)
    return labels, [chart[1:] for chart in charts]


if __name__ == "__main__":
    report_charts(fit)
