"""Array types."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Indices = NDArray[np.int32]
type Labels = NDArray[np.intp]
type Points = NDArray[np.floating]
"""Rows of float32 or float64 in C order."""
type Records = Any
"""A structured array. Typed as NDArray[np.void], an expression on one of its fields takes mypy minutes."""
type Edges = Records
"""Records with the fields a, b and weight."""
