import numpy as np
from numpy.typing import NDArray

from denscan._core import Runtime, Source
from denscan.engine.types import Edges, Floats, Indices, Labels

class Selection:
    def __init__(
        self,
        *,
        min_cluster_size: float,
        leaf: bool,
        allow_single_cluster: bool,
        epsilon: float,
        max_cluster_size: float,
        halo_trim_frac: float,
        whole_root: bool,
    ) -> None: ...

class MergeTree:
    def __init__(self, edges: Edges, core: Floats, runtime: Runtime, /) -> None: ...

def spanning_tree(
    source: Source, min_samples: float, alpha: float, weights: Floats | None, runtime: Runtime, /
) -> tuple[Indices, Floats, Edges, Floats | None]: ...
def extract(
    merges: MergeTree,
    rows: Indices,
    core: Floats,
    weights: Floats | None,
    input_rows: int,
    selection: Selection,
    runtime: Runtime,
    /,
) -> tuple[NDArray[np.void], Indices, Floats, Labels, Floats, Indices]: ...
def linkage_matrix(edges: Edges, runtime: Runtime, /) -> Floats: ...
