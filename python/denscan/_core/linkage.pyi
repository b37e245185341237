import enum
from collections.abc import Callable

from denscan._core import Runtime, Source, Space
from denscan.engine.types import Edges, Floats, Indices, Labels

class Linkage(enum.Enum):
    single = 0
    complete = 1
    average = 2
    ward = 3

class Search(enum.Enum):
    auto = 0
    centroids = 1
    scan = 2
    rows = 3

def from_space(
    space: Space,
    linkage: Linkage,
    weights: Floats | None,
    runtime: Runtime,
    /,
    *,
    limit: float = ...,
    search: Search = ...,
    row_budget: int = ...,
) -> Edges: ...
def from_source(source: Source, runtime: Runtime, /) -> Edges: ...
def from_rows(
    rows: Callable[[Indices], Floats], n: int, linkage: Linkage, weights: Floats | None, runtime: Runtime, /
) -> Edges: ...
def cut(matrix: Floats, n_clusters: int, runtime: Runtime, /) -> Labels: ...
