import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from denscan import plot, smlm


def colours_at(ax, places):
    canvas = FigureCanvasAgg(ax.figure)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())[::-1, :, :3]
    return [tuple(map(int, pixels[int(y), int(x)])) for x, y in ax.transData.transform(places)]


@pytest.mark.parametrize("n", [9000, 300_000], ids=["markers", "image"])
def test_noise_is_grey_and_each_datasets_cluster_has_its_own_colour(n):
    centres = np.array([(0.0, 0), (1, 2), (3, 0)])
    points = centres[np.arange(n) % 3] + np.random.default_rng(0).uniform(-0.05, 0.05, (n, 2))
    points[0] = np.nan
    emitters = pd.DataFrame(points, columns=["x", "y"]).assign(id=[0, 1, 1] * (n // 3), dataset=[1, 1, 2] * (n // 3))
    ax = plot.clusters(smlm.SMLD(emitters), ax=Figure().subplots())
    noise, first, second, nothing = colours_at(ax, [*centres, (2, 1)])
    assert (len(set(noise)), nothing) == (1, (255, 255, 255))
    assert len({noise, first, second, nothing}) == 4
    assert (ax.get_aspect(), ax.yaxis_inverted(), ax.get_xlabel()) == (1, True, "x (µm)")
    [bar] = ax.artists
    assert (bar.txt_label.get_text(), bar.size_bar.get_children()[0].get_width()) == ("500 nm", 0.5)


@pytest.mark.parametrize("shape", [(0, 2), (1, 2), (40_000, 2), (5, 1), (5, 9)])
def test_points_at_one_place_are_drawn_there(shape):
    ax = plot.clusters(np.zeros(shape), np.zeros(shape[0], int), unit="$", ax=Figure().subplots())
    ax.figure.draw_without_rendering()
    low, high = ax.get_xlim()
    assert low <= 0 < high


def test_labels_must_match():
    with pytest.raises(ValueError, match=r"shape \(3,\)"):
        plot.clusters(np.ones((3, 2)), [1, 2])
