"""The methods of the commands for plain tables. Their fields are the estimators' parameters, and become the options."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any, Literal, NamedTuple, Self, override

import numpy as np

from denscan._core import Runtime, Source
from denscan._settings import Settings, setting
from denscan.cli.features import on_sphere
from denscan.cli.job import Threads
from denscan.engine import hdbscan, optics
from denscan.engine.dbscan import dbscan
from denscan.engine.inputs import as_weights
from denscan.engine.runtime import running
from denscan.engine.sources import open_source
from denscan.engine.sphere import EARTH_RADIUS_M
from denscan.engine.types import Floats, Labels, Points


class Found(NamedTuple):
    labels: Labels
    eps: float | None = None
    """The radius, if it was taken from the data."""


@dataclass(frozen=True, kw_only=True)
class Method(Settings, ABC):
    metric: Literal["euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski", "cosine", "haversine"] | None = (
        setting("By default euclidean; for latitude and longitude, haversine in metres.", None)
    )

    @abstractmethod
    def labels(self, points: Points, weights: Floats | None, threads: Threads) -> Found:
        """Return the estimator's labels for at least one finite point."""

    def label_rows(
        self, points: Points, geographic: bool, weights: Floats | None, threads: Threads
    ) -> tuple[Labels, str]:
        """Return a label for every row, and a note of what was chosen. Rows that are not finite take no part."""
        marks = hdbscan.nonfinite_labels(points)
        finite = slice(None) if marks is None else marks == 0
        labels = marks if marks is not None and isinstance(self, _Hdbscan) else np.full(len(points), -1)
        points, weights = points[finite], None if weights is None else weights[finite]
        if not len(points):
            return labels, ""
        method, points = self.on_earth(points) if geographic else (self, points)
        labels[finite], eps = method.labels(points, weights, threads)
        if eps is None:
            return labels, ""
        return labels, f"; eps {eps * (EARTH_RADIUS_M if method.metric == 'haversine' else 1):.6g}"

    def on_earth(self, degrees: Points) -> tuple[Self, Points]:
        """Return the method and the points under which the lengths that were given are metres."""
        if not self._takes_haversine():
            # Up to hundreds of kilometres, a chord is as long as its arc.
            return replace(self, metric="euclidean"), EARTH_RADIUS_M * on_sphere(degrees)
        lengths = {each.name: getattr(self, each.name) for each in fields(self) if each.metadata.get("length")}
        angles = {name: length / EARTH_RADIUS_M for name, length in lengths.items() if isinstance(length, float)}
        return replace(self, metric="haversine", **angles), np.radians(degrees, dtype=np.float64)

    def _takes_haversine(self) -> bool:
        return True


class _DensityMethod(Method):
    min_samples: Any

    @property
    def _neighbours(self) -> int:
        return int(self.min_samples)

    @override
    def labels(self, points: Points, weights: Floats | None, threads: Threads) -> Found:
        # In a batch, a file with too few rows for a core point is all noise, and no failure.
        if weights is None and len(points) < self._neighbours:
            return Found(np.full(len(points), -1))
        with running(threads.n_jobs, threads.verbose) as runtime:
            return self._cluster(points, weights, runtime)

    @abstractmethod
    def _cluster(self, points: Points, weights: Floats | None, runtime: Runtime) -> Found: ...

    @abstractmethod
    def _source(self, points: Points, weights: Floats | None, runtime: Runtime) -> Source: ...


@dataclass(frozen=True, kw_only=True)
class _Exact(_DensityMethod):
    p: float | None = setting("The exponent of the minkowski metric; by default 2.", None)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_positive("p", optional=True)
        self._require("p", self.p is None or self.metric == "minkowski", "left out unless the metric is minkowski")

    @override
    def _source(self, points: Points, weights: Floats | None, runtime: Runtime) -> Source:
        return open_source(points, runtime, metric=self.metric or "euclidean", metric_params={"p": self.p})


@dataclass(frozen=True, kw_only=True)
class _Hdbscan(_DensityMethod):
    min_cluster_size: int = setting("The smallest cluster.", 5)
    min_samples: int | None = setting(
        "Neighbours that set the core distance, counting the point itself; by default the smallest cluster.", None
    )
    cluster_selection_method: Literal["eom", "leaf"] = setting("Excess of mass, or every leaf of the tree.", "eom")
    cluster_selection_epsilon: float = setting("Undo the splits below this distance.", 0.0, length=True)
    max_cluster_size: int | None = setting("Larger clusters give way to their children.", None)
    allow_single_cluster: bool = setting("Let all the data be one cluster.", False)
    alpha: float = setting("Distances, but not core distances, are divided by this.", 1.0)
    halo_trim_frac: float = setting("Points shed in this first share of a cluster's life become noise.", 0.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_count("min_cluster_size", 2)
        self._require_count("min_samples", 1, optional=True)
        self._require_count("max_cluster_size", 1, optional=True)
        self._require("cluster_selection_epsilon", 0 <= self.cluster_selection_epsilon < math.inf, "at least 0")
        self._require("alpha", 0 < self.alpha < math.inf, "above 0")
        self._require("halo_trim_frac", 0 <= self.halo_trim_frac < 1, "at least 0 and below 1")

    @property
    @override
    def _neighbours(self) -> int:
        return self.min_samples or self.min_cluster_size

    @override
    def _cluster(self, points: Points, weights: Floats | None, runtime: Runtime) -> Found:
        if len(points) == 1 and weights is None:
            return Found(np.full(1, -1))
        names = [each.name for each in fields(hdbscan.Selection) if hasattr(self, each.name)]
        selection = hdbscan.Selection(**{name: getattr(self, name) for name in names})
        source = partial(self._source, runtime=runtime)
        tree = hdbscan.spanning_tree(
            points, source, runtime, min_samples=self._neighbours, alpha=self.alpha, sample_weight=weights
        )
        return Found(hdbscan.extract_clusters(tree, selection, runtime).labels)


@dataclass(frozen=True, kw_only=True)
class HDBSCAN(_Exact, _Hdbscan):
    """HDBSCAN*: clusters of any density, with no radius to choose."""

    algorithm = "hdbscan"


@dataclass(frozen=True, kw_only=True)
class _Dbscan(_DensityMethod):
    eps: float | Literal["auto"] = setting("The neighbourhood radius; auto takes it from the data.", 0.5, length=True)
    min_samples: int = setting("Points within the radius of a core point, counting itself.", 5)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require("eps", self.eps == "auto" or self._number("eps") > 0, "above 0, or auto")
        self._require_count("min_samples", 1)

    @override
    def _cluster(self, points: Points, weights: Floats | None, runtime: Runtime) -> Found:
        weights = as_weights(weights, len(points), allow_negative=True)
        source = self._source(points, weights, runtime)
        labels, _, eps = dbscan(source, runtime, eps=self.eps, min_samples=self.min_samples, weights=weights)
        return Found(labels, eps if self.eps == "auto" else None)


@dataclass(frozen=True, kw_only=True)
class DBSCAN(_Exact, _Dbscan):
    """DBSCAN: clusters above one density."""

    algorithm = "dbscan"


@dataclass(frozen=True, kw_only=True)
class _Optics(_DensityMethod):
    min_samples: int = setting("The size of a core point's neighbourhood, counting itself.", 5)
    max_eps: float = setting("The largest neighbourhood radius.", math.inf, length=True)
    cluster_method: Literal["xi", "dbscan"] | None = setting(
        "Extract by steepness, or at one radius; by default dbscan if --eps is given, else xi.", None
    )
    eps: float | None = setting("The radius of the dbscan extraction; by default the largest.", None, length=True)
    xi: float = setting("The steepness that bounds a cluster.", 0.05)
    predecessor_correction: bool = setting("Trim each cluster's end by the predecessors.", True)
    min_cluster_size: int | None = setting("The smallest cluster under xi; by default the neighbourhood size.", None)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_count("min_samples", 2)
        self._require_positive("max_eps")
        self._require("eps", self.eps is None or 0 < self.eps <= self.max_eps, "above 0 and at most max_eps")
        self._require("eps", self.eps is None or self.cluster_method != "xi", "left out under the xi extraction")
        self._require("xi", 0 <= self.xi <= 1, "from 0 to 1")
        self._require_count("min_cluster_size", 2, optional=True)

    @override
    def _cluster(self, points: Points, weights: Floats | None, runtime: Runtime) -> Found:
        ordering, repeated, _ = optics.order(
            points,
            partial(self._source, runtime=runtime),
            runtime,
            min_samples=self.min_samples,
            max_eps=self.max_eps,
            sample_weight=weights,
        )
        if self.eps is not None or self.cluster_method == "dbscan":
            labels = ordering.cut_at_eps(self.eps or self.max_eps, runtime)
        else:
            labels, _ = ordering.cut_by_xi(
                runtime,
                min_samples=self.min_samples,
                min_cluster_size=self.min_cluster_size,
                xi=self.xi,
                predecessor_correction=self.predecessor_correction,
            )
        return Found(labels if repeated is None else optics.Weighted(repeated, len(points)).per_row(labels, -1))


@dataclass(frozen=True, kw_only=True)
class OPTICS(_Exact, _Optics):
    """OPTICS: clusters from the reachability ordering, by its steepness or at one radius."""

    algorithm = "optics"


@dataclass(frozen=True, kw_only=True)
class Hierarchical(Method):
    """Agglomerative clustering, cut at a count or at a height."""

    algorithm = "hierarchical"

    linkage: Literal["ward", "single", "complete", "average"] = setting("How far apart two clusters are.", "ward")
    n_clusters: int | None = setting("Cut into this many clusters.", None)
    distance_threshold: float | None = setting("Keep the merges below this height.", None, length=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_one_of("n_clusters", "distance_threshold")
        self._require_count("n_clusters", 1, optional=True)
        self._require("distance_threshold", (self.distance_threshold or 0) >= 0, "at least 0")
        self._require("metric", self.linkage != "ward" or self.metric in (None, "euclidean"), "euclidean for ward")

    @override
    def _takes_haversine(self) -> bool:
        return self.linkage != "ward"

    @override
    def labels(self, points: Points, weights: Floats | None, threads: Threads) -> Found:
        from denscan.engine.linkage import agglomerate

        if len(points) == 1 and self.n_clusters in (None, 1):
            return Found(np.zeros(1, np.intp))
        labels = agglomerate(
            points,
            n_clusters=self.n_clusters,
            distance_threshold=self.distance_threshold,
            linkage=self.linkage,
            metric=self.metric or "euclidean",
            sample_weight=weights,
            n_jobs=threads.n_jobs,
            verbose=threads.verbose,
        )
        return Found(labels)


@dataclass(frozen=True, kw_only=True)
class _Projected(_DensityMethod):
    """Neighbours from random projections in place of an exact search."""

    metric: Literal["cosine", "euclidean", "manhattan", "chi2", "jensenshannon"] | None = setting(  # type: ignore[assignment]
        "By default cosine; for latitude and longitude, metres.", None
    )
    n_projections: int | Literal["auto"] = setting(
        "Random directions; auto adds them until the recall is high.", "auto"
    )
    top_vectors: int | None = setting("The most extreme directions that a point follows.", None)
    top_points: int | None = setting("The most extreme points of a direction that its followers meet.", None)
    projection: Literal["auto", "gaussian", "hadamard"] = setting("The kind of random directions.", "auto")
    random_state: int = setting("The same seed gives the same result.", 0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.n_projections != "auto":
            self._require_count("n_projections", 1)
        self._require_count("top_vectors", 1, optional=True)
        self._require_count("top_points", 1, optional=True)
        self._require("random_state", 0 <= self.random_state < 2**32, "from 0 to 2³² − 1")

    @override
    def _takes_haversine(self) -> bool:
        return False

    @override
    def _source(self, points: Points, weights: Floats | None, runtime: Runtime) -> Source:
        from denscan.engine.ceos import ceos_source

        return ceos_source(
            points,
            weights,
            runtime,
            min_samples=self._neighbours,
            eps=self.eps if isinstance(self, _Dbscan) else math.inf,
            metric=self.metric or "cosine",
            n_projections=self.n_projections,
            top_vectors=self.top_vectors,
            top_points=self.top_points,
            projection=self.projection,
            random_state=self.random_state,
        )


@dataclass(frozen=True, kw_only=True)
class SHDBSCAN(_Projected, _Hdbscan):
    """Approximate HDBSCAN* by random projections, for many rows in high dimensions."""

    algorithm = "shdbscan"


@dataclass(frozen=True, kw_only=True)
class SDBSCAN(_Projected, _Dbscan):
    """Approximate DBSCAN by random projections, for many rows in high dimensions."""

    algorithm = "sdbscan"


@dataclass(frozen=True, kw_only=True)
class SOPTICS(_Projected, _Optics):
    """Approximate OPTICS by random projections, for many rows in high dimensions."""

    algorithm = "soptics"


METHODS = (HDBSCAN, DBSCAN, OPTICS, Hierarchical, SHDBSCAN, SDBSCAN, SOPTICS)
