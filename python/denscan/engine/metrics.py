"""Metric names, and distances under the metrics that are not the core's norms."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from denscan._core import MetricKind, Runtime
from denscan.engine import formulas
from denscan.engine.inputs import as_points, is_sparse
from denscan.engine.types import Floats

type Metric = str | Callable[..., float]
type MetricParams = Mapping[str, Any] | None

_ALIASES = {
    "l2": "euclidean",
    "l1": "manhattan",
    "cityblock": "manhattan",
    "infinity": "chebyshev",
    "p": "minkowski",
    "sokalmichener": "rogerstanimoto",
}
_PLAIN_NORMS = {1: MetricKind.manhattan, 2: MetricKind.euclidean, math.inf: MetricKind.chebyshev}


def native_metric(metric: Metric, params: MetricParams = None) -> tuple[MetricKind, float] | None:
    """Return the core's kind of metric and Minkowski's exponent, or None if the core lacks this metric."""
    if not isinstance(metric, str) or (name := _ALIASES.get(metric, metric)) not in MetricKind.__members__:
        return None
    given = {key: value for key, value in (params or {}).items() if value is not None}
    p = given.pop("p", 2) if name == "minkowski" else 2
    if name != "minkowski":
        given.pop("p", None)  # scikit-learn's estimators pass it to every metric.
    if isinstance(p, str) or not p > 0:
        raise ValueError(f"the minkowski metric needs a positive p, got {p!r}")
    if given:
        return None
    return (_PLAIN_NORMS.get(p, MetricKind.minkowski) if name == "minkowski" else MetricKind[name]), float(p)


def complete_params(X: Any, metric: Metric, params: MetricParams) -> dict[str, Any]:
    """Return `params` with those that come from the data, which must not come from each part of it."""
    options = dict(params or {})
    if metric == "seuclidean" and "V" not in options and not is_sparse(X):
        options["V"] = np.var(X, axis=0, ddof=1, dtype=np.float64)
    if metric == "mahalanobis" and "VI" not in options and not is_sparse(X):
        covariance = options.pop("V", None)
        options["VI"] = np.linalg.inv(np.atleast_2d(np.cov(X.T) if covariance is None else covariance)).T
    return options


def as_cosine(X: Any, metric: Metric, params: MetricParams) -> tuple[Any, Metric]:
    """Return the correlation as its definition, the cosine of centred rows, and any other metric as it is."""
    if metric != "correlation" or params or is_sparse(X):
        return X, metric
    points = as_points(X)
    if len(constant := np.flatnonzero(np.ptp(points, axis=1) == 0)):
        raise ValueError(f"metric='correlation' gives a NaN distance for a constant row, such as {points[constant[0]]}")
    return points - points.mean(axis=1, keepdims=True, dtype=np.float64), "cosine"


def packed_formula(X: Any, metric: Metric, params: MetricParams, runtime: Runtime) -> formulas.Packed | None:
    """Return the rows as the core measures them under one of its formulas, or None if it has none for this."""
    if is_sparse(X) or not isinstance(metric, str):
        return None
    return formulas.pack(X, _ALIASES.get(metric, metric), complete_params(X, metric, params), runtime)


def distances_to(X: Any, metric: Metric, params: MetricParams, runtime: Runtime) -> Callable[[Any], Floats]:
    """Return a function that gives the distances from some rows to all of `X`, under a metric that is not native."""
    if (packed := packed_formula(X, metric, params, runtime)) is None:
        return foreign_distances(X, metric, params)
    quiet = Runtime(runtime.threads, None)
    return lambda rows: packed.rows.distances_from(as_points(rows), quiet).reshape(len(rows), -1)


def foreign_distances(X: Any, metric: Metric, params: MetricParams) -> Callable[[Any], Floats]:
    """Return the same through scikit-learn."""
    from sklearn.metrics import pairwise_distances
    from sklearn.metrics.pairwise import PAIRWISE_BOOLEAN_FUNCTIONS

    name = _ALIASES.get(metric, metric) if isinstance(metric, str) else metric
    options = complete_params(X, metric, params)
    dtype = bool if name in PAIRWISE_BOOLEAN_FUNCTIONS else np.float64
    X = X.astype(dtype, copy=False)
    if name == "pyfunc":
        name = options.pop("func")

    def distances(rows: Any) -> Floats:
        try:
            block = pairwise_distances(rows.astype(dtype), X, metric=name, **options)
        except TypeError as error:
            raise ValueError(f"cannot compute metric={metric!r} with metric_params={params!r}: {error}") from error
        # Rounding takes metrics such as the correlation slightly below zero.
        if not (block >= -1e-9).all():
            raise ValueError(f"metric={metric!r} gave a negative or NaN distance")
        return np.ascontiguousarray(np.maximum(block, 0.0), np.float64)

    return distances
