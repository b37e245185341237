"""The DBSCAN estimator."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from denscan.engine import dbscan as engine
from denscan.engine.inputs import as_weights, is_sparse
from denscan.engine.metrics import Metric, complete_params
from denscan.engine.runtime import running
from denscan.engine.targets import Targets, distinct_rows
from denscan.engine.types import Indices, Labels
from denscan.estimators import parameters as rules
from denscan.estimators.base import NoCoordinatesError
from denscan.estimators.neighbors import RadiusClusterer


class DBSCAN(RadiusClusterer):
    """Exact DBSCAN in linear memory: clusters are the connected regions above one density.

    A drop-in for `sklearn.cluster.DBSCAN`, with equal labels.

    Parameters
    ----------
    eps : float or "auto", default=0.5
        The neighbourhood radius, inclusive. "auto" is `denscan.suggest_eps`.
    min_samples : int, default=5
        A point is a core point if this many points (or this weight) lie within `eps`, itself included.
    metric : str or callable, default="euclidean"
        Any metric of `sklearn.metrics.pairwise_distances`, or "precomputed" for a dense or sparse matrix.
    metric_params : dict, optional
        Arguments of the metric.
    algorithm : {"auto", "kd_tree", "ball_tree", "brute"}, default="auto"
        The neighbour search. All give one result.
    leaf_size : int, default=30
        Accepted for compatibility; leaves have the width of a vector.
    p : float, optional
        The exponent of the "minkowski" metric, by default 2.
    n_jobs : int, optional
        Threads, by default all. The result does not depend on it.
    verbose : bool, default=False
        Show progress on stderr.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        -1 for noise. A border point joins the lowest-numbered cluster that reaches it.
    core_sample_indices_ : ndarray of shape (n_core_samples,)
    components_ : ndarray of shape (n_core_samples, n_features)
        A copy of the core points.
    eps_ : float
        The radius that was used.
    backend_ : str
        The neighbour search that ran.
    """

    _rules: ClassVar[Mapping[str, rules.Rule]] = {
        "eps": rules.real(0, ends="()") | rules.one_of("auto"),
        "min_samples": rules.integer(1),
        "metric": rules.METRIC,
        "metric_params": rules.METRIC_PARAMS,
        "algorithm": rules.ALGORITHM,
        "leaf_size": rules.integer(1),
        "p": rules.real(0, ends="[]") | rules.NONE,
        "n_jobs": rules.N_JOBS,
        "verbose": rules.VERBOSE,
    }

    def __init__(
        self,
        eps: float | Literal["auto"] = 0.5,
        *,
        min_samples: int = 5,
        metric: Metric = "euclidean",
        metric_params: dict[str, Any] | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.metric = metric
        self.metric_params = metric_params
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster `X`, of shape (n_samples, n_features), or (n_samples, n_samples) if precomputed.

        `y` is ignored. A `sample_weight` may be fractional or negative.
        """
        rows = self._begin_fit(X)
        weights = as_weights(sample_weight, rows.shape[0], allow_negative=True)
        with running(self.n_jobs, self.verbose) as runtime:
            source = self._open_source(rows, weights, runtime)
            result = engine.dbscan(source, runtime, eps=self.eps, min_samples=self.min_samples, weights=weights)
        self.backend_, self.eps_, self.core_sample_indices_ = source.name, result.eps, result.core_rows
        self.components_ = rows[result.core_rows] if is_sparse(rows) else rows.take(result.core_rows, axis=0)
        self._metric_ = self.metric, complete_params(rows, self.metric, self._metric_params)
        self._indexes_: dict[str, tuple[Targets, Indices]] = {}
        self.labels_ = result.labels
        return self

    def predict(self, X: ArrayLike) -> Labels:
        """Label new points as border points: by the lowest-numbered cluster with a core point within `eps_`, or -1.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_new, n_features)

        Returns
        -------
        ndarray of shape (n_new,)
        """
        check_is_fitted(self)
        if self._metric_[0] == "precomputed":
            raise NoCoordinatesError
        rows = self._new_rows(X)
        if len(self.core_sample_indices_) == 0:
            return np.full(rows.shape[0], -1, np.intp)
        with running(self.n_jobs, self.verbose) as runtime:
            if "cores" not in self._indexes_:
                first, _ = distinct_rows(self.components_, runtime)
                labels = self.labels_[self.core_sample_indices_[first]].astype(np.int32)
                self._indexes_["cores"] = Targets(self.components_[first], *self._metric_, runtime), labels
            targets, labels = self._indexes_["cores"]
            return targets.lowest_labels(rows, labels, self.eps_, runtime)

    def fit_predict(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Labels:
        """Fit, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_


def dbscan(
    X: ArrayLike,
    eps: float | Literal["auto"] = 0.5,
    *,
    min_samples: int = 5,
    metric: Metric = "minkowski",
    metric_params: dict[str, Any] | None = None,
    algorithm: str = "auto",
    leaf_size: int = 30,
    p: float | None = 2,
    sample_weight: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> tuple[Labels, Labels]:
    """Return the core rows and the labels, as `sklearn.cluster.dbscan` does. The parameters are those of `DBSCAN`."""
    model = DBSCAN(
        eps,
        metric=metric,
        min_samples=min_samples,
        metric_params=metric_params,
        algorithm=algorithm,
        leaf_size=leaf_size,
        p=p,
        n_jobs=n_jobs,
    ).fit(X, sample_weight=sample_weight)
    return model.core_sample_indices_, model.labels_
