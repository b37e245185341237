"""What the pictures share."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from denscan._extras import require
from denscan.engine.types import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

NOISE_COLOUR = (0.75, 0.75, 0.75)


def axes(ax: Axes | None) -> Axes:
    """Return `ax`, or the axes of a new figure."""
    if ax is None:
        _, ax = require("matplotlib.pyplot", extra="plot").subplots(layout="constrained")
    return ax


def label_colours(labels: ArrayLike) -> Floats:
    """Return an RGB row per label: grey for negative labels, and hues far apart for consecutive ones."""
    labels = np.asarray(labels)
    index = np.arange(labels.max(initial=0) + 1)
    hsv = np.column_stack([(0.58 + 0.381966 * index) % 1, 0.9 - 0.25 * (index % 2), 0.9 - 0.15 * (index % 3)])
    palette: Floats = np.vstack([require("matplotlib.colors", extra="plot").hsv_to_rgb(hsv), NOISE_COLOUR])
    return palette[np.maximum(labels, -1)]
