from denscan._core import Runtime, Source
from denscan.engine.types import Floats, Labels

def dbscan(
    source: Source, eps: float, min_samples: float, weights: Floats | None, runtime: Runtime, /
) -> tuple[Labels, Labels]: ...
def core_distances(source: Source, min_samples: float, weights: Floats | None, runtime: Runtime, /) -> Floats: ...
