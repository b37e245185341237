import numpy as np
from numpy.typing import NDArray

from denscan._core import Runtime
from denscan._core.linkage import Linkage
from denscan.engine.types import Records

type _Floats = NDArray[np.float64]
type _Integers = NDArray[np.int64]

class Method: ...

def hdbscan_method(
    min_samples: int, min_size: int, leaf: bool, allow_single_cluster: bool, halo_trim_frac: float, /
) -> Method: ...
def dbscan_method(eps: float, min_samples: int, /) -> Method: ...
def optics_method(min_samples: int, max_eps: float, xi: float, eps: float | None, min_size: int, /) -> Method: ...
def linkage_method(linkage: Linkage, n_clusters: int, height: float, min_size: int, /) -> Method: ...
def cluster_groups(
    positions: _Floats, groups: _Integers | None, method: Method, runtime: Runtime, /
) -> tuple[_Integers, int, _Integers, _Floats, _Floats]: ...
def measure_clusters(
    positions: _Floats,
    groups: _Integers | None,
    ids: _Integers,
    frames: _Integers,
    photons: _Floats | None,
    runtime: Runtime,
    /,
) -> Records: ...
