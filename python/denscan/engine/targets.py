"""Known points, and the distances from other points to them."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from denscan import _core
from denscan._core import model as core
from denscan.engine.inputs import as_points, is_sparse
from denscan.engine.metrics import Metric, MetricParams, as_cosine, distances_to, native_metric
from denscan.engine.sources import densified
from denscan.engine.types import Floats, Indices, Labels

_BLOCK_CELLS = 1 << 20


class Targets:
    """Finite rows, dense or CSR, to measure against. `metric_params` must be complete (see `complete_params`).

    With metric="precomputed", `points` and the queries are row numbers of `matrix`. Without `prunable`, every question
    gets every distance, in order.
    """

    def __init__(
        self,
        points: Any,
        metric: Metric,
        metric_params: MetricParams,
        runtime: _core.Runtime,
        *,
        prunable: bool = True,
        matrix: Any = None,
    ) -> None:
        points = densified(points) if is_sparse(points) else points
        self._metric = metric, metric_params
        points, metric = as_cosine(points, *self._metric)
        self._size, self._sparse = points.shape[0], is_sparse(points)
        self._index: core.PointIndex | None = None
        self._distances: Callable[[Any], Floats]
        if metric == "precomputed":
            self._distances = lambda rows: matrix[np.ix_(rows, points)]
        elif not self._sparse and (native := native_metric(metric, metric_params)):
            self._index = core.PointIndex(_core.Space(as_points(points), *native, runtime), prunable, runtime)
        elif metric in ("chi2", "jensenshannon"):
            self._distances = _histogram_distances(points, metric)
        else:
            self._distances = distances_to(points, metric, metric_params, runtime)

    def queries(self, X: Any, runtime: _core.Runtime) -> Iterator[tuple[slice, core.Queries]]:
        """Yield consecutive parts of the finite rows `X`, each ready for the core's questions."""
        n = X.shape[0]
        densify = is_sparse(X) and not self._sparse
        step = _BLOCK_CELLS // self._size if self._index is None else n
        step = max(1, min(step, _BLOCK_CELLS // X.shape[1]) if densify else step)
        for begin in range(0, n, step):
            part = slice(begin, begin + step)
            rows = X[part].toarray() if densify else X[part]
            if self._index is None:
                yield part, core.matrix_queries(np.ascontiguousarray(self._distances(rows), np.float64))
            else:
                yield part, self._index.queries(as_points(as_cosine(rows, *self._metric)[0]), runtime)

    def attach(
        self, X: Any, cores: Floats, weights: Floats, min_samples: float, alpha: float, runtime: _core.Runtime
    ) -> tuple[Indices, Floats]:
        """Return each row's target of least mutual reachability, and that distance: 0 if the row is the target.

        A row too far for float64 gets -1 and infinity.
        """
        # scikit-learn's dot products leave a row a little apart from itself.
        tolerance = 1e-6 if self._index is None else 0.0
        neighbours, distances = np.empty(X.shape[0], np.int32), np.empty(X.shape[0])
        for part, queries in self.queries(X, runtime):
            found = core.attach(queries, cores, weights, min_samples, alpha, tolerance, runtime)
            neighbours[part], distances[part] = found
        return neighbours, distances

    def nearest(self, X: Any, runtime: _core.Runtime) -> tuple[Indices, Floats]:
        """Return each row's nearest target, and its distance."""
        return self.attach(X, np.zeros(self._size), np.ones(self._size), 1, 1, runtime)

    def lowest_labels(self, X: Any, labels: Indices, eps: float, runtime: _core.Runtime) -> Labels:
        """Return each row's lowest label among the targets within `eps`, or -1."""
        parts = [core.lowest_labels(queries, labels, eps, runtime) for _, queries in self.queries(X, runtime)]
        return np.concatenate(parts, dtype=np.intp)


def distinct_rows(X: Any, runtime: _core.Runtime) -> tuple[Indices, Indices]:
    """Return the rows that are the first with their values, and for each row which of those it equals.

    A search would visit every copy in a heap of them. Sparse rows are never searched, and all count as distinct.
    """
    rows = np.arange(X.shape[0], dtype=np.int32)
    first = rows if is_sparse(X) else core.first_copies(as_points(X), runtime)
    is_first = first == rows
    return rows[is_first], (np.cumsum(is_first, dtype=np.int32) - 1)[first]


def _histogram_distances(points: Any, metric: Metric) -> Callable[[Any], Floats]:
    """The two metrics that only the approximate estimators have."""
    from scipy.spatial.distance import cdist
    from sklearn.metrics.pairwise import additive_chi2_kernel
    from sklearn.preprocessing import normalize

    def histograms(rows: Any) -> Any:
        rows = (rows.toarray() if is_sparse(rows) else rows).astype(np.float64)
        if rows.min() < 0:
            raise ValueError("Negative values in data: chi2 and jensenshannon compare histograms")
        # As in the fit, an empty histogram has all its mass in a bin of its own.
        return normalize(np.column_stack([rows, ~rows.any(axis=1)]), "l1")

    targets = histograms(points)
    if metric == "chi2":
        return lambda rows: np.abs(additive_chi2_kernel(histograms(rows), targets)) / 2
    # SciPy gives NaN where rounding takes a divergence below zero.
    return lambda rows: np.nan_to_num(cdist(histograms(rows), targets, "jensenshannon"))
