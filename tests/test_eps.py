"""k-distances and the automatic eps."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

from denscan import DBSCAN, k_distances, suggest_eps
from oracles import clumps


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "cosine"])
def test_k_distances_equal_brute_force(metric):
    X = clumps(200, 3)
    expected = np.sort(np.sort(cdist(X, X, metric), axis=1)[:, 6])
    assert_allclose(k_distances(X, 7, metric=metric), expected, atol=1e-14)


@pytest.mark.parametrize("min_samples", [5, 10])
@pytest.mark.parametrize("seed", range(10))
def test_finds_clean_shapes(min_samples, seed):
    for X, truth in (
        make_moons(500, noise=0.05, random_state=seed),
        make_circles(1000, noise=0.03, factor=0.5, random_state=seed),
        make_blobs(900, 10, centers=5, random_state=seed),
    ):
        model = DBSCAN("auto", min_samples=min_samples).fit(X)
        assert model.eps_ == suggest_eps(X, min_samples)
        assert adjusted_rand_score(truth, model.labels_) >= 0.95


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("C01", 0.65),
        ("C08", 0.95),
        ("E03", 0.65),
        ("F08", 0.95),
        ("F3D07", 0.95),
        ("M12", 0.85),
        ("S07", 0.9),
        ("V05", 0.8),
    ],
)
def test_finds_clusters_on_a_background(shared, name, least):
    table = np.loadtxt(shared / f"data/smlm/truth/{name}.csv", delimiter=",")
    assert adjusted_rand_score(table[:, -1], DBSCAN("auto").fit_predict(table[:, :-1])) >= least


def test_even_data_stays_whole():
    assert DBSCAN("auto").fit_predict(np.random.default_rng(0).random((2000, 2))).max() == 0


def test_a_far_outlier_changes_little():
    X, truth = make_moons(500, noise=0.05, random_state=0)
    assert adjusted_rand_score(truth, DBSCAN("auto").fit_predict(np.vstack([X, [1e6, 0]]))[:-1]) >= 0.95


def test_heaps_of_duplicates_stay_apart():
    assert_array_equal(DBSCAN("auto").fit_predict(np.repeat([[0.0], [1], [3]], 6, axis=0)), np.repeat([0, 1, 2], 6))


def test_too_few_rows():
    with pytest.raises(ValueError, match="min_samples must be an integer from 1 to n_samples=3"):
        suggest_eps(np.eye(3), 5)
