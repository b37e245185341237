"""The dendrogram of a hierarchy."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.cluster import hierarchy

from denscan._extras import require
from denscan.engine.types import Floats
from denscan.plot._style import axes, label_colours

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def dendrogram(tree: Any, *, max_leaves: int = 60, ax: Axes | None = None) -> Axes:
    """Draw a hierarchy, or only its top if it is large.

    Parameters
    ----------
    tree : ndarray of shape (n_samples - 1, 4), or a fitted AgglomerativeClustering or HDBSCAN
        A linkage matrix, or a model that has one. The clusters of an AgglomerativeClustering get their colours.
    max_leaves : int, default=60
        Draw only the last merges, down to this many leaves (at most 500). A leaf that stands for several rows shows
        their count in brackets.
    ax : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    # SciPy draws by recursion.
    if not 2 <= max_leaves <= 500:
        raise ValueError(f"max_leaves must be from 2 to 500, got {max_leaves}")
    Z = _linkage_matrix(tree)
    finite = np.isfinite(Z[:, 2])
    Z[~finite, 2] = 1.1 * Z[finite, 2].max(initial=0) or 1
    ax, n, to_hex = axes(ax), len(Z) + 1, require("matplotlib.colors", extra="plot").to_hex
    n_clusters = getattr(tree, "n_clusters_", n)
    palette = label_colours(np.arange(n_clusters if n_clusters < n else 0))

    def colour(node: int) -> str:
        if node >= 2 * n - n_clusters:
            return "#555555"
        while node >= n:
            node = int(Z[node - n, 0])
        return str(to_hex(palette[tree.labels_[node]]))

    # With no height at all SciPy would set an empty range.
    draw = Z if Z[:, 2].any() else Z + np.array([0, 0, 1e-12, 0])
    hierarchy.dendrogram(draw, max_leaves, "lastp", link_color_func=colour, leaf_rotation=90, leaf_font_size=7, ax=ax)
    if (threshold := getattr(tree, "distance_threshold", None)) is not None:
        ax.axhline(threshold, color="black", linestyle="--", linewidth=0.8)
    ax.set(xlabel="row, or (number of rows)" if n > max_leaves else "row", ylabel="distance")
    return ax


def _linkage_matrix(tree: Any) -> Floats:
    """Return a copy of the matrix."""
    if hasattr(tree, "fit"):
        from sklearn.utils.validation import check_is_fitted

        check_is_fitted(tree)
        name = next((name for name in ("linkage_matrix_", "single_linkage_tree_") if hasattr(tree, name)), None)
        if name is None:
            raise ValueError(f"this {type(tree).__name__} has no linkage matrix to draw")
        tree = getattr(tree, name)
    Z = np.array(tree, dtype=np.float64)
    if Z.ndim != 2 or Z.shape[1] != 4 or len(Z) == 0:
        raise ValueError(f"expected a linkage matrix of shape (n_samples - 1, 4), got shape {Z.shape}")
    return Z
