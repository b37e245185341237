"""OPTICS against scikit-learn, bit for bit."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.neighbors import radius_neighbors_graph

from denscan import OPTICS, cluster_optics_dbscan, cluster_optics_xi
from oracles import clumps, small_data

pytestmark = pytest.mark.filterwarnings("ignore:All reachability values", "ignore:divide by zero")

RESULTS = "ordering_", "core_distances_", "reachability_", "predecessor_", "labels_", "cluster_hierarchy_"
MODES = [
    {"neighbor_mode": neighbours, "core_distance_mode": cores}
    for neighbours, cores in itertools.product(["auto", "skeleton", "precompute", "on_demand"], ["knn", "scan"])
] + [{"neighbor_mode": "precompute", "max_precompute_bytes": 0}, {"algorithm": "brute"}]


def assert_same(ours, theirs):
    for name in RESULTS:
        assert_array_equal(np.ravel(getattr(ours, name)), np.ravel(getattr(theirs, name)), err_msg=name)


@settings(max_examples=80)
@given(small_data(), st.data())
def test_equals_scikit_learn_in_every_mode(X, data):
    X = X * data.draw(st.sampled_from([1, 1, 0.1, 1e-9])) + data.draw(st.sampled_from([0, 0, 5e6]))
    options = {
        "min_samples": data.draw(st.integers(2, min(len(X), 12))),
        "max_eps": data.draw(st.sampled_from([np.inf, np.inf, 0.5, 1, 2])),
        "p": data.draw(st.sampled_from([2, 2, 1])),
        "xi": data.draw(st.sampled_from([0.05, 0.2])),
    }
    theirs = cluster.OPTICS(algorithm="kd_tree", **options).fit(X)
    for mode in MODES:
        assert_same(OPTICS(**options, **mode).fit(X), theirs)


@pytest.mark.parametrize("dim", [2, 3, 5])
@pytest.mark.parametrize("step", [0, 0.1, 0.5])
def test_skeleton_equals_the_full_search(simd_level, dim, step):
    X = clumps(3000, dim)
    X = np.round(X / step) * step if step else X
    expected = OPTICS(neighbor_mode="on_demand").fit(X)
    assert_same(OPTICS(n_jobs=3).fit(X), expected)


@pytest.mark.parametrize("options", [{}, {"max_eps": 1.0}, {"metric": "chebyshev"}, {"metric": "cosine"}])
@pytest.mark.parametrize("step", [0, 0.1, 0.5])
@pytest.mark.parametrize("min_samples", [50, 140, 400])
def test_long_lists_equal_the_full_search_within_any_budget(min_samples, step, options):
    X = clumps(2000, 3)
    X = np.round(X / step) * step if step else X
    expected = OPTICS(min_samples=min_samples, neighbor_mode="on_demand", **options).fit(X)
    for budget in 0, 2**30:
        assert_same(OPTICS(min_samples=min_samples, max_precompute_bytes=budget, **options).fit(X), expected)


def test_threads_change_nothing():
    X = np.round(clumps(80_000, 2), 2)
    assert_same(
        OPTICS(n_jobs=4, max_eps=0.1, neighbor_mode="skeleton").fit(X),
        OPTICS(n_jobs=1, max_eps=0.1, neighbor_mode="precompute").fit(X),
    )


@given(st.integers(0, 2**16), st.sampled_from([0.0, 0.01, 0.1, 0.4]), st.integers(2, 9), st.booleans())
def test_cuts_equal_scikit_learn(seed, xi, size, correct):
    model = OPTICS(min_samples=2 + seed % 6, max_eps=[np.inf, 0.6][seed % 2]).fit(
        np.round(clumps(300, 2, seed), 1 + seed % 3)
    )
    arrays = {"reachability": model.reachability_, "ordering": model.ordering_}
    steep = {"predecessor": model.predecessor_, "min_samples": 4, "min_cluster_size": size, "xi": xi}
    ours = cluster_optics_xi(**arrays, **steep, predecessor_correction=correct)
    theirs = cluster.cluster_optics_xi(**arrays, **steep, predecessor_correction=correct)
    assert_array_equal(ours[0], theirs[0])
    assert_array_equal(ours[1].ravel(), theirs[1].ravel())
    flat = {"core_distances": model.core_distances_, "eps": xi}
    assert_array_equal(cluster_optics_dbscan(**arrays, **flat), cluster.cluster_optics_dbscan(**arrays, **flat))


def test_precomputed():
    X = np.round(clumps(200, 2), 1)
    for matrix in cdist(X, X), radius_neighbors_graph(clumps(200, 2), 3, mode="distance"):
        options = {"metric": "precomputed", "min_samples": 3, "max_eps": 3}
        theirs = cluster.OPTICS(**options).fit(matrix)
        for mode in MODES[:-1]:
            assert_same(OPTICS(**options, **mode).fit(matrix), theirs)


@pytest.mark.parametrize("metric", ["haversine", "cosine", "chebyshev", "sqeuclidean", "canberra"])
def test_metrics(metric):
    X = clumps(150, 2) / 4 - 1.2
    ours, theirs = OPTICS(metric=metric).fit(X), cluster.OPTICS(metric=metric).fit(X)
    assert_allclose(ours.core_distances_, theirs.core_distances_, atol=3e-15)
    assert_same(ours, OPTICS(metric=metric, neighbor_mode="on_demand").fit(X))
    if metric == "chebyshev":
        assert_same(ours, theirs)


def test_integer_weights_equal_copies():
    X, weights = clumps(150, 2), np.random.default_rng(0).integers(0, 4, 150)
    rows = np.repeat(np.arange(150), weights)
    first = np.flatnonzero(np.diff(rows, prepend=-1))
    ours, theirs = OPTICS(min_samples=6).fit(X, sample_weight=weights), cluster.OPTICS(min_samples=6).fit(X[rows])
    for name in "core_distances_", "reachability_", "labels_":
        assert_array_equal(getattr(ours, name)[weights > 0], getattr(theirs, name)[first])
    assert_array_equal(ours.ordering_[: len(first)], list(dict.fromkeys(rows[theirs.ordering_])))
    assert (ours.labels_[weights == 0] == -1).all()


def test_recut_equals_a_fresh_fit():
    X = clumps(400, 2)
    model = OPTICS().fit(X)
    assert_same(model.recut(xi=0.2, min_cluster_size=20), OPTICS(xi=0.2, min_cluster_size=20).fit(X))
    flat = model.recut(cluster_method="dbscan", eps=0.3)
    assert_array_equal(flat.labels_, OPTICS(cluster_method="dbscan", eps=0.3).fit_predict(X))
    assert not hasattr(flat, "cluster_hierarchy_")
    assert_same(model, OPTICS().fit(X))
    with pytest.raises(ValueError, match="min_samples needs a new fit"):
        model.recut(min_samples=3)


def test_a_heap_of_duplicates_keeps_row_order():
    model = OPTICS().fit(np.ones((300_000, 2)))
    assert_array_equal(model.ordering_, np.arange(300_000))
    assert not model.reachability_[1:].any()
    assert not model.predecessor_[1:].any()


@pytest.mark.parametrize("options", [{"min_samples": 1}, {"max_eps": -1}, {"xi": 2}, {"neighbor_mode": "fast"}])
def test_bad_parameters_are_named(options):
    with pytest.raises(ValueError, match=f"'{next(iter(options))}' parameter"):
        OPTICS(**options).fit(clumps(20, 2))
