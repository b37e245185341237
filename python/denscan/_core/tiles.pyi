import numpy as np
from numpy.typing import NDArray

from denscan._core import Runtime, Source

def pairs_within(
    source: Source, radius: float, centres: NDArray[np.bool], runtime: Runtime, /
) -> NDArray[np.int32]: ...
