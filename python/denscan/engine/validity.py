"""Density-based clustering validation (Moulavi et al. 2014)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from denscan._core import model as core
from denscan.engine.hdbscan import SpanningTree
from denscan.engine.inputs import as_points, is_sparse
from denscan.engine.metrics import Metric, MetricParams, complete_params
from denscan.engine.model import row_weights, rows_by_label
from denscan.engine.runtime import running
from denscan.engine.sources import densified, open_source
from denscan.engine.targets import Targets
from denscan.engine.types import Floats, Labels


def dbcv(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    metric: Metric = "euclidean",
    metric_params: MetricParams = None,
    dim: int | None = None,
    n_jobs: int | None = None,
) -> float:
    """Score a clustering by density: from -1 to 1, and higher where clusters are dense inside and sparse between.

    Time is quadratic in the size of each cluster, and memory is O(n).

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        Or a dense square matrix with metric="precomputed".
    labels : array-like of shape (n_samples,)
        Integers. Negative ones and clusters of one row are noise, which lowers the score by its share of the rows.
    metric : str or callable, default="euclidean"
        Any metric of `sklearn.metrics.pairwise_distances`.
    metric_params : dict, optional
        Arguments of the metric.
    dim : int, optional
        The dimension in the estimate of density: by default n_features. Precomputed distances need it.
    n_jobs : int, optional
        Threads, by default all.

    Returns
    -------
    float
        0 with fewer than two clusters, since nothing is then separated.
    """
    precomputed = metric == "precomputed"
    if precomputed and (dim is None or is_sparse(X) or np.ndim(X) != 2 or len(set(np.shape(X))) > 1):
        raise ValueError("metric='precomputed' needs a dense square matrix, and the data's dimension in dim")
    data: Any = densified(X) if is_sparse(X) else as_points(X)
    if (dim := data.shape[1] if dim is None else dim) < 1:
        raise ValueError(f"dim must be at least 1, got {dim}")
    groups = _groups(np.asarray(labels), data.shape[0])
    if len(groups) < 2:
        return 0.0
    params = complete_params(data[np.concatenate(groups)], metric, metric_params)

    sparseness, inner_rows, inner_cores = np.empty(len(groups)), [], []
    with running(n_jobs) as runtime:
        for label, rows in enumerate(groups):
            part = data[np.ix_(rows, rows)] if precomputed else data[rows]
            source = open_source(
                part, runtime, metric=metric, metric_params=params, algorithm="dense", need_symmetry=True
            )
            sparseness[label], cores, is_inner = core.sparseness(source, dim, runtime)
            inner_rows.append(rows[is_inner > 0])
            inner_cores.append(cores[is_inner > 0])
        rows, cores = np.concatenate(inner_rows), np.concatenate(inner_cores)
        owners = np.arange(len(groups), dtype=np.int32).repeat([len(part) for part in inner_rows])
        points, separation = rows if precomputed else data[rows], np.full(len(groups), np.inf)
        for piece, queries in Targets(points, metric, params, runtime, matrix=data).queries(points, runtime):
            core.lower_separations(queries, piece.start, owners, cores, separation, runtime)
    return _score(sparseness, separation, np.array([len(rows) for rows in groups]) / data.shape[0])


def relative_validity(tree: SpanningTree, labels: Labels) -> float:
    """Return DBCV's sum with both distances read from the fit's own spanning tree."""
    if (k := labels.max() + 1) <= 0:
        return 0.0
    edges, marks = tree.row_edges(), np.maximum(labels, -1)
    a, b, length = marks[edges["a"]], marks[edges["b"]], edges["weight"]
    inside, across = (a == b) & (a >= 0), (a != b) & (a >= 0) & (b >= 0)
    sparseness, separation = np.zeros(k), np.full(k, np.nan)
    np.maximum.at(sparseness, a[inside], length[inside])
    for end in a, b:
        np.fmin.at(separation, end[across], length[across])
    # Where noise lies between a cluster and all others, no edge shows how far they are.
    to_noise = length[a != b]
    separation[np.isnan(separation)] = 2 * float(to_noise.min() if k == 1 and len(to_noise) else length.max(initial=0))
    weights = row_weights(tree)
    total = weights.sum() + np.count_nonzero(tree.absent_labels < -1)
    return _score(sparseness, separation, np.bincount(marks + 1, weights)[1:] / total)


def _groups(labels: Any, n_rows: int) -> list[Labels]:
    if labels.shape != (n_rows,) or labels.dtype.kind not in "biuf" or not (labels == np.round(labels)).all():
        raise ValueError(f"labels must be {n_rows} integers, got an array of {labels.dtype} with shape {labels.shape}")
    numbers = np.where(labels < 0, -1, np.unique(labels, return_inverse=True)[1])
    return [rows for rows in rows_by_label(numbers) if len(rows) > 1]


def _score(sparseness: Floats, separation: Floats, shares: Floats) -> float:
    """Return Σ share × (separation − sparseness) / the larger of them, in a form that takes zero and infinity."""
    low, high = np.minimum(sparseness, separation), np.maximum(sparseness, separation)
    contrast = 1 - np.divide(low, high, out=np.ones(len(low)), where=low < high)
    return float(np.clip(shares @ np.where(separation < sparseness, -contrast, contrast), -1, 1))
