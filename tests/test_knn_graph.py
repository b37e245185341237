"""mst="knn_graph" and the HNSW algorithms, against the exact spanning tree."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_mutual_info_score

from denscan import HDBSCAN, _core
from oracles import clumps

SEARCHES = [{"mst": "knn_graph"}, {"algorithm": "hnsw"}, {"algorithm": "fast_hnsw"}]


def weights(model):
    return model.minimum_spanning_tree_[:, 2]


@pytest.mark.parametrize("search", SEARCHES, ids=str)
@pytest.mark.parametrize(
    ("metric", "dim"),
    [("euclidean", 2), ("euclidean", 48), ("cosine", 24), ("manhattan", 80), ("chebyshev", 4), ("haversine", 2)],
)
def test_tree_is_close_to_exact(search, metric, dim):
    X = clumps(1500, dim) / 20
    exact = HDBSCAN(20, 10, metric=metric).fit(X)
    model = HDBSCAN(20, 10, metric=metric, random_state=0, **search).fit(X)
    assert model.backend_ == search.get("mst", "hnsw")
    assert (weights(model) >= weights(exact)).all()
    assert weights(model).sum() / weights(exact).sum() < 1.01
    assert adjusted_mutual_info_score(exact.labels_, model.labels_) > 0.97


@pytest.mark.parametrize("algorithm", ["kd_tree", "ball_tree", "brute"])
@pytest.mark.parametrize("k", [1, 9, 40])
def test_exact_lists_give_exact_core_distances(algorithm, k):
    X = np.round(clumps(2000, 3), 1)
    X = np.vstack([X, X[:300]])
    model, exact = HDBSCAN(10, mst="knn_graph", knn_graph_k=k, algorithm=algorithm).fit(X), HDBSCAN(10).fit(X)
    assert_allclose(model.core_distances_, exact.core_distances_)
    assert weights(model).sum() == pytest.approx(weights(exact).sum(), rel=0.002)


@pytest.mark.parametrize("search", SEARCHES, ids=str)
def test_all_neighbours_give_the_exact_tree(search):
    X = clumps(150, 5)
    options = {"metric": "minkowski", "metric_params": {"p": 3}}
    model = HDBSCAN(knn_graph_k=10**12, **search, **options).fit(X)
    assert_array_equal(weights(model), weights(HDBSCAN(**options).fit(X)))


@pytest.mark.parametrize("search", SEARCHES, ids=str)
def test_components_are_bridged_by_their_cheapest_edges(search):
    rng = np.random.default_rng(0)
    X = np.repeat(rng.uniform(0, 500, (25, 4)), 60, axis=0) + rng.normal(size=(1500, 4))
    model = HDBSCAN(knn_graph_k=5, random_state=0, **search).fit(X)
    assert_allclose(weights(model)[-24:], weights(HDBSCAN().fit(X))[-24:], rtol=1e-5)


@pytest.mark.parametrize("search", SEARCHES, ids=str)
def test_weights_copies_and_tiny_inputs(search):
    X, counts = clumps(400, 3), np.random.default_rng(0).integers(1, 30, 400)
    expected = HDBSCAN(40).fit(X, sample_weight=counts).core_distances_
    assert_allclose(HDBSCAN(40, **search).fit(X, sample_weight=counts).core_distances_, expected)
    assert_allclose(HDBSCAN(40, **search).fit(X.repeat(counts, axis=0)).core_distances_, expected.repeat(counts))
    assert_array_equal(weights(HDBSCAN(2, **search).fit([[0.0], [3]])), [3])
    assert_array_equal(weights(HDBSCAN(2, **search).fit(np.ones((100, 2)))), np.zeros(99))


@pytest.mark.parametrize("algorithm", ["hnsw", "fast_hnsw"])
def test_hnsw_repeats_on_any_threads_and_instruction_set(algorithm, simd_level):
    X = np.random.default_rng(0).normal(size=(1200, 32))
    tree = HDBSCAN(algorithm=algorithm, random_state=3, n_jobs=5).fit(X).minimum_spanning_tree_
    _core.limit_simd(_core.SimdLevel.avx512)
    assert_array_equal(tree, HDBSCAN(algorithm=algorithm, random_state=3, n_jobs=1).fit(X).minimum_spanning_tree_)
