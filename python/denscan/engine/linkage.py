"""Agglomerative clustering without a distance matrix."""

import math
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from denscan import _core
from denscan._core import linkage as core
from denscan._core.hdbscan import linkage_matrix
from denscan.engine.inputs import as_points, as_weights, is_sparse
from denscan.engine.metrics import Metric, MetricParams, as_cosine, complete_params, distances_to, native_metric
from denscan.engine.runtime import running
from denscan.engine.sources import densified, open_source
from denscan.engine.targets import Targets
from denscan.engine.types import Edges, Floats, Indices, Labels

METHODS = tuple(core.Linkage.__members__)


def linkage(
    X: ArrayLike,
    method: str = "single",
    metric: Metric = "euclidean",
    *,
    metric_params: MetricParams = None,
    sample_weight: ArrayLike | None = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Floats:
    """Return the linkage matrix of `X`, as `scipy.cluster.hierarchy.linkage` does, in O(n) memory.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        Or distances: SciPy's condensed vector, or with metric="precomputed" a square matrix, whose upper triangle
        is read.
    method : {"single", "complete", "average", "ward"}, default="single"
        The distance between clusters. Ward needs the Euclidean metric.
    metric : str or callable, default="euclidean"
        Any metric of `sklearn.metrics.pairwise_distances`. A callable takes two rows.
    metric_params : dict, optional
        Arguments of the metric.
    sample_weight : array-like of shape (n_samples,), optional
        A weight of w counts as w copies of the row. A row of weight 0 joins its nearest row at height 0.
    n_jobs : int, optional
        Threads, by default all. The result does not depend on it.
    verbose : bool, default=False
        Show progress on stderr.

    Returns
    -------
    ndarray of shape (n_samples - 1, 4)
        Row i makes node n_samples + i: its two children, its height, and how many rows of `X` it holds. Without ties
        this is SciPy's matrix; with ties it is one of the valid hierarchies.
    """
    check_method(method, metric)
    data, metric = _checked_data(X, metric)
    weights = as_weights(sample_weight, data.shape[0])
    params = None if metric == "precomputed" else complete_params(data, metric, metric_params)
    with running(n_jobs, verbose) as runtime:
        if weights is None or weights.all():
            merges = _merges(data, core.Linkage[method], metric, params, weights, runtime)
        else:
            merges = _merges_around_zeros(data, core.Linkage[method], metric, params, weights, runtime)
        return linkage_matrix(merges, runtime).reshape(-1, 4)


def cut_tree(Z: Floats, *, n_clusters: int | None = None, distance_threshold: float | None = None) -> Labels:
    """Return flat labels from a linkage matrix, numbered as scikit-learn numbers them.

    A count gives exactly that many clusters. A merge at exactly `distance_threshold` does not happen.
    """
    check_cut(n_clusters, distance_threshold, len(Z) + 1)
    count = n_clusters or 1 + np.count_nonzero(Z[:, 2] >= (distance_threshold or 0))
    with running() as runtime:
        return core.cut(Z, int(count), runtime)


def agglomerate(
    X: ArrayLike,
    *,
    n_clusters: int | None = None,
    distance_threshold: float | None = None,
    linkage: str = "ward",
    metric: Metric = "euclidean",
    sample_weight: ArrayLike | None = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Labels:
    """Return `cut_tree` of the linkage matrix. A bad cut is refused before the work."""
    check_cut(n_clusters, distance_threshold, np.shape(X)[0])
    Z = _linkage(X, linkage, metric, sample_weight=sample_weight, n_jobs=n_jobs, verbose=verbose)
    return cut_tree(Z, n_clusters=n_clusters, distance_threshold=distance_threshold)


_linkage = linkage


def check_method(method: str, metric: Metric) -> None:
    if method not in METHODS:
        raise ValueError(f"Unknown linkage {method!r}: it must be one of {', '.join(METHODS)}")
    if method == "ward" and metric not in ("euclidean", "l2"):
        raise ValueError(
            f"{metric} was provided as metric. Ward can only work with euclidean distances (i.e. 'euclidean' and 'l2')."
        )


def check_cut(n_clusters: int | None, distance_threshold: float | None, n_rows: int) -> None:
    if (n_clusters is None) == (distance_threshold is None):
        raise ValueError(
            "Exactly one of n_clusters and distance_threshold has to be set, and the other needs to be None."
        )
    if distance_threshold is not None and not distance_threshold >= 0:
        raise ValueError(f"distance_threshold must be at least 0, got {distance_threshold!r}")
    if n_clusters is not None and not (isinstance(n_clusters, int | Integral) and n_clusters >= 1):
        raise ValueError(f"n_clusters must be an integer of at least 1, got {n_clusters!r}")
    if n_clusters is not None and n_clusters > n_rows:
        raise ValueError(f"Cannot extract more clusters than samples: n_clusters={n_clusters}, n_samples={n_rows}")


def _checked_data(X: Any, metric: Metric) -> tuple[Any, Metric]:
    """Return finite points, CSR features or a symmetric matrix, and the metric that then applies."""
    if is_sparse(X):
        if metric == "precomputed":
            raise ValueError("linkage needs every distance, so a precomputed matrix must be dense")
        X = densified(X)
    elif np.ndim(X) == 1:
        from scipy.spatial.distance import squareform

        X, metric = squareform(np.asarray(X)), "precomputed"
    data: Any = X if is_sparse(X) else as_points(X)
    if data.shape[0] < 2:
        raise ValueError(f"linkage needs at least 2 samples, got n_samples={data.shape[0]}")
    values = data.data if is_sparse(data) else data
    if not (math.isfinite(lowest := values.min(initial=0)) and math.isfinite(values.max(initial=0))):
        raise ValueError("Input X contains NaN or infinity")
    if metric == "cosine" and not (data.count_nonzero(axis=1) if is_sparse(data) else data.any(axis=1)).all():
        raise ValueError("Cosine affinity cannot be used when X contains zero vectors")
    return (_mirrored(data, lowest) if metric == "precomputed" else data), metric


def _mirrored(matrix: Any, lowest: float) -> Any:
    """Return the matrix with its upper triangle on both sides."""
    from scipy.linalg import issymmetric

    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"Distance matrix should be square, got matrix of shape {matrix.shape}")
    if lowest >= 0 and issymmetric(matrix):
        return matrix
    mirrored = np.where(np.tri(len(matrix), dtype=bool), matrix.T, matrix)
    np.fill_diagonal(mirrored, 0)
    if mirrored.min() < 0:
        raise ValueError("Negative values in data passed as precomputed distances")
    return mirrored


def _merges(
    X: Any, method: core.Linkage, metric: Metric, params: MetricParams, weights: Floats | None, runtime: _core.Runtime
) -> Edges:
    X, metric = as_cosine(X, metric, params)
    if not is_sparse(X) and (native := native_metric(metric, params)):
        return core.from_space(_core.Space(X, *native, runtime), method, weights, runtime)
    if method is core.Linkage.single:
        return core.from_source(open_source(X, runtime, metric=metric, metric_params=params), runtime)
    measure = None if metric == "precomputed" else distances_to(X, metric, params, runtime)

    def rows(numbers: Indices) -> Floats:
        block: Floats = np.asarray(X[numbers] if measure is None else measure(X[numbers]), np.float64)
        if block.max() > (1e150 if method is core.Linkage.ward else np.finfo(np.float64).max):
            raise ValueError(f"metric={metric!r} gave a distance that is too large for {method.name} linkage")
        return block * block if method is core.Linkage.ward else block

    return core.from_rows(rows, X.shape[0], method, weights, runtime)


def _merges_around_zeros(
    X: Any, method: core.Linkage, metric: Metric, params: MetricParams, weights: Floats, runtime: _core.Runtime
) -> Edges:
    """Merge the rows of positive weight as if the others were absent, and hang those on their nearest."""
    kept, absent = np.flatnonzero(weights), np.flatnonzero(weights == 0)
    precomputed = metric == "precomputed"
    points = as_points(X[np.ix_(kept, kept)]) if precomputed else X[kept]
    targets = Targets(kept if precomputed else points, metric, params, runtime, matrix=X)
    nearest, _ = targets.nearest(absent if precomputed else X[absent], runtime)
    merges = _merges(points, method, metric, params, weights[kept], runtime)
    merges["a"], merges["b"] = kept[merges["a"]], kept[merges["b"]]
    hung = np.zeros(len(absent), merges.dtype)
    hung["a"], hung["b"] = kept[nearest], absent
    return np.concatenate([hung, merges])
