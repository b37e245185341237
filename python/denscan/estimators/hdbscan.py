"""The HDBSCAN estimator."""

import copy
import dataclasses
import warnings
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.neighbors import BallTree, KDTree
from sklearn.utils.validation import check_is_fitted

from denscan import _core
from denscan.engine import model
from denscan.engine.hdbscan import Clusters, Selection, SpanningTree, extract_clusters, spanning_tree
from denscan.engine.inputs import is_sparse
from denscan.engine.metrics import Metric, complete_params, native_metric
from denscan.engine.runtime import running
from denscan.engine.sources import open_source
from denscan.engine.types import Floats, Labels, Records
from denscan.engine.validity import relative_validity
from denscan.estimators import parameters as rules
from denscan.estimators.base import Clusterer, NoCoordinatesError

_SELECTION = tuple(field.name for field in dataclasses.fields(Selection) if field.name != "whole_root")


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
        Keep a copy of `X` for `predict` and the results that are computed later. With False the model refers to `X`
        itself, which you must then not change. The fit never modifies it.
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
    centroids_, medoids_ : ndarray of shape (n_clusters, n_features)
        With `store_centers`: the mean weighted by `probabilities_`, and the member nearest to the others in that sense.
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
        self._check_centers()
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
            self._keep_rows(X, tree)
            self._select(tree, runtime)
        return self

    def predict(self, X: ArrayLike, return_strength: bool = False) -> Labels | tuple[Labels, Floats]:
        """Label new points without changing the clusters.

        A point joins the hierarchy through its neighbour of least mutual reachability. A training row gets its own
        label and probability, and a point that joins before its neighbour's cluster is born is noise.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_new, n_features)
        return_strength : bool, default=False
            Also return how long each point would stay in its cluster, from 0 to 1.

        Returns
        -------
        labels : ndarray of shape (n_new,)
        strengths : ndarray of shape (n_new,)
            Only with `return_strength`.
        """
        with running(self.n_jobs, self.verbose) as runtime:
            _, rows, levels = self._place(X, runtime)
        labels, strengths = model.predict(self._clusters, self._selection, rows, levels)
        return (labels, strengths) if return_strength else labels

    def membership_vectors(self, X: ArrayLike | None = None) -> Floats:
        """Return soft clusters: a row per point and a column per label, summing to its chance of being in any.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_new, n_features), optional
            By default the training rows.

        Returns
        -------
        ndarray of shape (n_points, n_clusters)
        """
        training, clusters = self._training, self._clusters
        with running(self.n_jobs, self.verbose) as runtime:
            own = training.X, np.where(clusters.home < 0, -1, np.arange(len(clusters.home))), clusters.lambdas
            return model.membership_vectors(
                training, clusters, *(own if X is None else self._place(X, runtime)), runtime
            )

    def recut(self, **selection_parameters: Any) -> Self:
        """Return a new fitted model with other clusters from the same spanning tree, without searching again.

        It equals a fresh fit with its parameters. The core distances stay, so if `min_cluster_size` changes while
        `min_samples` is None, the new model has the old value as its `min_samples`.

        Parameters
        ----------
        **selection_parameters
            Any of `min_cluster_size`, `cluster_selection_method`, `allow_single_cluster`, `cluster_selection_epsilon`,
            `max_cluster_size`, `halo_trim_frac` and `store_centers`.
        """
        tree = self._tree
        if others := sorted(selection_parameters.keys() - {*_SELECTION, "store_centers"}):
            raise ValueError(f"recut cannot change {', '.join(others)}: only {', '.join(_SELECTION)} and store_centers")
        new = type(self)(**self._parameters_).set_params(**selection_parameters)
        new._validate_params()
        new._check_centers()
        if new._min_samples != (min_samples := self._rows_["min_samples"]):
            new.min_samples = min_samples
        shared = ("n_features_in_", "feature_names_in_", "recall_", "_rows_", "_indexes_")
        vars(new).update({name: value for name, value in vars(self).items() if name in shared})
        with running(self.n_jobs) as runtime:
            new._select(tree, runtime)
        recut: Self = new
        return recut

    def dbscan_clustering(self, cut_distance: float, min_cluster_size: int = 5) -> Labels:
        """Return the labels of DBSCAN without border points, from the fitted tree.

        Parameters
        ----------
        cut_distance : float
            Points join at a mutual reachability strictly below this.
        min_cluster_size : int, default=5
            Smaller groups are noise.
        """
        values = {"cut_distance": cut_distance, "min_cluster_size": min_cluster_size}
        limits = {"cut_distance": rules.real(0, ends="[]"), "min_cluster_size": rules.integer(1)}
        rules.check_parameters("dbscan_clustering", values, limits)
        return model.cut_labels(self._tree, cut_distance, min_cluster_size)

    def _check_centers(self) -> None:
        if self.store_centers and self.metric == "precomputed":
            raise ValueError("Cannot store centers when using a precomputed distance matrix.")

    def _keep_rows(self, X: Any, tree: SpanningTree) -> None:
        params = copy.deepcopy(self.metric_params)
        if self.metric in ("seuclidean", "mahalanobis"):
            params = complete_params(X[np.sort(tree.rows)], self.metric, params)
        if self.metric == "precomputed":
            X = None
        elif self.copy:
            X = X.copy()
        self._rows_ = {"X": X, "metric": self.metric, "metric_params": params}
        self._rows_ |= {"min_samples": self._min_samples, "alpha": self.alpha}
        self._indexes_: dict[str, Any] = {}

    def _place(self, X: ArrayLike, runtime: _core.Runtime) -> tuple[Any, Labels, Floats]:
        training, X = self._training, self._new_rows(X, finite=False)
        if "rows" not in self._indexes_:
            density = self._rows_["min_samples"], self._rows_["alpha"]
            self._indexes_["rows"] = model.Predictor(training, self._tree, *density, runtime)
        return X, *self._indexes_["rows"].place(X, runtime)

    @property
    def _min_samples(self) -> int:
        return self.min_samples or self.min_cluster_size

    def _open_source(self, X: Any, weights: Floats | None, runtime: _core.Runtime) -> _core.Source:
        self._check_algorithm(X)
        algorithm = "dense" if self.mst == "prim" else self.algorithm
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
        # What is computed later must follow these, whatever set_params does meanwhile.
        self._parameters_ = {name: value for name, value in vars(self).items() if name in self._rules}
        if "merges" not in self._indexes_:
            self._indexes_["merges"] = tree.merge_tree(runtime)
        clusters = extract_clusters(tree, self._selection, runtime, self._indexes_["merges"])
        if self.store_centers:
            self._store_centers(clusters.probabilities * model.row_weights(tree), clusters.labels, runtime)
        # Stored as plain dictionaries of arrays, so that a pickle names none of the package's inner classes.
        self._tree_, self._clusters_ = vars(tree), vars(clusters)
        self.backend_ = tree.backend
        self.probabilities_ = clusters.probabilities
        self.labels_ = clusters.labels

    def _store_centers(self, weights: Floats, labels: Labels, runtime: _core.Runtime) -> None:
        training = self._training
        if self.store_centers != "medoid":
            self.centroids_ = model.centroids(training, weights, labels)
        if self.store_centers != "centroid":
            medoids = training.X[model.medoid_rows(training, weights, labels, runtime)].astype(np.float64)
            self.medoids_ = medoids.toarray() if is_sparse(medoids) else medoids

    @property
    def _selection(self) -> Selection:
        return Selection(**{name: value for name, value in self._parameters_.items() if name in _SELECTION})

    @property
    def _training(self) -> model.Training:
        if "_rows_" not in vars(self):
            check_is_fitted(self)
        if self._rows_["X"] is None:
            raise NoCoordinatesError
        return model.Training(self._rows_["X"], self._rows_["metric"], self._rows_["metric_params"])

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
    def condensed_tree_(self) -> Records:
        """A record (parent, child, lambda_val, child_size) per point and per cluster. The root is node n_samples."""
        return self._clusters.condensed_table()

    @cached_property
    def cluster_stability_(self) -> Floats:
        """Per label, the sum over its points of (λ at which the point leaves − λ at the cluster's birth)."""
        return np.asarray(self._clusters.nodes["stability"][self._clusters.selected])

    @cached_property
    def cluster_birth_(self) -> Floats:
        """Per label, the λ at which the cluster is born."""
        return np.asarray(self._clusters.nodes["birth"][self._clusters.selected])

    @cached_property
    def cluster_persistence_(self) -> Floats:
        """Per label, from 0 to 1: its stability over its size and the largest finite λ in the tree."""
        return model.persistence(self._tree, self._clusters)

    @cached_property
    def outlier_scores_(self) -> Floats:
        """Per row, GLOSH: from 0 at the densest level of its cluster or any descendant, towards 1 far from it."""
        return model.outlier_scores(self._clusters)

    @cached_property
    def exemplars_(self) -> list[Any]:
        """Per label, the rows at its heart: the last to leave each leaf of the tree under it."""
        X = self._training.X
        return [X[rows] for rows in model.rows_by_label(model.exemplar_labels(self._clusters))]

    @cached_property
    def relative_validity_(self) -> float:
        """A quick stand-in for `denscan.dbcv` from the spanning tree, from -1 to 1, to compare fits of one dataset."""
        return relative_validity(self._tree, self._clusters.labels)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.metric != "precomputed"
        return tags
