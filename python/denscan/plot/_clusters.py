"""Points coloured by cluster."""

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from denscan._extras import require
from denscan.engine.types import Floats, Labels
from denscan.plot._style import NOISE_COLOUR, axes, label_colours

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from denscan.smlm.model import SMLD

# Above this, markers take seconds to draw and overlap anyway.
_MOST_MARKERS = 30_000


def clusters(
    X: ArrayLike | SMLD, labels: ArrayLike | None = None, *, unit: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw points in the colour of their cluster over grey noise, with equal axes and a scale bar.

    Parameters
    ----------
    X : SMLD or array-like of shape (n_samples, n_features)
        An SMLD is drawn as the camera saw it, with y downwards.
        Of more than three features, the first two principal components are drawn; of three, the first two features.
    labels : array-like of shape (n_samples,), optional
        Negative for noise. An SMLD brings its own, and there 0 is noise.
    unit : str, optional
        The unit to write at the scale bar. That of an SMLD is µm.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Notes
    -----
    Beyond 30,000 points the picture is one image at the resolution of the axes, so to look closer, plot a subset.
    """
    from denscan.smlm.clustering import CONFIG
    from denscan.smlm.model import SMLD

    y_down = isinstance(X, SMLD)
    if isinstance(X, SMLD):
        if labels is None:
            per_dataset = X.metadata.get(CONFIG, {}).get("per_dataset", True)
            labels = localization_labels(X.integers("id"), X.integers("dataset") if per_dataset else None)
        X, unit = X.positions(), "µm"
    points = np.asarray(X)
    if points.ndim != 2 or not points.shape[1] or points.dtype.kind not in "biuf":
        raise ValueError(f"X must be a 2-D array of numbers, got the shape {points.shape} and the type {points.dtype}")
    labels = np.full(len(points), -1) if labels is None else np.asarray(labels)
    if labels.shape != (len(points),):
        raise ValueError(f"labels must have the shape ({len(points)},), got {labels.shape}")

    x, y, names = _plane(points)
    labels = labels.astype(np.intp, copy=False)
    if not (finite := np.isfinite(x) & np.isfinite(y)).all():
        x, y, labels = x[finite], y[finite], labels[finite]
    if labels.max(initial=0) > len(points):
        labels = np.where(labels < 0, -1, np.unique(labels, return_inverse=True)[1])

    ax = axes(ax)
    if len(x) > _MOST_MARKERS:
        _draw_image(ax, x, y, labels)
    else:
        size = float(np.clip(20_000 / max(len(x), 1), 1, 16))
        noise = labels < 0
        ax.scatter(x[noise], y[noise], s=size, color=NOISE_COLOUR, linewidths=0)
        ax.scatter(x[~noise], y[~noise], s=size, c=label_colours(labels[~noise]), linewidths=0)
    ax.set_aspect("equal")
    if len(x):
        # A line of points would otherwise leave the axes without height.
        least = max(np.ptp(x), np.ptp(y)) / 5
        ax.set(xlim=_limits(x, least), ylim=_limits(y, least))
        _draw_scale_bar(ax, unit)
    ax.yaxis.set_inverted(y_down)
    suffix = f" ({unit})" if unit else ""
    ax.set_xlabel(names[0] + suffix, parse_math=False)
    ax.set_ylabel(names[1] + suffix, parse_math=False)
    return ax


def localization_labels(ids: NDArray[np.int64], groups: NDArray[np.int64] | None) -> Labels:
    """Return a label per localization under which clusters of different datasets differ, and noise is -1."""
    if groups is None or not len(ids) or groups.min() == groups.max():
        return ids - 1
    return np.where(ids > 0, (groups - groups.min()) * ids.max() + ids - 1, -1)


def _plane(points: NDArray[np.number]) -> tuple[Floats, Floats, tuple[str, str]]:
    if points.shape[1] == 1:
        return points[:, 0].astype(float), np.zeros(len(points)), ("x", "")
    if points.shape[1] <= 3:
        return points[:, 0].astype(float), points[:, 1].astype(float), ("x", "y")
    sample = points[:: 1 + len(points) // 1000].astype(float)
    sample = sample[np.isfinite(sample).all(axis=1)]
    directions = np.eye(2, points.shape[1])
    if len(sample) > 1:
        directions = np.linalg.svd(sample - sample.mean(axis=0), full_matrices=False).Vh[:2]
    with np.errstate(invalid="ignore"):
        x, y = directions.astype(np.result_type(points, np.float32)) @ points.T
    return x.astype(float), y.astype(float), ("principal component 1", "principal component 2")


def _limits(values: Floats, least_span: float) -> tuple[float, float]:
    low, high = values.min(), values.max()
    middle = low / 2 + high / 2
    reach = max(0.52 * max(high - low, least_span) or 1, abs(middle) * 1e-12)
    return middle - reach, middle + reach


def _draw_image(ax: Axes, x: Floats, y: Floats, labels: Labels) -> None:
    """Give each pixel the colour of a cluster that has a point there, else grey for noise, else none."""
    box = ax.get_window_extent()
    left, bottom, width, height = x.min(), y.min(), np.ptp(x), np.ptp(y)
    # A few points in each of many small pixels would be hard to see.
    most = 2 * math.sqrt(len(x))
    pixel = max(width / np.clip(box.width, 1, most), height / np.clip(box.height, 1, most)) or 1.0
    columns, rows = int(width / pixel) + 1, int(height / pixel) + 1
    cell = ((y - bottom) / pixel).astype(np.intp) * columns + ((x - left) / pixel).astype(np.intp)
    shown = np.full(rows * columns, -2)
    shown[cell] = -1
    clustered = labels >= 0
    shown[cell[clustered]] = labels[clustered]
    image = np.column_stack([label_colours(shown), shown > -2]).reshape(rows, columns, 4)
    extent = left, left + columns * pixel, bottom, bottom + rows * pixel
    ax.imshow((255 * image).astype(np.uint8), origin="lower", extent=extent, interpolation="nearest")


def _draw_scale_bar(ax: Axes, unit: str | None) -> None:
    low, high = ax.get_xlim()
    power = 10 ** math.floor(math.log10((high - low) / 4))
    length = max(step * power for step in (1, 2, 5) if step == 1 or step * power <= (high - low) / 4)
    text = f"{length * 1000:g} nm" if unit == "µm" and length < 1 else f"{length:g} {unit or ''}".rstrip()
    bars = require("mpl_toolkits.axes_grid1.anchored_artists", extra="plot")
    bar = bars.AnchoredSizeBar(ax.transData, length, text, "lower right", pad=0.4, sep=3, label_top=True)
    bar.size_bar.get_children()[0].set_linewidth(3)
    bar.txt_label.get_children()[0].set_parse_math(False)
    bar.patch.set(linewidth=0, alpha=0.8)
    ax.add_artist(bar)
