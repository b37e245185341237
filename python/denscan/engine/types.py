"""Array types."""

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Indices = NDArray[np.int32]
type Labels = NDArray[np.intp]
type Points = NDArray[np.floating]
"""Rows of float32 or float64 in C order."""
type Edges = NDArray[np.void]
"""Records with the fields a, b and weight."""
