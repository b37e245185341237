"""The reachability and k-distance plots draw what the data says."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import denscan
from oracles import clumps


@pytest.fixture
def ax():
    plt.switch_backend("agg")
    figure, ax = plt.subplots()
    yield ax
    plt.close(figure)


def test_reachability_has_a_bar_per_point_in_its_clusters_colour(ax):
    model = denscan.OPTICS(min_samples=10).fit(clumps(300, 2))
    assert denscan.plot.reachability(model, ax=ax) is ax
    assert_array_equal(ax.patches[-1].get_data().values[1:], model.reachability_[model.ordering_][1:])
    colours, labels = ax.images[0].get_array()[0], model.labels_[model.ordering_]
    assert len(np.unique(colours, axis=0)) == len(np.unique(np.column_stack([colours, labels]), axis=0))
    assert (np.ptp(colours[labels < 0], axis=1) == 0).all()


def test_reachability_of_many_points_keeps_the_peaks(ax):
    model = denscan.OPTICS().fit(clumps(50_001, 2))
    denscan.plot.reachability(model, ax=ax, start=1)
    peaks = ax.patches[0].get_data().values
    assert len(peaks) <= 2000
    assert peaks.max() == model.reachability_[1:].max()


def test_k_distances_marks_the_suggestion(ax):
    X = clumps(300, 2)
    curve, suggestion = denscan.plot.k_distances(X, 7, ax=ax).lines
    assert_array_equal(curve.get_ydata(), denscan.k_distances(X, 7))
    assert suggestion.get_ydata()[0] == denscan.suggest_eps(X, 7)
