"""The neighbour search of DBSCAN and OPTICS, whose parameters are alike."""

import warnings
from typing import Any

from denscan import _core
from denscan.engine.sources import open_source
from denscan.engine.types import Floats
from denscan.estimators.base import Clusterer


class RadiusClusterer(Clusterer):
    metric_params: dict[str, Any] | None
    algorithm: str
    p: float | None

    @property
    def _metric_params(self) -> dict[str, Any]:
        """The metric's arguments, with `p` for Minkowski's unless they have their own."""
        return ({"p": 2 if self.p is None else self.p} if self.metric in ("minkowski", "p") else {}) | (
            self.metric_params or {}
        )

    def _open_source(self, X: Any, weights: Floats | None, runtime: _core.Runtime) -> _core.Source:
        if self.p is not None and "p" in (self.metric_params or {}):
            message = "Parameter p is found in metric_params. The corresponding parameter from __init__ is ignored."
            warnings.warn(message, SyntaxWarning, stacklevel=3)
        return open_source(X, runtime, metric=self.metric, metric_params=self._metric_params, algorithm=self.algorithm)
