"""SciPy's metrics that are not norms, as the core computes them."""

from typing import Any, NamedTuple

import numpy as np

from denscan import _core
from denscan._core.sources import Formula, FormulaRows
from denscan.engine.inputs import as_points
from denscan.engine.types import Floats

_PARAMETERS = {Formula.seuclidean: "V", Formula.mahalanobis: "VI"}
_NOT_TRIANGULAR = {Formula.braycurtis, Formula.dice, Formula.yule}


class Packed(NamedTuple):
    rows: FormulaRows
    triangular: bool
    """Whether the computed distances obey the triangle inequality as closely as the core's pivots need."""


def pack(X: Any, name: object, params: dict[str, Any], runtime: _core.Runtime) -> Packed | None:
    """Return dense points ready to be measured, or None if the core lacks this metric or one of these parameters."""
    if not isinstance(name, str) or name not in Formula.__members__:
        return None
    formula = Formula[name]
    key = _PARAMETERS.get(formula)
    if params.keys() - {key}:
        return None
    points = as_points(X)
    values: Floats = np.ascontiguousarray(params[key] if key else [], np.float64)
    rows = FormulaRows(points, formula, values, runtime)
    if not np.isfinite(values).all():
        raise ValueError(f"metric={name!r} needs a finite {key}")
    if formula is Formula.seuclidean and values.min() <= 0:
        raise ValueError(
            f"metric='seuclidean' needs positive variances, but column {values.argmin()} has {values.min()}"
        )
    if formula is Formula.mahalanobis:
        return Packed(rows, _well_conditioned(values.reshape(points.shape[1], -1)))
    return Packed(rows, formula not in _NOT_TRIANGULAR)


def _well_conditioned(matrix: Floats) -> bool:
    """Say whether rounding changes every value of the matrix's quadratic form by less than a relative 2⁻²³."""
    if not matrix.diagonal().min() > 0:
        return False
    roots = np.sqrt(matrix.diagonal())
    scaled: Floats = matrix / np.outer(roots, roots)
    lowest = float(np.linalg.eigvalsh(scaled + scaled.T)[0]) / 2
    return lowest > 2.0**-26 * len(matrix) * float(np.linalg.norm(scaled))
