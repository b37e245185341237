import numpy as np
from numpy.typing import NDArray

from denscan._core import Runtime, Source, Space
from denscan.engine.types import Floats, Indices, Points

class Queries: ...

class PointIndex:
    def __init__(self, space: Space, prunable: bool, runtime: Runtime, /) -> None: ...
    def queries(self, points: Points, runtime: Runtime, /) -> Queries: ...

def matrix_queries(matrix: Floats, /) -> Queries: ...
def first_copies(points: Points, runtime: Runtime, /) -> Indices: ...
def attach(
    queries: Queries,
    core: Floats,
    weights: Floats,
    min_samples: float,
    alpha: float,
    tolerance: float,
    runtime: Runtime,
    /,
) -> tuple[Indices, Floats]: ...
def lowest_labels(queries: Queries, labels: Indices, eps: float, runtime: Runtime, /) -> Indices: ...
def membership_vectors(
    queries: Queries,
    labels: Indices,
    parents: Indices,
    ends: Floats,
    selected: Indices,
    homes: Indices,
    levels: Floats,
    out: Floats,
    runtime: Runtime,
    /,
) -> None: ...
def distance_sums(queries: Queries, weights: Floats, runtime: Runtime, /) -> Floats: ...
def sparseness(source: Source, dim: int, runtime: Runtime, /) -> tuple[float, Floats, NDArray[np.uint8]]: ...
def lower_separations(
    queries: Queries, first: int, labels: Indices, core: Floats, least: Floats, runtime: Runtime, /
) -> None: ...
