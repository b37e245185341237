import enum
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

version: str
max_points: int

class SimdLevel(enum.IntEnum):
    baseline = 0
    avx2 = 1
    avx512 = 2

def simd_level() -> SimdLevel: ...
def limit_simd(level: SimdLevel, /) -> None: ...

class MetricKind(enum.Enum):
    euclidean = 0
    sqeuclidean = 1
    manhattan = 2
    chebyshev = 3
    minkowski = 4
    cosine = 5
    haversine = 6

class Runtime:
    def __init__(self, threads: int, progress: Callable[[str, float], None] | None, /) -> None: ...
    @property
    def threads(self) -> int: ...

class Space:
    def __init__(self, points: NDArray[np.floating], kind: MetricKind, p: float, runtime: Runtime, /) -> None: ...

class Source:
    @property
    def name(self) -> str: ...
    def __len__(self) -> int: ...
