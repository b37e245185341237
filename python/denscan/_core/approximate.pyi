import enum
from typing import overload

import numpy as np
from numpy.typing import NDArray

from denscan._core import Runtime, Source, Space
from denscan.engine.types import Floats, Indices, Points

class Projection(enum.Enum):
    auto = 0
    gaussian = 1
    hadamard = 2

class Divergence(enum.Enum):
    chi2 = 0
    jensenshannon = 1

class Input:
    @overload
    def __init__(self, space: Space, /) -> None: ...
    @overload
    def __init__(self, points: Points, divergence: Divergence, /) -> None: ...

class ApproximateSource(Source):
    @property
    def recall(self) -> float: ...
    def sorted_rows(self, runtime: Runtime, /) -> tuple[Floats, Indices, NDArray[np.int64]]: ...

def ceos_source(
    rows: Input,
    min_samples: float,
    weights: Floats | None,
    radius: float,
    directions: int | None,
    top_vectors: int | None,
    top_points: int | None,
    projection: Projection,
    seed: int,
    runtime: Runtime,
    /,
) -> ApproximateSource: ...
def hnsw_source(
    space: Space,
    min_samples: float,
    weights: Floats | None,
    neighbours: int,
    links: int,
    beam: int,
    seed: int,
    runtime: Runtime,
    /,
) -> ApproximateSource: ...
def knn_graph_source(
    exact: Source, min_samples: float, weights: Floats | None, neighbours: int, runtime: Runtime, /
) -> ApproximateSource: ...
