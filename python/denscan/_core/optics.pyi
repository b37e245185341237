import enum

from denscan._core import Runtime, Source
from denscan.engine.types import Floats, Indices, Labels, Points

class NeighbourMode(enum.Enum):
    auto = 0
    skeleton = 1
    precompute = 2
    on_demand = 3

class CoreDistanceMode(enum.Enum):
    auto = 0
    scan = 1
    knn = 2

class Options:
    def __init__(
        self,
        min_samples: float,
        max_eps: float,
        neighbours: NeighbourMode,
        core_distances: CoreDistanceMode,
        max_precompute_bytes: int,
        /,
    ) -> None: ...

def first_copies(points: Points, runtime: Runtime, /) -> Indices: ...
def crowded_copies(points: Points, runtime: Runtime, /) -> Indices: ...
def order(
    source: Source, options: Options, weights: Floats | None, copies: Indices | None, runtime: Runtime, /
) -> tuple[Labels, Floats, Floats, Labels]: ...
def cut_at_eps(ordering: Labels, reachability: Floats, core: Floats, eps: float, runtime: Runtime, /) -> Labels: ...
def cut_by_xi(
    ordering: Labels,
    reachability: Floats,
    predecessor: Labels,
    xi: float,
    min_samples: int,
    min_cluster_size: int,
    predecessor_correction: bool,
    runtime: Runtime,
    /,
) -> tuple[Labels, Labels]: ...
