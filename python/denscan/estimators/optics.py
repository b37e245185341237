"""The OPTICS estimator, and scikit-learn's functions for its steps."""

import copy
import math
import warnings
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import DataConversionWarning
from sklearn.metrics.pairwise import PAIRWISE_BOOLEAN_FUNCTIONS
from sklearn.utils.validation import check_is_fitted

from denscan import _core
from denscan.engine.metrics import Metric
from denscan.engine.optics import Ordering, Weighted, order
from denscan.engine.runtime import running
from denscan.engine.types import Floats, Labels
from denscan.estimators import parameters as rules
from denscan.estimators.neighbors import RadiusClusterer

_FRACTION = rules.Rule(
    "a float in the range [0, 1]", lambda x: isinstance(x, float | np.floating) and bool(0 <= x <= 1)
)
_CUT_RULES = {
    "cluster_method": rules.one_of("xi", "dbscan"),
    "eps": rules.real(0, ends="[]") | rules.NONE,
    "xi": rules.real(0, 1, "[]"),
    "predecessor_correction": rules.BOOLEAN,
    "min_cluster_size": rules.integer(2) | _FRACTION | rules.NONE,
}


class OPTICS(RadiusClusterer):
    """Exact OPTICS in near-linear time: an ordering of the points in which clusters of any density are valleys.

    A drop-in for `sklearn.cluster.OPTICS`, with equal results.

    Parameters
    ----------
    min_samples : int or float, default=5
        A point's core distance is the radius that holds this many points, itself included; or a fraction of the rows.
    max_eps : float, default=inf
        The largest neighbourhood radius. Lowering it saves little time here.
    metric : str or callable, default="minkowski"
        Any metric of `sklearn.metrics.pairwise_distances`, or "precomputed" for a dense or sparse matrix.
    p : float, default=2
        The exponent of the "minkowski" metric.
    metric_params : dict, optional
        Arguments of the metric.
    cluster_method : {"xi", "dbscan"}, default="xi"
        Cut the ordering by steepness, or at `eps`.
    eps : float, optional
        For "dbscan", by default `max_eps`.
    xi : float, default=0.05
        For "xi": the least relative step in reachability that bounds a cluster.
    predecessor_correction : bool, default=True
        For "xi": drop points at a cluster's end that were reached from outside it.
    min_cluster_size : int or float, optional
        For "xi": a number or a fraction of the rows, by default `min_samples`.
    algorithm : {"auto", "kd_tree", "ball_tree", "brute"}, default="auto"
        The neighbour search. All give one result.
    leaf_size : int, default=30
    memory : str or joblib.Memory, optional
        Both accepted for compatibility. `recut` tries other cuts without a cache.
    n_jobs : int, optional
        Threads, by default all. The result does not depend on it.
    neighbor_mode : {"auto", "skeleton", "precompute", "on_demand"}, default="auto"
        Store only the arcs that can decide the ordering, store all within `max_eps`, or store none.
    core_distance_mode : {"auto", "scan", "knn"}, default="auto"
        Find core distances in each `max_eps` neighbourhood, or by a nearest-neighbour query. No mode changes a bit.
    max_precompute_bytes : int, default=2**30
        Beyond this, neighbours are searched for again instead of stored.
    verbose : bool, default=False
        Show progress on stderr.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
    ordering_ : ndarray of shape (n_samples,)
    reachability_, core_distances_, predecessor_ : ndarray of shape (n_samples,)
        By row; infinity or -1 where undefined.
    cluster_hierarchy_ : ndarray of shape (n_clusters, 2)
        For "xi": each cluster's first and last position in the ordering, inner clusters first.
    backend_ : str
        The neighbour search that ran.
    """

    _rules: ClassVar[Mapping[str, rules.Rule]] = _CUT_RULES | {
        "min_samples": rules.integer(2) | _FRACTION,
        "max_eps": rules.real(0, ends="[]"),
        "metric": rules.METRIC,
        "p": rules.real(1, ends="[]") | rules.NONE,
        "metric_params": rules.METRIC_PARAMS,
        "algorithm": rules.ALGORITHM,
        "leaf_size": rules.integer(1),
        "n_jobs": rules.N_JOBS,
        "neighbor_mode": rules.one_of("auto", "skeleton", "precompute", "on_demand"),
        "core_distance_mode": rules.one_of("auto", "scan", "knn"),
        "max_precompute_bytes": rules.integer(0),
        "verbose": rules.VERBOSE,
    }

    def __init__(
        self,
        *,
        min_samples: float = 5,
        max_eps: float = math.inf,
        metric: Metric = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        cluster_method: str = "xi",
        eps: float | None = None,
        xi: float = 0.05,
        predecessor_correction: bool = True,
        min_cluster_size: float | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        memory: Any = None,
        n_jobs: int | None = None,
        neighbor_mode: str = "auto",
        core_distance_mode: str = "auto",
        max_precompute_bytes: int = 2**30,
        verbose: bool = False,
    ) -> None:
        self.min_samples = min_samples
        self.max_eps = max_eps
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.cluster_method = cluster_method
        self.eps = eps
        self.xi = xi
        self.predecessor_correction = predecessor_correction
        self.min_cluster_size = min_cluster_size
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.memory = memory
        self.n_jobs = n_jobs
        self.neighbor_mode = neighbor_mode
        self.core_distance_mode = core_distance_mode
        self.max_precompute_bytes = max_precompute_bytes
        self.verbose = verbose

    def _validate_params(self) -> None:
        super()._validate_params()
        if self.cluster_method == "dbscan" and self.eps is not None and self.eps > self.max_eps:
            raise ValueError(f"Specify an epsilon smaller than {self.max_eps}. Got {self.eps}.")

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Order and cluster `X`, of shape (n_samples, n_features), or (n_samples, n_samples) if precomputed.

        `y` is ignored. A `sample_weight` of w counts as w copies of the row, which takes the results of the first.
        """
        rows = self._begin_fit(X)
        if self.metric in PAIRWISE_BOOLEAN_FUNCTIONS and getattr(X, "dtype", None) != np.bool_:
            warnings.warn(f"Data will be converted to boolean for metric {self.metric}.", DataConversionWarning, 2)
        with running(self.n_jobs, self.verbose) as runtime:
            result, repeated, self.backend_ = order(
                rows,
                lambda points, weights: self._open_source(points, weights, runtime),
                runtime,
                min_samples=self.min_samples,
                max_eps=self.max_eps,
                metric=self.metric,
                sample_weight=sample_weight,
                neighbor_mode=self.neighbor_mode,
                core_distance_mode=self.core_distance_mode,
                max_precompute_bytes=self.max_precompute_bytes,
            )
            if result.reachability.min() == math.inf:
                message = "All reachability values are inf. Set a larger max_eps or all data will be noise."
                warnings.warn(message, stacklevel=2)
            self._copies_, self._repeated_ = vars(result), repeated
            if repeated is not None:
                result = Weighted(repeated, rows.shape[0]).ordering(result)
            self.ordering_, self.core_distances_ = result.ordering, result.core_distances
            self.reachability_, self.predecessor_ = result.reachability, result.predecessor
            self._cut(runtime)
        return self

    def recut(self, **parameters: Any) -> Self:
        """Return a fitted copy with other values of the cut's parameters, without searching again.

        They are `cluster_method`, `eps`, `xi`, `predecessor_correction` and `min_cluster_size`.
        """
        check_is_fitted(self)
        if others := parameters.keys() - _CUT_RULES.keys():
            raise ValueError(f"recut can change only {', '.join(_CUT_RULES)}; {min(others)} needs a new fit")
        model: Self = copy.copy(self).set_params(**parameters)
        model._validate_params()
        model.__dict__.pop("cluster_hierarchy_", None)
        with running(model.n_jobs) as runtime:
            model._cut(runtime)
        return model

    def _cut(self, runtime: _core.Runtime) -> None:
        copies = Ordering(**self._copies_)
        weighted = None if self._repeated_ is None else Weighted(self._repeated_, len(self.ordering_))
        if self.cluster_method == "dbscan":
            labels = copies.cut_at_eps(self.max_eps if self.eps is None else self.eps, runtime)
        else:
            labels, ranges = copies.cut_by_xi(
                runtime,
                min_samples=self.min_samples,
                min_cluster_size=self.min_cluster_size,
                xi=self.xi,
                predecessor_correction=bool(self.predecessor_correction),
            )
            self.cluster_hierarchy_ = weighted.ranges(copies, ranges) if weighted else ranges
        self.labels_ = weighted.per_row(labels, -1) if weighted else labels


def compute_optics_graph(
    X: ArrayLike,
    *,
    min_samples: float,
    max_eps: float,
    metric: Metric,
    p: float | None,
    metric_params: dict[str, Any] | None,
    algorithm: str,
    leaf_size: int,
    n_jobs: int | None,
) -> tuple[Labels, Floats, Floats, Labels]:
    """Return (ordering, core distances, reachability, predecessor). The parameters are those of `OPTICS`."""
    model = OPTICS(
        cluster_method="dbscan",
        min_samples=min_samples,
        max_eps=max_eps,
        metric=metric,
        p=p,
        metric_params=metric_params,
        algorithm=algorithm,
        leaf_size=leaf_size,
        n_jobs=n_jobs,
    ).fit(X)
    return model.ordering_, model.core_distances_, model.reachability_, model.predecessor_


def cluster_optics_dbscan(*, reachability: Floats, core_distances: Floats, ordering: Labels, eps: float) -> Labels:
    """Return the labels of an ordering that is cut at `eps`."""
    rules.check_parameters("cluster_optics_dbscan", {"eps": eps}, {"eps": rules.real(0, ends="[]")})
    with running() as runtime:
        return Ordering(ordering, core_distances, reachability, ordering[:0]).cut_at_eps(eps, runtime)


def cluster_optics_xi(
    *,
    reachability: Floats,
    predecessor: Labels,
    ordering: Labels,
    min_samples: float,
    min_cluster_size: float | None = None,
    xi: float = 0.05,
    predecessor_correction: bool = True,
) -> tuple[Labels, Labels]:
    """Return the labels of an ordering that is cut by steepness, and its clusters as in `cluster_hierarchy_`."""
    parameters: dict[str, Any] = {
        "min_samples": min_samples,
        "min_cluster_size": min_cluster_size,
        "xi": xi,
        "predecessor_correction": predecessor_correction,
    }
    rules.check_parameters("cluster_optics_xi", parameters, OPTICS._rules)
    with running() as runtime:
        return Ordering(ordering, reachability[:0], reachability, predecessor).cut_by_xi(runtime, **parameters)
