"""The condensed tree of HDBSCAN*."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from denscan._extras import require
from denscan.engine.model import finite_ends, row_weights
from denscan.engine.types import Floats, Labels
from denscan.plot._style import NOISE_COLOUR, axes, label_colours

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from denscan.estimators.hdbscan import HDBSCAN


def condensed_tree(model: HDBSCAN, *, ax: Axes | None = None) -> Axes:
    """Draw each cluster of the hierarchy as an icicle, as wide as the points that it still holds.

    The selected clusters are outlined and have the colours of `denscan.plot.clusters`. What lies below them is paler,
    and the rest is grey. Up to 40 of them show their label.

    Parameters
    ----------
    model : HDBSCAN or SHDBSCAN
        A fitted model.
    ax : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    if not hasattr(type(model), "condensed_tree_"):
        raise ValueError(f"expected a fitted HDBSCAN or SHDBSCAN, got {type(model).__name__}")
    tree, clusters = model._tree, model._clusters
    nodes, selected = clusters.nodes, clusters.selected
    birth, ends = nodes["birth"], finite_ends(clusters)
    # Duplicates never part, so their icicles run past all others.
    ends[np.isinf(nodes["death"])] = 1.1 * ends.max()
    centres, labels = _layout(nodes, selected)

    steps = int(np.clip(200_000 // len(nodes), 4, 200))
    home = clusters.home[tree.rows]
    life = (np.minimum(clusters.lambdas[tree.rows], ends[home]) - birth[home]) / np.maximum(ends - birth, 1e-300)[home]
    cells = home * (steps + 1) + (life * steps).astype(np.intp)
    shed = np.bincount(cells, row_weights(tree)[tree.rows], len(nodes) * (steps + 1)).reshape(len(nodes), -1)
    half = (nodes["size"][:, None] - shed.cumsum(axis=1) + shed) / 2
    x = centres[:, None] + np.hstack([-half, half[:, ::-1]])
    y = np.linspace(birth, ends, steps + 1, axis=1)

    colours, outlines = label_colours(labels), np.zeros(len(nodes))
    outlines[selected] = 0.8 if len(selected) <= 200 else 0.1
    below = (labels >= 0) & (outlines == 0)
    colours[below] = (1 + colours[below]) / 2
    ax, collections = axes(ax), require("matplotlib.collections", extra="plot")
    forks = np.stack([centres[1:], birth[1:], centres[nodes["parent"][1:]], birth[1:]], axis=1).reshape(-1, 2, 2)
    ax.add_collection(collections.LineCollection(forks, colors=[NOISE_COLOUR], linewidths=0.6))
    icicles = np.stack([x, np.hstack([y, y[:, ::-1]])], axis=2)
    ax.add_collection(collections.PolyCollection(icicles, facecolors=colours, edgecolors="black", linewidths=outlines))
    for label, node in enumerate(selected if len(selected) <= 40 else ()):
        ax.annotate(
            str(label), (centres[node], birth[node]), (0, -2), textcoords="offset points", ha="center", va="top", size=8
        )
    ax.autoscale_view()
    ax.set(xticks=[], xlabel="points", ylabel="λ = 1 / distance", ylim=(1.02 * ends.max() or 1, 0))
    return ax


def _layout(nodes: NDArray[np.void], selected: Any) -> tuple[Floats, Labels]:
    """Return each node's centre and label. Children share their parent's width, with equal gaps around them."""
    parents, sizes = nodes["parent"].tolist(), nodes["size"].tolist()
    spare = nodes["size"] - np.bincount(parents[1:], sizes[1:], len(nodes))
    gaps = (spare / (np.bincount(parents[1:], minlength=len(nodes)) + 1)).tolist()
    labels = [-1] * len(nodes)
    for label, node in enumerate(selected):
        labels[node] = label
    left, used = [0.0] * len(nodes), [0.0] * len(nodes)
    for node, parent in enumerate(parents[1:], 1):
        left[node] = left[parent] + used[parent] + gaps[parent]
        used[parent] += gaps[parent] + sizes[node]
        labels[node] = max(labels[node], labels[parent])
    return np.array(left) + nodes["size"] / 2, np.array(labels)
