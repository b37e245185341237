import enum
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from denscan._core import MetricKind, Runtime, Source, Space
from denscan.engine.types import Floats, Indices, Points

class Algorithm(enum.Enum):
    auto = 0
    kd_tree = 1
    brute = 2
    dense = 3

def from_space(space: Space, algorithm: Algorithm, runtime: Runtime, /) -> Source: ...
def from_matrix(matrix: Points, symmetric: bool, /) -> Source: ...
def from_rows(rows: Callable[[int, int], Floats], size: int, /) -> Source: ...
def from_sparse(
    start: NDArray[np.int64], column: Indices, value: Floats, columns: int, kind: MetricKind, /
) -> Source: ...
def from_graph(
    start: NDArray[np.int64], neighbour: Indices, distance: Floats, symmetric: bool, longest: float, /
) -> Source: ...
