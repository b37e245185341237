"""DBSCAN on tiles of space, joined across their borders.

A tile comes with a halo of 2 eps, so it knows exactly which points within eps of its own are core points. It thus sees
every edge that touches a point of its own, and tiles that share a core point share its cluster.
"""

import itertools
import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef
from numpy.typing import NDArray

from denscan._core import MetricKind, Runtime
from denscan._core.tiles import pairs_within
from denscan.distributed.cuts import balanced_cuts, boxes, cuts_at, exchange
from denscan.distributed.graph import Graph
from denscan.engine import dbscan as engine
from denscan.engine.inputs import as_weights
from denscan.engine.metrics import native_metric
from denscan.engine.sources import open_source
from denscan.engine.sphere import unit_vectors
from denscan.engine.types import Floats, Labels

_LARGEST_TILE = 1_000_000
_SAMPLES_PER_TILE = 400
_NO_ROW = np.iinfo(np.int64).max


def dbscan(
    X: Any,
    eps: float = 0.5,
    min_samples: int = 5,
    *,
    metric: str = "euclidean",
    p: float | None = None,
    tile_size: int | None = None,
) -> Any:
    """Cluster points that no single machine can hold, with the result of `denscan.DBSCAN`.

    It runs on the current Dask client. `X` is read twice: now, for a sample from which space is cut into tiles of
    equal count, and again when the labels are computed.

    Parameters
    ----------
    X : dask.array.Array of shape (n_samples, n_features)
        Finite values in few dimensions: the halos grow with each one.
    eps : float, default=0.5
        The neighbourhood radius. It should be small beside the width of a tile.
    min_samples : int, default=5
        Points within the radius of a core point, counting itself.
    metric : {"euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski", "haversine"}, default="euclidean"
        Haversine takes latitude and longitude, and `eps`, in radians.
    p : float, optional
        The exponent of "minkowski".
    tile_size : int, optional
        The points of a tile, without its halo. By default those of a mean chunk of `X`, and at most a million.

    Returns
    -------
    dask.array.Array of shape (n_samples,)
        The labels, with -1 for noise, in the order and the chunks of the rows of `X`.

    Examples
    --------
    >>> labels = dbscan(da.from_zarr("points.zarr"), eps=0.02, min_samples=10)
    >>> labels.to_zarr("labels.zarr")
    """
    X = da.asarray(X)
    if X.ndim != 2 or X.dtype.kind not in "biuf":
        raise ValueError(f"X must be a 2-D array of real numbers, got the shape {X.shape} and the type {X.dtype}")
    if math.isnan(X.size):
        X = X.copy().compute_chunk_sizes()
    if not X.size:
        raise ValueError(f"X needs at least one row and one column, got the shape {X.shape}")
    X = X.rechunk({1: -1})
    problem = Problem(eps, min_samples, metric, p, X.shape[1], skips_nonfinite=False)
    return label_array(X, problem, tile_size)


@dataclass(frozen=True)
class Problem:
    """A row that travels between workers holds the place to cut by, the point if that differs, a weight and a row."""

    eps: float
    min_samples: int
    metric: str
    p: float | None
    dim: int
    skips_nonfinite: bool

    def __post_init__(self) -> None:
        if not isinstance(self.eps, Real) or not 0 < self.eps < math.inf:
            raise ValueError(f"eps must be a positive, finite number for a tiled run, got {self.eps!r}")
        if not isinstance(self.min_samples, Integral) or self.min_samples < 1:
            raise ValueError(f"min_samples must be an integer of at least 1, got {self.min_samples!r}")
        if self.kind in (None, MetricKind.cosine):
            raise ValueError(f"metric must be a Minkowski distance or haversine for a tiled run, got {self.metric!r}")
        if self.kind == MetricKind.haversine and self.dim != 2:
            raise ValueError(f"the haversine metric needs latitude and longitude, got {self.dim} columns")

    @property
    def kind(self) -> MetricKind | None:
        native = native_metric(self.metric, {"p": self.p})
        return native and native[0]

    @property
    def axes(self) -> int:
        return 3 if self.kind == MetricKind.haversine else self.dim

    @property
    def reach(self) -> float:
        """Neighbours differ by no more than this along any axis, rounding included. A chord is under its arc."""
        radius = math.sqrt(self.eps) if self.kind == MetricKind.sqeuclidean else float(self.eps)
        return radius * (1 + 1e-9) + 1e-14 * (self.kind == MetricKind.haversine)

    def places(self, points: Floats) -> Floats:
        return unit_vectors(points) if self.kind == MetricKind.haversine else points


def label_array(X: Any, problem: Problem, tile_size: int | None = None, client: Any = None) -> Any:
    """Take a Dask array that is chunked by rows alone, and return that of its labels."""
    if tile_size is not None and (not isinstance(tile_size, Integral) or tile_size < 1):
        raise ValueError(f"tile_size must be an integer of at least 1, got {tile_size!r}")
    lengths = X.chunks[0]
    starts = list(itertools.accumulate(lengths, initial=0))[:-1]
    n = max(X.shape[0], 1)
    tiles = math.ceil(n / tile_size) if tile_size else max(len(lengths), math.ceil(n / _LARGEST_TILE))
    rate = _SAMPLES_PER_TILE * tiles / n
    blocks = zip(X.to_delayed().ravel(), starts, strict=True)
    samples = [dask.delayed(_sample, pure=False)(block, start, rate, problem) for block, start in blocks]
    sample = np.concatenate(dask.compute(*samples, scheduler=client))
    distinct, repeats = np.unique(sample, axis=0, return_counts=True)
    # No cut divides a heap of equal points. Each block then sends one of them, with their count as its weight.
    has_heaps = bool(repeats.max(initial=0) > _SAMPLES_PER_TILE / 10)
    cuts = balanced_cuts(distinct if has_heaps else sample, tiles, 4 * problem.reach)

    graph = Graph()
    packed = [
        graph.unpack(2, _pack, TaskRef((X.name, k, 0)), start, has_heaps, problem) for k, start in enumerate(starts)
    ]
    bounds = boxes(cuts, np.full(problem.axes, -np.inf), np.full(problem.axes, np.inf))
    tile_rows = exchange(graph, [rows for rows, _ in packed], cuts, 2 * problem.reach)
    solved = [graph.unpack(2, _solve, rows, *box, problem) for rows, box in zip(tile_rows, bounds, strict=True)]
    numbers = graph.unpack(len(solved), _join, [border for _, border in solved])
    claims = [graph.call(_renumber, local, number) for (local, _), number in zip(solved, numbers, strict=True)]
    name = f"dbscan-{graph.token}"
    for k, block_claims in enumerate(exchange(graph, claims, cuts_at(0, starts[1:]))):
        graph.tasks[name, k] = Task((name, k), _place, block_claims, starts[k], lengths[k], packed[k][1])
    return da.Array(HighLevelGraph.from_collections(name, graph.tasks, [X]), name, (lengths,), np.intp)


def _finite_rows(block: Any, start: int, problem: Problem) -> tuple[Floats, Labels]:
    points = np.asarray(block, np.float64)
    if np.isfinite(points).all():
        return points, np.arange(len(points))
    finite = np.isfinite(points).all(axis=1)
    if not problem.skips_nonfinite:
        raise ValueError(f"X contains NaN or infinity in row {start + finite.argmin():,}")
    return points[finite], np.flatnonzero(finite)


def _sample(block: Any, start: int, rate: float, problem: Problem) -> Floats:
    points, _ = _finite_rows(block, start, problem)
    count = min(len(points), math.ceil(rate * len(points)))
    return problem.places(points[np.random.default_rng(start).choice(len(points), count, replace=False)])


def _pack(block: Any, start: int, collapse: bool, problem: Problem) -> tuple[Floats, Labels | None]:
    """Return the rows that travel, and if equal points travel as one, the row that stands in for each of the block."""
    points, rows = _finite_rows(block, start, problem)
    weights, stand_ins = np.ones(len(points)), None
    if collapse and len(points):
        order = np.lexsort(points.T)
        is_first = np.concatenate([[True], (points[order[1:]] != points[order[:-1]]).any(axis=1)])
        group = np.cumsum(is_first) - 1
        stand_ins = np.arange(len(block))
        stand_ins[rows[order]] = rows[order[is_first]][group]
        points, rows, weights = points[order[is_first]], rows[order[is_first]], np.bincount(group).astype(np.float64)
    places = [] if problem.axes == problem.dim else [problem.places(points)]
    return np.column_stack([*places, points, weights, start + rows]), stand_ins


class _Border(NamedTuple):
    first_rows: Labels
    """For each of a tile's clusters, the lowest row among the tile's own core points."""
    shared: Labels
    """The row and the cluster of each core point within reach of the tile's edge."""


def _solve(tile: Floats, low: Floats, high: Floats, problem: Problem) -> tuple[Labels, _Border]:
    """Return a row and a cluster for each of the tile's own core points, and for each cluster beside a border point."""
    if not len(tile):
        return np.empty((0, 2), np.int64), _Border(np.empty(0, np.int64), np.empty((0, 2), np.int64))
    points = np.ascontiguousarray(tile[:, -2 - problem.dim : -2])
    weights, rows = np.ascontiguousarray(tile[:, -2]), tile[:, -1].astype(np.int64)
    runtime = Runtime(1, None)
    source = open_source(points, runtime, metric=problem.metric, metric_params={"p": problem.p})
    counts = as_weights(weights, len(tile))
    labels, core_rows, _ = engine.dbscan(
        source, runtime, eps=problem.eps, min_samples=problem.min_samples, weights=counts
    )
    is_core = np.bincount(core_rows, minlength=len(tile)) > 0

    def within(margin: float) -> NDArray[np.bool]:
        inside = np.ones(len(tile), bool)
        for values, least, most in zip(tile.T, low - margin, high + margin, strict=False):
            inside &= (values >= least) & (values <= most if margin > 0 else values < most)
        return inside

    is_own = within(0)
    own_core = np.flatnonzero(is_own & is_core)
    first_rows = np.full(labels.max() + 1, _NO_ROW)
    np.minimum.at(first_rows, labels[own_core], rows[own_core])
    shared = np.flatnonzero(is_core & within(problem.reach) & ~within(-2 * problem.reach))

    # A border point joins the lowest-numbered cluster beside it, and the numbers are not known yet.
    centres, neighbours = pairs_within(source, problem.eps, is_own & ~is_core & (labels >= 0), runtime).T
    claimed = np.concatenate([own_core, centres[is_core[neighbours]]])
    claimants = np.concatenate([own_core, neighbours[is_core[neighbours]]])
    border = _Border(first_rows, np.column_stack([rows[shared], labels[shared]]))
    return np.column_stack([rows[claimed], labels[claimants]]), border


def _join(borders: list[_Border]) -> list[Labels]:
    """Return the final number of each tile's clusters: they count in the order of their lowest core rows."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    offsets = np.cumsum([0, *(len(border.first_rows) for border in borders)])
    shared = np.concatenate(
        [np.add(border.shared, (0, offset)) for border, offset in zip(borders, offsets, strict=False)]
    )
    rows, nodes = shared[np.argsort(shared[:, 0])].T
    same = rows[1:] == rows[:-1]
    links = coo_array((np.ones(same.sum(), bool), (nodes[:-1][same], nodes[1:][same])), shape=(offsets[-1],) * 2)
    count, cluster = connected_components(links, directed=False)
    first_rows = np.full(count, _NO_ROW)
    np.minimum.at(first_rows, cluster, np.concatenate([border.first_rows for border in borders]))
    # Clusters seen only in an outer halo have no row, come last, and label no point.
    number = np.empty(count, np.int64)
    number[np.argsort(first_rows)] = np.arange(count)
    return np.split(number[cluster], offsets[1:-1])


def _renumber(claims: Labels, numbers: Labels) -> Labels:
    return np.column_stack([claims[:, 0], numbers[claims[:, 1]]])


def _place(claims: Labels, start: int, length: int, stand_ins: Labels | None) -> Labels:
    labels = np.full(length, _NO_ROW)
    np.minimum.at(labels, claims[:, 0] - start, claims[:, 1])
    labels[labels == _NO_ROW] = -1
    return labels if stand_ins is None else labels[stand_ins]
