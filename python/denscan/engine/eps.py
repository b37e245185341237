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
    """Return the eps that `denscan.DBSCAN(eps="auto")` would use. The parameters are those of `k_distances`."""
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
    return float(np.median(_sorted_core_distances(source, min_samples, weights, runtime)))
