"""The agglomerative estimator."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.cluster._agglomerative import AgglomerativeClustering as _ScikitLearn
from sklearn.utils.validation import check_memory

from denscan.engine.inputs import as_weights, is_sparse
from denscan.engine.linkage import METHODS, check_cut, check_method, cut_tree, linkage
from denscan.estimators import parameters as rules
from denscan.estimators.base import Clusterer


class AgglomerativeClustering(Clusterer):
    """Hierarchical clustering with Ward, complete, average or single linkage, in O(n) memory.

    A drop-in for `sklearn.cluster.AgglomerativeClustering`.

    Parameters
    ----------
    n_clusters : int or None, default=2
        Exactly this many clusters. It must be None if `distance_threshold` is set.
    metric : str or callable, default="euclidean"
        Any metric of `sklearn.metrics.pairwise_distances`, or "precomputed" for a matrix whose upper triangle is read.
        A callable takes two rows or, as in scikit-learn, all of `X` and returns that matrix.
    memory : str or joblib.Memory, optional
        Where to cache the tree.
    connectivity : array-like, sparse matrix or callable, optional
        Which rows may merge. With it, scikit-learn builds the tree.
    compute_full_tree : "auto" or bool, default="auto"
        Matters only with `connectivity`.
    linkage : {"ward", "complete", "average", "single"}, default="ward"
        The distance between clusters. Ward needs the Euclidean metric.
    distance_threshold : float, optional
        Clusters at this distance or above are not merged.
    compute_distances : bool, default=False
        Set `distances_` without a threshold too.
    metric_params : dict, optional
        Arguments of the metric.
    n_jobs : int, optional
        Threads, by default all. The result does not depend on it.
    verbose : bool, default=False
        Show progress on stderr.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
    n_clusters_, n_leaves_, n_connected_components_ : int
    children_ : ndarray of shape (n_samples - 1, 2)
        Merge i joins these two nodes into node n_samples + i.
    distances_ : ndarray of shape (n_samples - 1,)
        The height of each merge. Set with `distance_threshold` or `compute_distances`.
    linkage_matrix_ : ndarray of shape (n_samples - 1, 4)
        The tree as SciPy's linkage matrix. Not set with `connectivity`.
    """

    _rules: ClassVar[Mapping[str, rules.Rule]] = {
        "n_clusters": rules.integer(1) | rules.NONE,
        "metric": rules.METRIC,
        "memory": rules.Rule("a path or a joblib.Memory", lambda x: isinstance(x, str) or hasattr(x, "cache"))
        | rules.NONE,
        "compute_full_tree": rules.one_of("auto") | rules.BOOLEAN,
        "linkage": rules.one_of(*METHODS),
        "distance_threshold": rules.real(0, ends="[]") | rules.NONE,
        "compute_distances": rules.BOOLEAN,
        "metric_params": rules.METRIC_PARAMS,
        "n_jobs": rules.N_JOBS,
        "verbose": rules.VERBOSE,
    }

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        metric: str | Callable[..., Any] = "euclidean",
        memory: Any = None,
        connectivity: Any = None,
        compute_full_tree: str | bool = "auto",
        linkage: str = "ward",
        distance_threshold: float | None = None,
        compute_distances: bool = False,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.memory = memory
        self.connectivity = connectivity
        self.compute_full_tree = compute_full_tree
        self.linkage = linkage
        self.distance_threshold = distance_threshold
        self.compute_distances = compute_distances
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster `X`, of shape (n_samples, n_features), or (n_samples, n_samples) if precomputed.

        `y` is ignored. A `sample_weight` of w counts as w copies of the row.
        """
        data = self._begin_fit(X)
        if (n := data.shape[0]) < 2:
            raise ValueError(
                f"Found array with {n} sample(s) while a minimum of 2 is required by {type(self).__name__}."
            )
        check_cut(self.n_clusters, self.distance_threshold, n)
        check_method(self.linkage, self.metric)
        if self.distance_threshold is not None and not self.compute_full_tree:
            raise ValueError("compute_full_tree must be True if distance_threshold is set.")
        if self.connectivity is not None:
            return self._fit_connected(data, sample_weight)

        metric, params = self.metric, self.metric_params
        if callable(metric) and _takes_one_argument(metric, params or {}):
            data, metric, params = metric(data, **(params or {})), "precomputed", None
        build = (
            linkage if self.memory is None else check_memory(self.memory).cache(linkage, ignore=["n_jobs", "verbose"])
        )
        Z = build(
            data,
            self.linkage,
            metric,
            metric_params=params,
            sample_weight=sample_weight,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
        )
        labels = cut_tree(Z, n_clusters=self.n_clusters, distance_threshold=self.distance_threshold)
        self.linkage_matrix_ = Z
        self.children_ = Z[:, :2].astype(np.intp)
        if self.compute_distances or self.distance_threshold is not None:
            self.distances_ = Z[:, 2].copy()
        self.n_clusters_, self.n_leaves_, self.n_connected_components_ = int(labels.max()) + 1, n, 1
        self.labels_ = labels
        return self

    def _fit_connected(self, X: Any, sample_weight: ArrayLike | None) -> Self:
        if as_weights(sample_weight, X.shape[0]) is not None or self.metric_params or is_sparse(X):
            raise ValueError("connectivity cannot be combined with sample_weight, metric_params or sparse features")
        theirs = _ScikitLearn()
        theirs.set_params(**{name: getattr(self, name) for name in theirs.get_params()}).fit(X)
        self.__dict__.update({name: value for name, value in vars(theirs).items() if name.endswith("_")})
        return self


def _takes_one_argument(function: Callable[..., Any], keywords: Mapping[str, Any]) -> bool:
    try:
        inspect.signature(function).bind(None, **keywords)
    except TypeError:
        return False
    return True
