"""The usual local POD: scikit-learn's k-means, then a randomized SVD per cluster."""

from sklearn.cluster import KMeans
from sklearn.utils.extmath import randomized_svd

from bench.cases import Array
from bench.peers.geometry import Charts, report_charts


def fit(data: Array, clusters: int, rank: int) -> Charts:
    kmeans = KMeans(clusters, n_init=10, algorithm="elkan", random_state=0).fit(data)
    return kmeans.labels_, [
        randomized_svd(data[kmeans.labels_ == k] - centroid, rank, random_state=0)[2]
        for k, centroid in enumerate(kmeans.cluster_centers_)
    ]


if __name__ == "__main__":
    report_charts(fit)
