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

class Formula(enum.Enum):
    braycurtis = 0
    canberra = 1
    hamming = 2
    mahalanobis = 3
    seuclidean = 4
    dice = 5
    jaccard = 6
    rogerstanimoto = 7
    russellrao = 8
    sokalsneath = 9
    yule = 10

class FormulaRows:
    def __init__(self, points: Points, formula: Formula, parameters: Floats, runtime: Runtime, /) -> None: ...
    def distances_from(self, points: Points, runtime: Runtime, /) -> Floats: ...

def from_formula(rows: FormulaRows, triangular: bool, runtime: Runtime, /) -> Source: ...
def from_space(space: Space, algorithm: Algorithm, runtime: Runtime, /) -> Source: ...
def from_matrix(matrix: Points, symmetric: bool, /) -> Source: ...
def from_rows(rows: Callable[[int, int], Floats], size: int, /) -> Source: ...
def from_sparse(
    start: NDArray[np.int64], column: Indices, value: Floats, columns: int, kind: MetricKind, /
) -> Source: ...
def from_graph(
    start: NDArray[np.int64], neighbour: Indices, distance: Floats, symmetric: bool, longest: float, /
) -> Source: ...
