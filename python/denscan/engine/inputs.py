"""Points and weights, checked and in the form that the core takes."""

import math
import sys
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from denscan import _core
from denscan.engine.types import Floats, Points


def is_sparse(X: object) -> bool:
    """Tell a SciPy sparse matrix without importing SciPy."""
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(X))


def as_points(X: ArrayLike) -> Points:
    """Return `X` as rows of float32 or float64 in C order, copying only if it is something else."""
    array: Any = np.asarray(X)
    if array.ndim != 2 or 0 in array.shape:
        raise ValueError(f"expected a 2-D array with at least one row and one column, got shape {array.shape}")
    if len(array) > _core.max_points:
        raise ValueError(f"more than {_core.max_points:,} rows are not supported, got {len(array):,}")
    if array.dtype.kind not in "biufO":
        raise ValueError(f"expected real numbers, got an array of type {array.dtype}")
    single = array.dtype.kind == "f" and array.dtype.itemsize <= 4
    points: Points = np.require(array, np.float32 if single else np.float64, ["C_CONTIGUOUS", "ALIGNED"])
    return points


def as_weights(sample_weight: ArrayLike | None, n_rows: int, *, allow_negative: bool = False) -> Floats | None:
    """Return one weight per row, or None if all are 1.

    Fractions are rounded up to multiples of a tiny power of two (2⁻⁵² of the total). Their sums are then exact,
    so no result depends on the order of the rows, and ten weights of 0.1 reach 1.
    """
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight must have shape ({n_rows},), got {weights.shape}")
    magnitudes = np.abs(weights)
    if not magnitudes.max() < 1e200:
        raise ValueError("sample_weight contains NaN, infinity or a value above 1e200")
    if not allow_negative and weights.min() < 0:
        raise ValueError("Negative values in data passed to sample_weight")
    if not weights.any():
        raise ValueError("sample_weight must contain at least one non-zero weight")
    if (weights == 1).all():
        return None
    step = math.ldexp(1, max(math.frexp(magnitudes.sum())[1] - 52, -900))
    rounded: Floats = np.ceil(weights / step) * step
    return rounded
