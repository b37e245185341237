"""From the caller's data and metric to the neighbour source on which every method runs."""

import math
from typing import Any

import numpy as np

from denscan import _core
from denscan._core import sources
from denscan.engine.inputs import as_points, is_sparse
from denscan.engine.metrics import Metric, MetricParams, as_cosine, foreign_distances, native_metric, packed_formula

_MOST_CELLS = 1 << 24
"""Up to this size, sparse features are made dense and a foreign metric's matrix is stored: 128 MB."""


def open_source(
    X: Any,
    runtime: _core.Runtime,
    *,
    metric: Metric = "euclidean",
    metric_params: MetricParams = None,
    algorithm: str = "auto",
    need_symmetry: bool = False,
) -> _core.Source:
    """Return an exact source for finite points, sparse features or precomputed distances.

    `algorithm` is "auto", "kd_tree", "ball_tree" (the same tree), "brute" or "dense" (every pair, with Prim's spanning
    tree). It matters only for the metrics that the core computes.
    """
    if metric == "precomputed":
        if is_sparse(X):
            return _graph_source(X, need_symmetry, (metric_params or {}).get("max_distance") or math.inf)
        return _matrix_source(as_points(X), need_symmetry)
    if is_sparse(X):
        X = densified(X)
    X, metric = as_cosine(X, metric, metric_params)
    native = native_metric(metric, metric_params)
    if is_sparse(X):
        if native and native[0].name in ("euclidean", "sqeuclidean", "manhattan", "cosine"):
            return sources.from_sparse(*_arrays(_canonical(X)), X.shape[1], native[0])
    else:
        X = as_points(X)
        if native:
            choice = sources.Algorithm["kd_tree" if algorithm == "ball_tree" else algorithm]
            return sources.from_space(_core.Space(X, *native, runtime), choice, runtime)
        if packed := packed_formula(X, metric, metric_params, runtime):
            return sources.from_formula(
                packed.rows, packed.triangular and algorithm in ("auto", "kd_tree", "ball_tree"), runtime
            )
    distances, n = foreign_distances(X, metric, metric_params), X.shape[0]
    if n * n > _MOST_CELLS:
        return sources.from_rows(lambda begin, end: distances(X[begin:end]), n)
    matrix = np.empty((n, n))
    for begin in range(0, n, 256):  # In pieces, for Ctrl-C.
        matrix[begin : begin + 256] = distances(X[begin : begin + 256])
    return sources.from_matrix(np.maximum(matrix, matrix.T), True)


def densified(X: Any) -> Any:
    """Return sparse features as an array if that is small, or else as CSR."""
    return X.toarray() if X.shape[0] * X.shape[1] <= _MOST_CELLS else X.tocsr()


def _check_distances(values: Any, shape: tuple[int, ...], layout: str) -> None:
    lowest = values.min(initial=0)
    if np.isnan(lowest):
        raise ValueError(f"np.nan values found in precomputed-{layout} distances")
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ValueError(f"The precomputed distance matrix must be square, but it has shape {shape}")
    if lowest < 0:
        raise ValueError("Negative values in data passed as precomputed distances")


def _check_close(values: Any, mirrored: Any) -> None:
    """Allow the asymmetry of rounding, as `pairwise_distances` leaves it."""
    if not np.allclose(values, mirrored, rtol=1e-5 if values.dtype == np.float32 else 1e-7, atol=1e-9):
        raise ValueError("The precomputed distance matrix must be symmetric, but its values are asymmetric")


def _matrix_source(matrix: Any, need_symmetry: bool) -> _core.Source:
    _check_distances(matrix, matrix.shape, "dense")
    starts = range(0, len(matrix), 256)  # Tiles keep the transposed reads in the cache.
    tiles = [np.s_[i : i + 256, j : j + 256] for i in starts for j in starts if i <= j]
    uneven = (tile for tile in tiles if not np.array_equal(matrix[tile], matrix.T[tile]))
    if not need_symmetry:
        return sources.from_matrix(matrix, not any(uneven))
    even = matrix
    for tile in uneven:
        _check_close(matrix[tile], matrix.T[tile])
        if even is matrix:
            even = matrix.copy()
        even[tile] = even.T[tile] = np.maximum(matrix[tile], matrix.T[tile])
    return sources.from_matrix(even, True)


def _graph_source(matrix: Any, need_symmetry: bool, longest: float) -> _core.Source:
    graph = _canonical(matrix)
    _check_distances(graph.data, graph.shape, "sparse")
    if need_symmetry:
        mirrored = graph.T.tocsr()
        if not (np.array_equal(graph.indptr, mirrored.indptr) and np.array_equal(graph.indices, mirrored.indices)):
            raise ValueError(
                "The precomputed distance matrix must be symmetric, but it stores some values in one direction only; "
                "graph.maximum(graph.T) adds the other"
            )
        _check_close(graph.data.astype(matrix.dtype), mirrored.data)
        graph.data = np.maximum(graph.data, mirrored.data)
    return sources.from_graph(*_arrays(graph), need_symmetry, longest)


def _canonical(matrix: Any) -> Any:
    """Return a float64 CSR copy with ascending columns, each stored once."""
    rows = matrix.tocsr().astype(np.float64, copy=True)
    rows.sum_duplicates()
    return rows


def _arrays(rows: Any) -> tuple[Any, Any, Any]:
    return rows.indptr.astype(np.int64), rows.indices.astype(np.int32, copy=False), rows.data
