"""DBSCAN on a source."""

from typing import Literal, NamedTuple

from denscan import _core
from denscan._core import dbscan as core
from denscan.engine.eps import choose_eps
from denscan.engine.types import Floats, Labels


class Dbscan(NamedTuple):
    labels: Labels
    core_rows: Labels
    eps: float


def dbscan(
    source: _core.Source,
    runtime: _core.Runtime,
    *,
    eps: float | Literal["auto"],
    min_samples: int,
    weights: Floats | None = None,
) -> Dbscan:
    """Return scikit-learn's labels and core rows, and the eps that was used. `weights` come from `as_weights`."""
    radius = choose_eps(source, min_samples, weights, runtime) if eps == "auto" else float(eps)
    return Dbscan(*core.dbscan(source, radius, min_samples, weights, runtime), radius)
