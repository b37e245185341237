"""Help with DBSCAN's eps."""

from typing import Any

import numpy as np

from denscan import _core
from denscan._core import dbscan as core
from denscan.engine.metrics import Metric, MetricParams
from denscan.engine.runtime import running
from denscan.engine.sources import open_source
from denscan.engine.types import Floats


def k_distances(
    X: Any,
    min_samples: int = 5,
    *,
    metric: Metric = "euclidean",
    metric_params: MetricParams = None,
    n_jobs: int | None = None,
) -> Floats:
    """Return the points' distances to their `min_samples`-th neighbours, in ascending order.

    The point itself counts, so these are the least values of eps at which each is a core point of DBSCAN. The other
    parameters are those of `denscan.DBSCAN`.
    """
    with running(n_jobs) as runtime:
        source = open_source(X, runtime, metric=metric, metric_params=metric_params)
        return _sorted_core_distances(source, min_samples, None, runtime)


def suggest_eps(
    X: Any,
    min_samples: int = 5,
    *,
    metric: Metric = "euclidean",
    metric_params: MetricParams = None,
    n_jobs: int | None = None,
) -> float:
    """Return the eps that `denscan.DBSCAN(eps="auto")` would use. The parameters are those of `k_distances`.

    If the k-distances fall into a dense and a sparse kind, as for clusters on a background, eps lies just below the
    divide. Otherwise it is 1.7 times the knee of their curve, as the knee itself breaks clusters at thin spots;
    or as little as 0.8 times, if it takes that to keep one cluster from swallowing the others.
    """
    with running(n_jobs) as runtime:
        source = open_source(X, runtime, metric=metric, metric_params=metric_params)
        return choose_eps(source, min_samples, None, runtime)


def _sorted_core_distances(
    source: _core.Source, min_samples: int, weights: Floats | None, runtime: _core.Runtime
) -> Floats:
    total = len(source) if weights is None else weights.sum()
    if not isinstance(min_samples, int | np.integer) or not 1 <= min_samples <= total:
        raise ValueError(f"min_samples must be an integer from 1 to n_samples={total:.15g}, got {min_samples!r}")
    return np.sort(core.core_distances(source, min_samples, weights, runtime))


def choose_eps(source: _core.Source, min_samples: int, weights: Floats | None, runtime: _core.Runtime) -> float:
    """Return an eps from the k-distance curve, by the rule that `suggest_eps` describes."""
    if weights is not None and weights.min() < 0:
        raise ValueError("eps='auto' cannot be used with a negative sample_weight")
    # A point's distance to itself says nothing of the density.
    distances = _sorted_core_distances(source, max(min_samples, min(2, len(source))), weights, runtime)
    curve = distances[(distances > 0) & (distances < np.inf)]
    if len(curve) == 0:  # Only heaps of duplicates, which any smaller eps than their spacing keeps apart.
        return float(np.finfo(np.float64).tiny)
    curve = curve[: len(curve) - len(curve) // 500]  # A few far outliers would stretch it.
    if (valley := _valley(curve)) is not None:
        return 0.85 * valley
    knee = float(curve[np.argmax(np.linspace(curve[0], curve[-1], len(curve)) - curve)])
    candidates = [factor * knee for factor in (1.7, 1.4, 1.15, 0.95, 0.8)]
    for eps in candidates:
        sizes = np.bincount(core.dbscan(source, eps, min_samples, weights, runtime)[0] + 1, weights)[1:]
        if len(sizes) and sizes.max() < 0.8 * sizes.sum():
            # Even data falls apart too, at some point, but into crumbs.
            crumbs = sizes[sizes < 0.1 * sizes.max()].sum()
            return eps if crumbs < 0.1 * sizes.sum() else candidates[0]
    return candidates[0]


def _valley(curve: Floats) -> float | None:
    """Return the distance that best parts dense points from sparse ones (Otsu 1979), if there are two such kinds."""
    logs = np.log(curve)
    logs -= logs.mean()
    below = np.arange(1, len(logs))
    between = np.cumsum(logs[:-1]) ** 2 / (below * (len(logs) - below))
    # The best split of one bell-shaped kind explains 64% of its variance, and that of a flat one 75%.
    if len(between) == 0 or not between.max() > 0.73 * logs.var():
        return None
    split = int(between.argmax())
    if curve[(split + len(curve)) // 2] < 2 * curve[split // 2]:  # Thinner clusters, not a background.
        return None
    return float(np.sqrt(curve[split]) * np.sqrt(curve[split + 1]))
