"""HDBSCAN against its definition and against scikit-learn."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist, squareform
from sklearn import cluster
from sklearn.metrics import pairwise_distances

import oracles
from denscan import HDBSCAN
from oracles import by_first_row, clumps, small_data

BACKBONES = ["boruvka", "prim"]


@settings(max_examples=150)
@given(small_data(), st.data())
def test_equals_the_definition(X, data):
    min_samples = data.draw(st.integers(1, min(len(X), 12)))
    size = data.draw(st.integers(2, 12))
    method = data.draw(st.sampled_from(["eom", "leaf"]))
    halo = data.draw(st.sampled_from([0, 0.13]))
    alpha = data.draw(st.sampled_from([1, 1, 0.7, 2]))
    labels, strengths, nodes = oracles.hdbscan(cdist(X, X), min_samples, size, method, halo, alpha)
    for mst in BACKBONES:
        options = {"cluster_selection_method": method, "halo_trim_frac": halo, "alpha": alpha, "mst": mst}
        model = HDBSCAN(size, min_samples, **options).fit(X)
        assert_array_equal(model.labels_, labels)
        assert_allclose(model.probabilities_, strengths, rtol=1e-14)
        assert_allclose(model.cluster_stability_, [node.stability for node in nodes], rtol=1e-13)
        assert_array_equal(model.cluster_birth_, [node.birth for node in nodes])


@pytest.mark.parametrize("dim", [1, 2, 3, 7])
@pytest.mark.parametrize("min_samples", [1, 2, 4, 9, 14, 20, 32, 33, 150])
def test_tree_equals_brute_force(simd_level, dim, min_samples):
    for X in clumps(701, dim), np.round(clumps(600, dim) * 2):
        core, reach = oracles.mutual_reachability(cdist(X, X), min_samples)
        for mst in BACKBONES:
            model = HDBSCAN(min_samples=min_samples, mst=mst).fit(X)
            i, j, weight = model.minimum_spanning_tree_.T
            assert_allclose(model.core_distances_, core, rtol=1e-15)
            assert_allclose(weight, oracles.tree_weights(reach), rtol=1e-15)
            assert_allclose(weight, reach[i.astype(int), j.astype(int)], rtol=1e-15)


@pytest.mark.parametrize("mst", BACKBONES)
@pytest.mark.parametrize(
    ("metric", "params"),
    [
        *[(name, {}) for name in ("sqeuclidean", "manhattan", "chebyshev", "cosine", "haversine", "minkowski")],
        *[("minkowski", {"p": p}) for p in (0.5, 1, 3, np.inf)],
        ("minkowski", {"p": 3, "w": [1, 5]}),
        *[(name, {}) for name in ("canberra", "seuclidean", "mahalanobis")],
        (lambda a, b, power: np.abs(a - b).sum() ** power, {"power": 0.5}),
    ],
)
def test_metrics(simd_level, metric, params, mst):
    X = clumps(60 if callable(metric) else 300, 2) / 4 - 1.2
    core, reach = oracles.mutual_reachability(pairwise_distances(X, metric=metric, **params), 6)
    model = HDBSCAN(6, metric=metric, metric_params=params, mst=mst).fit(X)
    assert_allclose(model.core_distances_, core, rtol=1e-9, atol=1e-15)
    assert_allclose(model.minimum_spanning_tree_[:, 2], oracles.tree_weights(reach), rtol=1e-9, atol=1e-15)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"cluster_selection_method": "leaf"},
        {"allow_single_cluster": True, "min_cluster_size": 200},
        {"allow_single_cluster": True, "min_cluster_size": 90},
        {"max_cluster_size": 40},
        {"alpha": 0.8, "min_samples": 1},
    ],
)
def test_equals_scikit_learn_without_ties(seed, options):
    X, options = clumps(500, 2 + seed, seed), {"min_cluster_size": 8, "min_samples": 2} | options
    ours, theirs = HDBSCAN(**options).fit(X), cluster.HDBSCAN(**options).fit(X)
    assert_array_equal(ours.labels_, by_first_row(theirs.labels_))
    assert_allclose(ours.probabilities_, theirs.probabilities_, rtol=1e-12)


@pytest.mark.parametrize("dim", [2, 3, 5])
@pytest.mark.parametrize("rounded", [False, True])
def test_rows_threads_and_backbone_change_nothing(dim, rounded):
    X = clumps(70_001 if dim == 2 else 12_000, dim)
    X = np.round(X * 16) if rounded else X
    model = HDBSCAN(15, 7, n_jobs=1).fit(X)
    assert_allclose(model.core_distances_, KDTree(X).query(X, [7])[0].ravel(), rtol=1e-15)
    threaded = HDBSCAN(15, 7, n_jobs=5).fit(X)
    for name in "labels_", "probabilities_", "minimum_spanning_tree_", "condensed_tree_", "cluster_stability_":
        assert_array_equal(getattr(threaded, name), getattr(model, name))
    order = np.random.default_rng(0).permutation(len(X))
    shuffled = HDBSCAN(15, 7, mst="auto" if dim == 2 else "prim").fit(X[order])
    assert_array_equal(shuffled.labels_, by_first_row(model.labels_[order]))
    assert_array_equal(shuffled.probabilities_, model.probabilities_[order])
    assert_array_equal(np.sort(shuffled.cluster_stability_), np.sort(model.cluster_stability_))
    assert_array_equal(shuffled.minimum_spanning_tree_[:, 2], model.minimum_spanning_tree_[:, 2])


@settings(max_examples=60)
@given(small_data(), st.integers(1, 9), st.integers(2, 12), st.sampled_from(BACKBONES), st.integers(0, 99))
def test_integer_weights_equal_copies(X, min_samples, size, mst, seed):
    weights = np.random.default_rng(seed).choice([0, 1, 1, 2, 3, 14], len(X))
    weights[0] = 9
    weighted = HDBSCAN(size, min_samples, mst=mst).fit(X, sample_weight=weights)
    copied = HDBSCAN(size, min_samples).fit(np.repeat(X, weights, axis=0))
    for name in "labels_", "probabilities_", "core_distances_":
        assert_array_equal(np.repeat(getattr(weighted, name), weights), getattr(copied, name))
    assert_array_equal(weighted.cluster_stability_, copied.cluster_stability_)
    assert (weighted.labels_[weights == 0] == -1).all()


def test_fractional_weights_scale_the_sizes():
    X = clumps(400, 2)
    tenths = HDBSCAN(2, 1).fit_predict(X, sample_weight=np.full(400, 0.1))
    assert_array_equal(tenths, HDBSCAN(20, 10).fit_predict(X))


def test_trees_describe_the_hierarchy():
    X = clumps(200, 2)
    model = HDBSCAN(6).fit(X)
    _, reach = oracles.mutual_reachability(cdist(X, X), 6)
    assert hierarchy.is_valid_linkage(model.single_linkage_tree_)
    expected = hierarchy.cophenet(hierarchy.linkage(squareform(reach, checks=False), "single"))
    assert_allclose(hierarchy.cophenet(model.single_linkage_tree_), expected, rtol=1e-15)

    nodes = [oracles.condense(reach, 6)]
    for node in nodes:
        nodes.extend(node.children)
    table = model.condensed_tree_
    points, clusters = table[table["child"] < 200], table[table["child"] > 200]
    assert dict(points[["child", "lambda_val"]].tolist()) == {p: v for node in nodes for p, v in node.shed.items()}
    assert sorted(clusters[["lambda_val", "child_size"]].tolist()) == sorted(
        (n.birth, len(n.points)) for n in nodes[1:]
    )


def test_published_tree_weights(shared):
    folder = shared / "data/smlm"
    rows = [line.split("|") for line in (folder / "SOURCES.md").read_text().partition("## truth/")[2].splitlines()]
    expected = {row[1].strip(" `"): row[-3:-1] for row in rows if len(row) > 5 and ".csv" in row[1]}
    assert len(expected) == 8
    for name, weights in expected.items():
        X = np.loadtxt(folder / "truth" / name, delimiter=",")[:, :-1]
        for min_samples, weight in zip((5, 15), weights, strict=True):
            found = HDBSCAN(min_samples=min_samples).fit(X).minimum_spanning_tree_[:, 2].sum()
            assert found == pytest.approx(float(weight), rel=1e-9)
