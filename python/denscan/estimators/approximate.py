"""SHDBSCAN, SOPTICS and SDBSCAN: their exact twins, on neighbours from random projections."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from denscan import _core
from denscan.engine.ceos import HISTOGRAM_METRICS, METRICS, PROJECTIONS, ceos_source
from denscan.engine.optics import absolute_size
from denscan.engine.seeds import RandomState
from denscan.engine.types import Floats
from denscan.estimators import parameters as rules
from denscan.estimators.base import Clusterer
from denscan.estimators.dbscan import DBSCAN
from denscan.estimators.hdbscan import HDBSCAN
from denscan.estimators.optics import OPTICS

_SEARCH_RULES = {
    "metric": rules.one_of(*METRICS),
    "n_projections": rules.one_of("auto") | rules.integer(1),
    "top_vectors": rules.integer(1) | rules.NONE,
    "top_points": rules.integer(1) | rules.NONE,
    "projection": rules.one_of(*PROJECTIONS),
    "random_state": rules.RANDOM_STATE,
}


class _Projected(Clusterer):
    """Replaces a twin's search. It comes before the twin among the bases."""

    metric_params: dict[str, Any] | None = None
    p: float | None = None

    def _store_search(
        self,
        n_projections: int | Literal["auto"],
        top_vectors: int | None,
        top_points: int | None,
        projection: str,
        random_state: RandomState,
    ) -> None:
        self.n_projections = n_projections
        self.top_vectors = top_vectors
        self.top_points = top_points
        self.projection = projection
        self.random_state = random_state

    def _project(self, X: Any, weights: Floats | None, runtime: _core.Runtime, **demand: Any) -> _core.Source:
        options = {name: getattr(self, name) for name in _SEARCH_RULES}
        source = ceos_source(X, weights, runtime, **demand, **options)
        self.recall_ = source.recall
        return source

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = self.metric in HISTOGRAM_METRICS
        return tags


class SHDBSCAN(_Projected, HDBSCAN):
    """Approximate HDBSCAN* for many points in high dimension.

    It has the results and methods of `HDBSCAN`, whose parameters keep their meaning. Those of the search (`metric`,
    `n_projections`, `top_vectors`, `top_points`, `projection` and `random_state`) are described at `ceos_graph`.

    Attributes
    ----------
    recall_ : float
        The share of the `min_samples` nearest neighbours that the search found, estimated on 256 rows.
    """

    _rules: ClassVar[Mapping[str, rules.Rule]] = {**HDBSCAN._rules, **_SEARCH_RULES}

    def __init__(
        self,
        min_cluster_size: int = 5,
        min_samples: int | None = None,
        *,
        cluster_selection_epsilon: float = 0.0,
        max_cluster_size: int | None = None,
        metric: str = "cosine",
        alpha: float = 1.0,
        cluster_selection_method: str = "eom",
        allow_single_cluster: bool = False,
        store_centers: str | None = None,
        copy: bool = True,
        halo_trim_frac: float = 0.0,
        n_projections: int | Literal["auto"] = "auto",
        top_vectors: int | None = None,
        top_points: int | None = None,
        projection: str = "auto",
        random_state: RandomState = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.min_cluster_size = min_cluster_size
        self.min_samples = min_samples
        self.cluster_selection_epsilon = cluster_selection_epsilon
        self.max_cluster_size = max_cluster_size
        self.metric = metric
        self.alpha = alpha
        self.cluster_selection_method = cluster_selection_method
        self.allow_single_cluster = allow_single_cluster
        self.store_centers = store_centers
        self.copy = copy
        self.halo_trim_frac = halo_trim_frac
        self.n_jobs = n_jobs
        self.verbose = verbose
        self._store_search(n_projections, top_vectors, top_points, projection, random_state)

    def _open_source(self, X: Any, weights: Floats | None, runtime: _core.Runtime) -> _core.Source:
        return self._project(X, weights, runtime, min_samples=self._min_samples)


class SOPTICS(_Projected, OPTICS):
    """Approximate OPTICS for many points in high dimension.

    It has the results and methods of `OPTICS`, whose parameters keep their meaning. Those of the search (`metric`,
    `n_projections`, `top_vectors`, `top_points`, `projection` and `random_state`) are described at `ceos_graph`.

    Attributes
    ----------
    recall_ : float
        The share of the `min_samples` nearest neighbours that the search found, estimated on 256 rows.
    """

    _rules: ClassVar[Mapping[str, rules.Rule]] = {**OPTICS._rules, **_SEARCH_RULES}

    # The graph is in memory already, so there is nothing to choose.
    neighbor_mode = core_distance_mode = "auto"
    max_precompute_bytes = 0

    def __init__(
        self,
        *,
        min_samples: float = 5,
        max_eps: float = math.inf,
        metric: str = "cosine",
        cluster_method: str = "xi",
        eps: float | None = None,
        xi: float = 0.05,
        predecessor_correction: bool = True,
        min_cluster_size: float | None = None,
        n_projections: int | Literal["auto"] = "auto",
        top_vectors: int | None = None,
        top_points: int | None = None,
        projection: str = "auto",
        random_state: RandomState = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.min_samples = min_samples
        self.max_eps = max_eps
        self.metric = metric
        self.cluster_method = cluster_method
        self.eps = eps
        self.xi = xi
        self.predecessor_correction = predecessor_correction
        self.min_cluster_size = min_cluster_size
        self.n_jobs = n_jobs
        self.verbose = verbose
        self._store_search(n_projections, top_vectors, top_points, projection, random_state)

    def _open_source(self, X: Any, weights: Floats | None, runtime: _core.Runtime) -> _core.Source:
        total = X.shape[0] if weights is None else weights.sum()
        return self._project(X, weights, runtime, min_samples=absolute_size(self.min_samples, total, "min_samples"))


class SDBSCAN(_Projected, DBSCAN):
    """Approximate DBSCAN for many points in high dimension.

    It has the results and methods of `DBSCAN`, whose parameters keep their meaning. Those of the search (`metric`,
    `n_projections`, `top_vectors`, `top_points`, `projection` and `random_state`) are described at `ceos_graph`.
    Its core points are core points of the exact result too. Sample weights must not be negative.

    Attributes
    ----------
    recall_ : float
        The share of the `min_samples` nearest neighbours that the search found, estimated on 256 rows.
    """

    _rules: ClassVar[Mapping[str, rules.Rule]] = {**DBSCAN._rules, **_SEARCH_RULES}

    def __init__(
        self,
        eps: float | Literal["auto"] = 0.5,
        *,
        min_samples: int = 5,
        metric: str = "cosine",
        n_projections: int | Literal["auto"] = "auto",
        top_vectors: int | None = None,
        top_points: int | None = None,
        projection: str = "auto",
        random_state: RandomState = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.metric = metric
        self.n_jobs = n_jobs
        self.verbose = verbose
        self._store_search(n_projections, top_vectors, top_points, projection, random_state)

    def _open_source(self, X: Any, weights: Floats | None, runtime: _core.Runtime) -> _core.Source:
        return self._project(X, weights, runtime, min_samples=self.min_samples, eps=self.eps)
