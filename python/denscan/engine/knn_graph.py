"""Sources over a k-nearest-neighbour graph, from an exact search or from HNSW."""

from denscan import _core
from denscan._core import approximate, sources
from denscan.engine.seeds import RandomState, as_seed
from denscan.engine.types import Floats, Points

_HNSW_SHAPES = {"hnsw": (16, 200), "fast_hnsw": (8, 48)}
"""hnswlib's M and ef_construction."""


def knn_graph_source(
    points: Points,
    kind: _core.MetricKind,
    p: float,
    *,
    algorithm: str,
    k: int | None,
    min_samples: int,
    sample_weight: Floats | None,
    random_state: RandomState,
    runtime: _core.Runtime,
) -> _core.Source:
    """Return a connected graph of each point's `k` nearest neighbours, or of those that `min_samples` takes if more.

    `algorithm` is "hnsw", "fast_hnsw" or an exact one. `sample_weight` is what `as_weights` returns.
    """
    space = _core.Space(points, kind, p, runtime)
    neighbours = min(k or 0, len(points))
    if shape := _HNSW_SHAPES.get(algorithm):
        seed = as_seed(random_state)
        return approximate.hnsw_source(space, min_samples, sample_weight, neighbours, *shape, seed, runtime)
    exact = sources.from_space(space, sources.Algorithm["kd_tree" if algorithm == "ball_tree" else algorithm], runtime)
    return approximate.knn_graph_source(exact, min_samples, sample_weight, neighbours, runtime)
