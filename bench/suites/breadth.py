"""Sizes, widths, metrics, types and densities away from the tuned ones, each beside its fastest peer."""

from collections.abc import Iterator

from bench.datasets import Dataset, awkward, blobs, smlm
from bench.harness import Entrant, Row, ours


def hdbscan(title: str, data: Dataset, min_samples: int = 10, metric: str = "euclidean", setup: str = "") -> Row:
    fit = f"HDBSCAN(min_cluster_size=20, min_samples={min_samples}, metric={metric!r}).fit_predict(X)"
    peer = Entrant("hdbscan-rs", f"from hdbscan_rs import HDBSCAN\n{setup}\nX = X.astype(float)", fit, 1)
    if metric not in ("euclidean", "manhattan", "cosine"):
        peer = Entrant("scikit-learn", f"from sklearn.cluster import HDBSCAN\n{setup}", fit, 1)
    return Row(f"HDBSCAN, {title}", data, ours(f"denscan.{fit}", setup), [peer])


def like_scikit_learn(title: str, data: Dataset, estimator: str, setup: str = "") -> Row:
    peer = Entrant("scikit-learn", f"from sklearn import cluster\n{setup}", f"cluster.{estimator}.fit_predict(X)", 1)
    name = estimator.partition("(")[0].removesuffix("Clustering")
    return Row(f"{name}, {title}", data, ours(f"denscan.{estimator}.fit_predict(X)", setup), [peer])


def dbscan(title: str, data: Dataset, min_samples: int = 10, metric: str = "euclidean", setup: str = "") -> Row:
    """At the eps that makes about half of the points core points."""
    median = f"np.median(np.sort(pairwise_distances(X[:50], X, metric={metric!r}))[:, {min_samples} - 1])"
    setup = f"from sklearn.metrics import pairwise_distances\n{setup}\neps = float({median})"
    row = like_scikit_learn(title, data, f"DBSCAN(eps, min_samples={min_samples}, metric={metric!r}, n_jobs=-1)", setup)
    if metric != "euclidean" or not 2 <= data.load().shape[1] <= 20:
        return row
    peer = Entrant("dbscan", f"from dbscan import DBSCAN\n{setup}", f"DBSCAN(X, eps, {min_samples})", 1, patience=15)
    return Row(row.title, data, row.ours, [peer])


def rows() -> Iterator[Row]:
    for dim in 1, 2, 10, 100, 1000:
        for n in 100, 2000:
            title, data = f"blobs {n}×{dim}", Dataset(blobs, n, dim)
            yield hdbscan(title, data)
            yield dbscan(title, data)
            yield like_scikit_learn(title, data, "AgglomerativeClustering(5)")
        yield like_scikit_learn(f"blobs 100×{dim}", Dataset(blobs, 100, dim), "OPTICS()")
    for method in hdbscan, dbscan:
        for min_samples in 2, 50, 500:
            yield method(f"smlm 5e4×3, min_samples {min_samples}", Dataset(smlm, 50_000, 3), min_samples)
        yield method("smlm 5e4×3, float32", Dataset(smlm, 50_000, 3), setup="X = X.astype(np.float32)")
        yield method("haversine 5e3×2", Dataset(blobs, 5000, 2), metric="haversine", setup="X = X / 20")
        for metric in "manhattan", "chebyshev", "cosine", "canberra", "braycurtis", "correlation":
            for dim in 3, 30:
                yield method(f"{metric} 5e3×{dim}", Dataset(blobs, 5000, dim), metric=metric)
        yield method("jaccard 3e3×256", Dataset(blobs, 3000, 256), metric="jaccard", setup="X = X > 12")
        yield method("hamming 5e3×30", Dataset(blobs, 5000, 30), metric="hamming", setup="X = X // 2")
        for kind in "uniform", "filaments", "heavy-tails", "lattice", "outlier":
            yield method(f"{kind} 1e4×12", Dataset(awkward, kind, 10_000, 12))
    for title, options in (
        ("mahalanobis", "0.05, metric='mahalanobis', metric_params={'VI': np.linalg.inv(np.cov(X.T))}"),
        ("minkowski, p=3", "0.3, metric='minkowski', p=3"),
    ):
        yield like_scikit_learn(f"{title} 5e4×3", Dataset(blobs, 50_000, 3), f"DBSCAN({options}, n_jobs=-1)")
    for min_samples in 2, 500:
        title = f"blobs 5e3×3, min_samples {min_samples}"
        yield like_scikit_learn(title, Dataset(blobs, 5000, 3), f"OPTICS(min_samples={min_samples})")
