"""The sorted k-distance curve."""

from typing import TYPE_CHECKING, Any

import numpy as np

from denscan.engine import eps as engine
from denscan.plot._style import axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def k_distances(X: Any, min_samples: int = 5, *, ax: Axes | None = None, **options: Any) -> Axes:
    """Draw the sorted distances to the `min_samples`-th neighbour, and the suggested eps.

    Points below a value of eps are DBSCAN's core points. `options` go to `denscan.k_distances`.
    """
    distances = engine.k_distances(X, min_samples, **options)
    eps = engine.suggest_eps(X, min_samples, **options)
    ax = axes(ax)
    shown = np.unique(np.linspace(0, len(distances) - 1, 4000).astype(np.intp))
    ax.plot(shown, distances[shown])
    ax.axhline(eps, color="black", linestyle="--", linewidth=1, label=f"suggested eps = {eps:.3g}")
    ax.set(xlabel="points, sorted", ylabel=f"radius that holds {min_samples} points", yscale="log")
    ax.legend(loc="upper left")
    return ax
