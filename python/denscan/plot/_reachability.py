"""The reachability plot of OPTICS."""

from typing import TYPE_CHECKING, Any

import numpy as np

from denscan.plot._style import axes, label_colours

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_BARS = 2000


def reachability(model: Any, *, ax: Axes | None = None, start: int = 0, stop: int | None = None) -> Axes:
    """Draw a fitted OPTICS model's reachabilities in order, coloured by cluster; noise is grey.

    Clusters are the valleys. Beyond 2,000 points a bar stands for a run of them: it is as high as their median, in the
    colour of that point, with their peak behind it. `start` and `stop` choose a part of the ordering to look closer at.
    """
    positions = range(len(model.ordering_))[start:stop]
    if not positions:
        raise ValueError(f"start={start} and stop={stop} leave none of the {len(model.ordering_)} points")
    rows = model.ordering_[start:stop]
    heights = model.reachability_[rows]
    top = 1.05 * heights.max(where=np.isfinite(heights), initial=0) or 1.0
    run = -(-len(rows) // _MOST_BARS)
    runs = np.pad(np.arange(len(rows)), (0, -len(rows) % run), mode="edge").reshape(-1, run)
    middle = runs[np.arange(len(runs)), np.argpartition(heights[runs], run // 2, axis=1)[:, run // 2]]
    edges = positions.start + np.append(runs[:, 0], len(rows)) - 0.5

    ax = axes(ax)
    if run > 1:
        ax.stairs(np.minimum(heights[runs].max(axis=1), top), edges, fill=True, color="0.9")
    bars = ax.stairs(np.minimum(heights[middle], top), edges, fill=True, facecolor="none")
    colours = label_colours(model.labels_[rows[middle]])[np.newaxis]
    image = ax.imshow(colours, extent=(edges[0], edges[0] + runs.size, 0, top), aspect="auto", interpolation="nearest")
    image.set(clip_path=bars, zorder=bars.get_zorder() + 1)
    # A few far outliers must not flatten the valleys.
    walls = np.quantile(np.minimum(heights[runs].max(axis=1), top), 0.98)
    ax.set(xlim=edges[[0, -1]], ylim=(0, min(top, 2 * walls) or top), xlabel="ordering", ylabel="reachability")
    return ax
