"""The HDBSCAN estimator."""

import warnings
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.neighbors import BallTree, KDTree
from sklearn.utils.validation import check_is_fitted

from denscan import _core
from denscan.engine.hdbscan import Clusters, Selection, SpanningTree, extract_clusters, spanning_tree
from denscan.engine.inputs import is_sparse
from denscan.engine.metrics import Metric, native_metric
from denscan.engine.runtime import running
from denscan.engine.sources import open_source
from denscan.engine.types import Floats
from denscan.estimators import parameters as rules
from denscan.estimators.base import Clusterer


class HDBSCAN(Clusterer):
    """Exact HDBSCAN*: clusters of varying density, chosen from a hierarchy.

    A drop-in for `sklearn.cluster.HDBSCAN`. Equal edges leave the hierarchy together, so the partition does not depend
    on the order of the rows. Clusters are numbered by their lowest row.

    Parameters
    ----------
    min_cluster_size : int, default=5
        The least number (or weight) of points in a cluster.
    min_samples : int, optional
        A point's core distance is the radius that holds this many points, itself included. By default
        `min_cluster_size`.
    cluster_selection_epsilon : float, default=0.0
        Splits below this distance are undone.
    max_cluster_size : int, optional
        Under "eom", a larger cluster gives way to its children.
    metric : str or callable, default="euclidean"
        Any metric of `sklearn.metrics.pairwise_distances`, or "precomputed" for a dense or sparse matrix.
    metric_params : dict, optional
        Arguments of the metric. For a sparse matrix, "max_distance" stands in for missing core distances.
    alpha : float, default=1.0
        An edge weighs max(core a, core b, distance / alpha).
    algorithm : {"auto", "kd_tree", "ball_tree", "brute", "hnsw", "fast_hnsw"}, default="auto"
        The neighbour search. The first four are exact and give one result; the last two are approximate.
    leaf_size : int, default=40
        Accepted for compatibility; leaves have the width of a vector.
    n_jobs : int, optional
        Threads, by default all. The result does not depend on it.
    cluster_selection_method : {"eom", "leaf"}, default="eom"
        The most stable clusters (excess of mass), or the finest.
    allow_single_cluster : bool, default=False
        Whether the root may be the only cluster.
    store_centers : {"centroid", "medoid", "both"}, optional
        Which of `centroids_` and `medoids_` to compute.
    copy : bool, default=True
        Accepted for compatibility; the input is never modified.
    halo_trim_frac : float, default=0.0
        Points that a selected cluster sheds in this first fraction of its life, in λ, become noise.
    mst : {"auto", "boruvka", "prim", "knn_graph"}, default="auto"
        The spanning-tree algorithm. All are exact but "knn_graph".
    knn_graph_k : int, optional
        Neighbours per point for "knn_graph" and the HNSW searches.
    random_state : int or RandomState, optional
        Seeds the HNSW searches.
    verbose : bool, default=False
        Show progress on stderr.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        -1 for noise and for a weight of zero, -2 for a row with infinity, -3 for a row with NaN.
    probabilities_ : ndarray of shape (n_samples,)
        How long each point stays in its cluster, from 0 to 1.
    backend_ : str
        The neighbour search that ran.
    """

    _rules: ClassVar[Mapping[str, rules.Rule]] = {
        "min_cluster_size": rules.integer(2),
        "min_samples": rules.integer(1) | rules.NONE,
        "cluster_selection_epsilon": rules.real(0),
        "max_cluster_size": rules.integer(1) | rules.NONE,
        "metric": rules.METRIC,
        "metric_params": rules.METRIC_PARAMS,
        "alpha": rules.real(0, ends="()"),
        "algorithm": rules.one_of("auto", "brute", "kd_tree", "ball_tree", "hnsw", "fast_hnsw"),
        "leaf_size": rules.integer(1),
        "n_jobs": rules.N_JOBS,
        "cluster_selection_method": rules.one_of("eom", "leaf"),
        "allow_single_cluster": rules.BOOLEAN,
        "store_centers": rules.one_of("centroid", "medoid", "both") | rules.NONE,
        "copy": rules.BOOLEAN,
        "halo_trim_frac": rules.real(0, 1),
        "mst": rules.one_of("auto", "boruvka", "prim", "knn_graph"),
        "knn_graph_k": rules.integer(1) | rules.NONE,
        "random_state": rules.RANDOM_STATE,
        "verbose": rules.VERBOSE,
    }

    def __init__(
        self,
        min_cluster_size: int = 5,
        min_samples: int | None = None,
        cluster_selection_epsilon: float = 0.0,
        max_cluster_size: int | None = None,
        metric: Metric = "euclidean",
        metric_params: dict[str, Any] | None = None,
        alpha: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 40,
        n_jobs: int | None = None,
        cluster_selection_method: str = "eom",
        allow_single_cluster: bool = False,
        store_centers: str | None = None,
        copy: bool = True,
        *,
        halo_trim_frac: float = 0.0,
        mst: str = "auto",
        knn_graph_k: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: bool = False,
    ) -> None:
        self.min_cluster_size = min_cluster_size
        self.min_samples = min_samples
        self.cluster_selection_epsilon = cluster_selection_epsilon
        self.max_cluster_size = max_cluster_size
        self.metric = metric
        self.metric_params = metric_params
        self.alpha = alpha
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.n_jobs = n_jobs
        self.cluster_selection_method = cluster_selection_method
        self.allow_single_cluster = allow_single_cluster
        self.store_centers = store_centers
        self.copy = copy
        self.halo_trim_frac = halo_trim_frac
        self.mst = mst
        self.knn_graph_k = knn_graph_k
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster `X`, of shape (n_samples, n_features), or (n_samples, n_samples) if precomputed.

        `y` is ignored. A `sample_weight` of w counts as w copies of the row.
        """
        X = self._begin_fit(X, finite=False)
        with running(self.n_jobs, self.verbose) as runtime:
            tree = spanning_tree(
                X,
                lambda rows, weights: self._open_source(rows, weights, runtime),
                runtime,
                min_samples=self._min_samples,
                alpha=self.alpha,
                sample_weight=sample_weight,
                precomputed=self.metric == "precomputed",
            )
            if self.metric == "precomputed" and np.isinf(tree.edges["weight"]).any():
                warnings.warn("The minimum spanning tree contains edge weights with value infinity.", stacklevel=2)
            self._select(tree, runtime)
        return self

    @property
    def _min_samples(self) -> int:
        return self.min_samples or self.min_cluster_size

    def _open_source(self, X: Any, weights: Floats | None, runtime: _core.Runtime) -> _core.Source:
        self._check_algorithm(X)
        algorithm = "dense" if self.mst == "prim" else self.algorithm
        if self.mst == "boruvka" and algorithm == "auto":
            algorithm = "kd_tree"
        if self.mst == "knn_graph" or "hnsw" in self.algorithm:
            native = native_metric(self.metric, self.metric_params)
            if native is None or is_sparse(X):
                raise ValueError("mst='knn_graph' and the HNSW algorithms need dense points and a native metric")
            from denscan.engine.knn_graph import knn_graph_source

            return knn_graph_source(
                X,
                *native,
                algorithm=self.algorithm,
                k=self.knn_graph_k,
                min_samples=self._min_samples,
                sample_weight=weights,
                random_state=self.random_state,
                runtime=runtime,
            )
        return open_source(
            X, runtime, metric=self.metric, metric_params=self.metric_params, algorithm=algorithm, need_symmetry=True
        )

    def _check_algorithm(self, X: Any) -> None:
        """Refuse what scikit-learn refuses, and choices that contradict each other."""
        if "hnsw" in self.algorithm and self.mst in ("prim", "boruvka"):
            raise ValueError(f"algorithm={self.algorithm!r} feeds mst='knn_graph', not mst={self.mst!r}")
        if (tree := {"kd_tree": KDTree, "ball_tree": BallTree}.get(self.algorithm)) is None:
            return
        if self.metric not in tree.valid_metrics:
            raise ValueError(
                f"{self.metric} is not a valid metric for a {tree.__name__}-based algorithm. "
                "Please select a different metric."
            )
        if is_sparse(X):
            raise ValueError("Sparse data matrices only support algorithm `brute`.")

    def _select(self, tree: SpanningTree, runtime: _core.Runtime) -> None:
        selection = Selection(
            self.min_cluster_size,
            self.cluster_selection_method,
            bool(self.allow_single_cluster),
            self.cluster_selection_epsilon,
            self.max_cluster_size,
            self.halo_trim_frac,
        )
        clusters = extract_clusters(tree, selection, runtime)
        # Stored as plain dictionaries of arrays, so that a pickle names none of the package's inner classes.
        self._tree_, self._clusters_ = vars(tree), vars(clusters)
        self.backend_ = tree.backend
        self.probabilities_ = clusters.probabilities
        self.labels_ = clusters.labels

    @property
    def _tree(self) -> SpanningTree:
        check_is_fitted(self)
        return SpanningTree(**self._tree_)

    @property
    def _clusters(self) -> Clusters:
        check_is_fitted(self)
        return Clusters(**self._clusters_)

    @cached_property
    def core_distances_(self) -> Floats:
        """Each row's core distance; NaN for a non-finite row or a weight of zero."""
        return self._tree.core_distances()

    @cached_property
    def minimum_spanning_tree_(self) -> Floats:
        """A row (i, j, weight) per edge of the mutual-reachability spanning tree, lightest first."""
        return self._tree.edge_table()

    @cached_property
    def single_linkage_tree_(self) -> Floats:
        """The hierarchy as SciPy's linkage matrix."""
        with running(self.n_jobs) as runtime:
            return self._tree.linkage_matrix(runtime)

    @cached_property
    def condensed_tree_(self) -> NDArray[np.void]:
        """A record (parent, child, lambda_val, child_size) per point and per cluster. The root is node n_samples."""
        return self._clusters.condensed_table()

    @cached_property
    def cluster_stability_(self) -> Floats:
        """Per label, the sum over its points of (λ at which the point leaves − λ at the cluster's birth)."""
        return self._clusters.nodes["stability"][self._clusters.selected]

    @cached_property
    def cluster_birth_(self) -> Floats:
        """Per label, the λ at which the cluster is born."""
        return self._clusters.nodes["birth"][self._clusters.selected]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.metric != "precomputed"
        return tags
