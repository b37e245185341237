"""DBSCAN against scikit-learn."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import kneighbors_graph, radius_neighbors_graph

from denscan import DBSCAN, dbscan
from oracles import clumps, small_data


def assert_same(ours, theirs):
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_array_equal(ours.core_sample_indices_, theirs.core_sample_indices_)


@settings(max_examples=200)
@given(small_data(), st.sampled_from([0.3, 1, 2, 3, 5, 1e9]), st.integers(1, 12), st.integers(0, 9))
def test_equals_scikit_learn(X, eps, min_samples, seed):
    weights = np.random.default_rng(seed).integers(-3 * (seed % 2), 12, len(X)) / 4 + 0.125 if seed > 3 else None
    theirs = cluster.DBSCAN(eps, min_samples=min_samples, algorithm="kd_tree").fit(X, sample_weight=weights)
    for algorithm in "kd_tree", "brute":
        ours = DBSCAN(eps, min_samples=min_samples, algorithm=algorithm).fit(X, sample_weight=weights)
        assert_same(ours, theirs)
        assert_array_equal(ours.components_, theirs.components_)
    precomputed = DBSCAN(eps, min_samples=min_samples, metric="precomputed")
    assert_same(precomputed.fit(cdist(X, X), sample_weight=weights), theirs)


@pytest.mark.parametrize(("dim", "eps"), [(1, 0.001), (2, 0.02), (2, 0.09), (3, 0.12), (6, 0.45)])
def test_large_inputs_on_every_kernel_set(simd_level, dim, eps):
    X = clumps(40_000 if dim < 6 else 10_000, dim)
    assert_same(DBSCAN(eps, min_samples=8, n_jobs=3).fit(X), cluster.DBSCAN(eps, min_samples=8).fit(X))


@pytest.mark.parametrize(
    ("metric", "p", "eps"),
    [
        *[(name, None, 0.05) for name in ("manhattan", "chebyshev", "haversine", "canberra")],
        ("minkowski", 3, 0.05),
        ("sqeuclidean", None, 0.002),
        ("cosine", None, 1e-4),
    ],
)
def test_metrics(metric, p, eps):
    X = clumps(500, 2) / 4 - 1.2
    theirs = cluster.DBSCAN(eps, metric=metric, p=p).fit(X)
    assert theirs.labels_.max() > 0
    assert_same(DBSCAN(eps, metric=metric, p=p).fit(X), theirs)


@pytest.mark.parametrize(("eps", "min_samples"), [(0.01, 1), (0.01, 3), (1, 3)])
def test_zero_rows_are_at_cosine_distance_one(eps, min_samples):
    X = clumps(80, 3) - 5
    X[::9] = 0
    theirs = cluster.DBSCAN(eps, min_samples=min_samples, metric="precomputed")
    assert_same(
        DBSCAN(eps, min_samples=min_samples, metric="cosine").fit(X), theirs.fit(pairwise_distances(X, metric="cosine"))
    )


def test_sparse_graphs_even_one_way():
    X = clumps(600, 2)
    for graph in radius_neighbors_graph(X, 0.5, mode="distance"), kneighbors_graph(X, 4, mode="distance"):
        options = {"eps": 0.3, "metric": "precomputed"}
        assert_same(DBSCAN(**options).fit(graph), cluster.DBSCAN(**options).fit(graph))


def test_border_point_joins_the_lower_numbered_cluster():
    X = np.array([[1.9], [2.2], [2.3], [2.4], [1.0], [0.2], [-0.1], [-0.2], [-0.3]])
    cores, labels = dbscan(X, 1, min_samples=4)
    assert 4 not in cores
    assert_array_equal(labels, [0, 0, 0, 0, 0, 1, 1, 1, 1])


@pytest.mark.parametrize("X", [clumps(300_000, 2), np.ones((300_000, 3))], ids=["huge eps", "duplicates"])
def test_everything_in_range_is_one_cluster(X):
    assert not DBSCAN(1e6).fit_predict(X).any()


def test_one_row():
    assert_array_equal(DBSCAN(min_samples=1).fit_predict([[1.0]]), [0])
    assert_array_equal(DBSCAN().fit_predict([[1.0]]), [-1])


@pytest.mark.parametrize(
    "options", [{"eps": 0}, {"eps": np.nan}, {"eps": "knee"}, {"min_samples": 0}, {"metric": "near"}, {"p": -1}]
)
def test_bad_parameters_are_named(options):
    with pytest.raises(ValueError, match=f"'{next(iter(options))}' parameter"):
        DBSCAN(**options).fit(clumps(20, 2))
