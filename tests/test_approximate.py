"""SHDBSCAN, SOPTICS, SDBSCAN and ceos_graph, against brute force and the exact methods."""

import functools

import numpy as np
import pytest
import scipy.sparse
import sklearn.cluster
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import adjusted_mutual_info_score

from denscan import DBSCAN, HDBSCAN, OPTICS, SDBSCAN, SHDBSCAN, SOPTICS, _core, ceos_graph
from denscan.engine.ceos import ceos_source
from oracles import mutual_reachability, small_data, tree_weights

METRICS = ["cosine", "euclidean", "manhattan", "chi2", "jensenshannon"]
# Small buckets, or inputs of a testable size would be compared pair by pair.
SEARCH = {"top_points": 32, "random_state": 0}


@pytest.fixture(autouse=True)
def seeded():
    """Fits without a random_state draw from NumPy's global generator."""
    np.random.seed(0)


def distances(X, metric):
    X = X.astype(float)
    if metric != "chi2":
        return squareform(pdist(X, {"manhattan": "cityblock"}.get(metric, metric)))
    X /= X.sum(axis=1, keepdims=True)
    return np.array([((x - X) ** 2 / np.maximum(x + X, 1e-300)).sum(axis=1) / 2 for x in X])


@functools.cache
def patches(n=2000, dim=32):
    """Twelve 5-D patches among `dim` non-negative columns, some of them zero."""
    rng = np.random.default_rng(n)
    patch = rng.integers(12, size=n)
    axes = rng.normal(size=(12, 5, dim))[patch]
    X = rng.uniform(0, 10, (12, dim))[patch] + 0.3 * np.einsum("ni,nid->nd", rng.normal(size=(n, 5)), axes)
    return np.maximum(X - 1, 0).astype(np.float32)


@functools.cache
def patch_distances(metric):
    return distances(patches(), metric)


def weight(model):
    return model.minimum_spanning_tree_[:, 2].sum()


def recall(graph, truth, k):
    radius = np.sort(truth, axis=1)[:, [k]] * (1 + 1e-9)
    found = np.array([graph.data[start + 1 : start + k + 1] for start in graph.indptr[:-1]])
    return (found <= radius).mean()


@pytest.mark.parametrize("metric", METRICS)
def test_hierarchy_is_close_to_exact(metric):
    exact = HDBSCAN(20, 10, metric="precomputed").fit(patch_distances(metric))
    model = SHDBSCAN(20, 10, metric=metric, **SEARCH).fit(patches())
    assert model.backend_ == "ceos"
    assert model.recall_ >= 0.99
    assert (model.core_distances_ >= exact.core_distances_ * (1 - 1e-9)).all()
    assert 1 - 1e-9 <= weight(model) / weight(exact) < 1.002
    assert adjusted_mutual_info_score(exact.labels_, model.labels_) > 0.99


@pytest.mark.parametrize("metric", METRICS)
def test_graph_holds_true_distances(metric):
    graph = ceos_graph(patches(), 12, metric=metric, **SEARCH)
    entries = graph.tocoo()
    assert_allclose(entries.data, patch_distances(metric)[entries.row, entries.col], rtol=1e-8, atol=1e-14)
    assert len(set(zip(entries.row, entries.col, strict=True))) == graph.nnz
    assert_array_equal(graph.indices[graph.indptr[:-1]], np.arange(len(patches())))
    assert np.diff(graph.indptr).min() > 12
    assert all((np.diff(row) >= 0).all() for row in np.split(graph.data, graph.indptr[1:-1]))
    assert recall(graph, patch_distances(metric), 12) > 0.98
    assert (graph != graph.T).nnz == 0
    assert connected_components(graph, return_labels=False) == 1


@pytest.mark.parametrize("projection", ["gaussian", "hadamard"])
@pytest.mark.parametrize("metric", METRICS)
def test_published_method_finds_neighbours(metric, projection):
    options = {"metric": metric, "projection": projection, "top_vectors": 2, "top_points": 30, "random_state": 0}
    few, many = (
        recall(ceos_graph(patches(), 9, n_projections=d, **options), patch_distances(metric), 9) for d in (16, 512)
    )
    # 120 candidates drawn blindly would hold 6% of the neighbours.
    assert 0.12 < few < many - 0.05
    assert many > 0.3
    estimate = SHDBSCAN(min_samples=10, n_projections=512, **options).fit(patches()).recall_
    assert estimate == pytest.approx(many, abs=0.06)


def test_noise_is_searched_well():
    X = np.random.default_rng(0).normal(size=(2500, 64))
    assert recall(ceos_graph(X, 9, metric="euclidean", **SEARCH), distances(X, "euclidean"), 9) > 0.97


@pytest.mark.parametrize("quantile", [0.2, 0.9])
def test_dbscan_errs_only_by_losing_core_points(quantile):
    eps = np.quantile(np.sort(patch_distances("cosine"), axis=1)[:, 19], quantile)
    exact = DBSCAN(eps, min_samples=20, metric="cosine").fit(patches())
    model = SDBSCAN(eps, min_samples=20, **SEARCH).fit(patches())
    rough = SDBSCAN(eps, min_samples=20, n_projections=64, random_state=0).fit(patches())
    assert set(rough.core_sample_indices_) < set(exact.core_sample_indices_) >= set(model.core_sample_indices_)
    assert adjusted_mutual_info_score(exact.labels_, model.labels_) > 0.98


@pytest.mark.parametrize("metric", METRICS)
def test_models_label_new_points(metric):
    known, new = patches()[:1800], patches()[1800:]
    for model in SHDBSCAN(20, 10, metric=metric), SDBSCAN("auto", metric=metric):
        labels = model.fit_predict(known)
        nearest = patch_distances(metric)[1800:, :1800].argmin(axis=1)
        assert (model.predict(new) == labels[nearest]).mean() > 0.9


def test_dbscan_chooses_eps():
    model, exact = SDBSCAN("auto", **SEARCH).fit(patches()), DBSCAN("auto", metric="cosine").fit(patches())
    assert model.eps_ == pytest.approx(exact.eps_, rel=0.05)


def test_ordering_is_close_to_exact():
    exact = OPTICS(min_samples=0.005, metric="cosine", min_cluster_size=100).fit(patches())
    model = SOPTICS(min_samples=0.005, min_cluster_size=100, **SEARCH).fit(patches())
    assert np.isinf(model.reachability_).sum() == 1
    assert np.sort(model.reachability_)[:-1].sum() == pytest.approx(np.sort(exact.reachability_)[:-1].sum(), rel=0.01)
    assert adjusted_mutual_info_score(exact.labels_, model.labels_) > 0.95
    cut = {"cluster_method": "dbscan", "eps": np.median(exact.core_distances_)}
    assert adjusted_mutual_info_score(exact.recut(**cut).labels_, model.recut(**cut).labels_) > 0.98


def test_one_graph_serves_every_method():
    graph = ceos_graph(patches(), 9, **SEARCH)
    model = SHDBSCAN(20, 10, **SEARCH).fit(patches())
    assert_array_equal(HDBSCAN(20, 10, metric="precomputed").fit_predict(graph), model.labels_)
    eps = np.median(model.core_distances_) * 1.001
    labels = SDBSCAN(eps, min_samples=10, **SEARCH).fit_predict(patches())
    assert_array_equal(sklearn.cluster.DBSCAN(eps, min_samples=10, metric="precomputed").fit_predict(graph), labels)
    theirs = sklearn.cluster.HDBSCAN(20, 10, metric="precomputed", copy=True).fit_predict(graph)
    assert adjusted_mutual_info_score(theirs, model.labels_) > 0.99


@pytest.mark.parametrize("n_projections", ["auto", 200])
@pytest.mark.parametrize("metric", METRICS)
def test_one_seed_gives_one_graph(metric, n_projections):
    def graph(n_jobs=1, random_state=5):
        options = {"n_projections": n_projections, "top_points": 32, "n_jobs": n_jobs, "random_state": random_state}
        found = ceos_graph(patches(), 9, metric=metric, **options)
        return found.indices.tobytes(), found.data.tobytes()

    expected = graph()
    assert graph(n_jobs=7) == expected != graph(random_state=6)
    try:
        for level in (_core.SimdLevel.baseline, _core.SimdLevel.avx2):
            _core.limit_simd(level)
            assert graph(n_jobs=2) == expected
    finally:
        _core.limit_simd(_core.SimdLevel.avx512)


def test_large_fit_ignores_the_thread_count():
    trees = [SHDBSCAN(random_state=0, n_jobs=n).fit(patches(30_000, 16)).minimum_spanning_tree_ for n in (1, 5)]
    assert_array_equal(*trees)


@settings(max_examples=60)
@given(small_data(), st.sampled_from(["euclidean", "manhattan"]), st.data())
def test_small_inputs_give_true_core_distances_and_a_spanning_tree(X, metric, data):
    min_samples = data.draw(st.integers(1, min(len(X), 25)))
    core, reach = mutual_reachability(distances(X, metric), min_samples)
    model = SHDBSCAN(min_samples=min_samples, metric=metric).fit(X)
    assert model.recall_ == 1
    assert_allclose(model.core_distances_, core)
    assert_allclose(model.minimum_spanning_tree_[:, 2], tree_weights(reach))
    eps = np.median(core) * 1.001 + 1e-9
    expected = sklearn.cluster.DBSCAN(eps, min_samples=min_samples, metric=metric, algorithm="kd_tree").fit_predict(X)
    assert_array_equal(SDBSCAN(eps, min_samples=min_samples, metric=metric).fit_predict(X), expected)


@pytest.mark.parametrize(("groups", "size", "dim"), [(30, 200, 32), (1500, 20, 3), (4, 3000, 2)])
def test_separate_groups_are_bridged_by_near_cheapest_edges(groups, size, dim):
    rng = np.random.default_rng(groups)
    X = np.repeat(rng.uniform(0, 30 * groups ** (1 / dim), (groups, dim)), size, axis=0)
    X += rng.normal(size=X.shape)
    model, exact = SHDBSCAN(metric="euclidean", **SEARCH).fit(X), HDBSCAN().fit(X)
    bridges = np.s_[1 - groups :, 2]
    assert model.minimum_spanning_tree_[bridges].sum() / exact.minimum_spanning_tree_[bridges].sum() < 1.005


def test_a_stray_point_does_not_stand_in_for_a_bridge():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(size=(100, 2)), rng.normal(size=(100, 2)) + np.array([20, 0]), [[10, 80]]])
    assert weight(SHDBSCAN(metric="euclidean").fit(X)) == pytest.approx(weight(HDBSCAN().fit(X)))


@pytest.mark.parametrize("kind", ["tight", "far", "outlier", "tiny", "huge", "copies", "heap"])
def test_awkward_values(kind):
    X = patches().astype(float)
    X = {
        "tight": X + 1e5 * (np.arange(len(X)) % 3)[:, None],
        "far": X + 3e9,
        "outlier": np.vstack([X, np.full(32, 1e30)]),
        "tiny": X * 1e-200,
        "huge": X * 1e200,
        "copies": X[np.random.default_rng(0).integers(len(X), size=6000)],
        "heap": np.vstack([X, np.repeat(X[:2], 2000, axis=0)]),
    }[kind]
    model, exact = SHDBSCAN(20, 10, metric="euclidean", **SEARCH).fit(X), HDBSCAN(20, 10).fit(X)
    assert np.isclose(model.core_distances_, exact.core_distances_, rtol=1e-12, atol=0).mean() > 0.95
    assert adjusted_mutual_info_score(exact.labels_, model.labels_) > 0.99


@pytest.mark.parametrize("kind", ["whole", "fractions", "patchy"])
def test_weights(kind):
    rng, X = np.random.default_rng(0), patches()[:1000]
    X = np.vstack([X, X[:100]])
    weights = {
        "whole": rng.integers(0, 4, len(X)),
        "fractions": rng.uniform(0, 0.3, len(X)),
        "patchy": np.where(X[:, 0] > np.median(X[:, 0]), 3, 0.02),
    }[kind]
    model, exact = (m(min_samples=8, metric="cosine").fit(X, sample_weight=weights) for m in (SHDBSCAN, HDBSCAN))
    assert np.isclose(model.core_distances_, exact.core_distances_, equal_nan=True).mean() > 0.99
    eps = np.nanmedian(exact.core_distances_)
    labels = (m(eps, min_samples=8, metric="cosine").fit_predict(X, sample_weight=weights) for m in (SDBSCAN, DBSCAN))
    assert adjusted_mutual_info_score(*labels) > 0.99


@pytest.mark.parametrize("n_projections", ["auto", 64])
@pytest.mark.parametrize("metric", METRICS)
def test_degenerate_inputs(metric, n_projections):
    options = {"metric": metric, "n_projections": n_projections}
    for X in np.ones((5000, 3)), np.ones((5, 1)), np.arange(1.0, 7)[:, None] ** [1, 2]:
        assert (SDBSCAN(100, **options).fit_predict(X) == 0).all()
        assert (SHDBSCAN(**options).fit_predict(X) == -1).all()
    assert_array_equal(SDBSCAN(min_samples=1, **options).fit_predict([[1.0, 2]]), [0])
    assert (SDBSCAN(min_samples=10**9, **options).fit_predict(np.ones((100_000, 2))) == -1).all()
    assert ceos_graph(patches()[:7], 100, **options).nnz == 49


@pytest.mark.parametrize(("metric", "far"), [("cosine", 1), ("chi2", 1), ("jensenshannon", np.log(2) ** 0.5)])
def test_zero_rows_are_far_from_all_others(metric, far):
    X = np.vstack([np.zeros((3, 32)), patches()])
    model = SHDBSCAN(20, 10, metric=metric, **SEARCH).fit(X)
    assert_allclose(model.core_distances_[:3], far)
    assert (model.labels_[:3] == -1).all()
    assert model.labels_.max() == 11


def test_many_zero_rows_are_no_cosine_cluster():
    X = np.vstack([np.zeros((50, 32)), patches()[:500]])
    assert_array_equal(SDBSCAN(0.01).fit_predict(X), DBSCAN(0.01, metric="cosine").fit_predict(X))
    assert (DBSCAN(0.01, metric="precomputed").fit_predict(ceos_graph(X, 5))[:50] == -1).all()


@pytest.mark.parametrize("metric", ["chi2", "jensenshannon"])
@pytest.mark.parametrize("scale", [1e-310, 1e306])
def test_histograms_at_any_scale(metric, scale):
    X = patches()[:200].astype(float)
    cores = (SHDBSCAN(metric=metric).fit(X * factor).core_distances_ for factor in (1, scale))
    assert_allclose(*cores, rtol=1e-6)


def test_sparse_features():
    X = patches()[:300]
    assert_array_equal(SHDBSCAN(**SEARCH).fit_predict(scipy.sparse.csr_array(X)), SHDBSCAN(**SEARCH).fit_predict(X))
    with pytest.raises(ValueError, match="limited to 1,000,000,000 cells"):
        SDBSCAN().fit(scipy.sparse.eye_array(40_000, format="csr"))


@pytest.mark.parametrize("estimator", [SHDBSCAN, SOPTICS, SDBSCAN])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "chi2"}, "Negative values"),
        ({"metric": "jensenshannon"}, "Negative values"),
        ({"metric": "precomputed"}, "'metric' parameter"),
        ({"n_projections": 0}, "'n_projections' parameter"),
        ({"n_projections": 10**6}, "n_projections.* to 65,536"),
        ({"top_points": 0}, "'top_points' parameter"),
        ({"projection": "sparse"}, "'projection' parameter"),
    ],
)
def test_bad_fits(estimator, options, message):
    with pytest.raises(ValueError, match=message):
        estimator(**options).fit(patches()[:50] - 1)


def test_other_refusals():
    X = patches()[:50]
    for options in {"n_neighbors": 0}, {"metric": "l3"}, {"top_vectors": 1.5}, {"projection": None}:
        with pytest.raises(ValueError, match=next(iter(options))):
            ceos_graph(X, **{"n_neighbors": 5} | options)
    for metric in "cosine", "chi2":
        with pytest.raises(ValueError, match="NaN or infinity"):
            ceos_graph(np.vstack([X, np.full(32, np.nan)]), 5, metric=metric)
    for eps in None, -1.0, np.nan:
        with pytest.raises(ValueError, match="eps must be"):
            ceos_source(X, None, _core.Runtime(1, None), min_samples=5, eps=eps)
    with pytest.raises(ValueError, match="sample_weight"):
        SDBSCAN().fit(X, sample_weight=np.arange(50) - 1)
    with pytest.raises(ValueError, match="limited to 1,000,000,000"):
        SHDBSCAN(min_samples=50_000).fit(np.ones((100_000, 1)))
