import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn import cluster
from sklearn.metrics.pairwise import haversine_distances, manhattan_distances
from sklearn.neighbors import kneighbors_graph

import denscan
from denscan import AgglomerativeClustering, _core, linkage
from denscan._core import linkage as core
from denscan._core.hdbscan import linkage_matrix
from denscan.engine.linkage import agglomerate, cut_tree
from oracles import by_first_row, clumps

REDUCIBLE = ["complete", "average", "ward"]
METHODS = ["single", *REDUCIBLE]
SEARCHES = {
    "centroids": {"search": core.Search.centroids},
    "scan": {"search": core.Search.scan},
    "rows": {"search": core.Search.rows},
    "few rows": {"search": core.Search.rows, "row_budget": 0},
}


def merges(X, method, threads=2, **options):
    runtime = _core.Runtime(threads, None)
    space = _core.Space(np.asarray(X, float), _core.MetricKind.euclidean, 2, runtime)
    return core.from_space(space, core.Linkage[method], None, runtime, **options)


def searched(X, method, search, threads=2):
    return linkage_matrix(merges(X, method, threads, **SEARCHES[search]), _core.Runtime(1, None)).reshape(-1, 4)


def assert_same_tree(Z, expected, rtol=1e-10):
    assert_array_equal(Z[:, [0, 1, 3]], expected[:, [0, 1, 3]])
    assert_allclose(Z[:, 2], expected[:, 2], rtol=rtol)


def assert_greedy(Z, X, method):
    """Replays the merges: each must join a closest pair of clusters, at its distance."""
    X = np.asarray(X, float)

    def apart(a, b):
        if method == "ward":
            return np.sqrt(2 * len(a) * len(b) / (len(a) + len(b))) * np.linalg.norm(X[a].mean(0) - X[b].mean(0))
        return {"single": np.min, "complete": np.max, "average": np.mean}[method](cdist(X[a], X[b]))

    live = {row: [row] for row in range(len(X))}
    gaps = {(a, b): apart([a], [b]) for a in live for b in live if a < b}
    for node, (a, b, height, size) in enumerate(Z, len(X)):
        assert height == pytest.approx(gaps[a, b], abs=1e-9)
        assert height <= min(gaps.values()) + 1e-9
        merged = live.pop(a) + live.pop(b)
        assert size == len(merged)
        gaps = {pair: gap for pair, gap in gaps.items() if a not in pair and b not in pair}
        gaps |= {(other, node): apart(rows, merged) for other, rows in live.items()}
        live[node] = merged


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("n", "dim"), [(2, 1), (3, 2), (9, 1), (700, 1), (2500, 2), (1500, 3), (900, 7), (400, 90), (150, 300)]
)
def test_equals_scipy(method, n, dim):
    X = clumps(n, dim, seed=n)
    assert_same_tree(linkage(X, method), hierarchy.linkage(X, method))


@pytest.mark.parametrize("method", REDUCIBLE)
@pytest.mark.parametrize("search", SEARCHES)
def test_every_search_and_kernel_equals_scipy(method, search, simd_level):
    X = clumps(600, 4)
    assert_same_tree(searched(X, method, search), hierarchy.linkage(X, method))


@pytest.mark.parametrize("method", REDUCIBLE)
@pytest.mark.parametrize("search", SEARCHES)
def test_threads_and_kernels_change_no_bit(method, search):
    X = clumps(6000 if search == "centroids" else 1200, 2).round(1)
    expected = searched(X, method, search, threads=1)
    try:
        for threads, level in enumerate(_core.SimdLevel, 2):
            _core.limit_simd(level)
            assert_array_equal(searched(X, method, search, threads), expected)
    finally:
        _core.limit_simd(_core.SimdLevel.avx512)


def test_threads_change_no_bit_of_single_linkage():
    X = clumps(50_000, 2).round(2)
    assert_array_equal(linkage(X, n_jobs=1), linkage(X, n_jobs=5))


@given(
    arrays(np.int8, st.tuples(st.integers(2, 40), st.integers(1, 3)), elements=st.integers(-3, 3), fill=st.nothing()),
    st.sampled_from(METHODS),
    st.sampled_from(list(SEARCHES)),
)
def test_ties_give_a_valid_hierarchy(X, method, search):
    assert_greedy(searched(X, method, search), X, method)


def test_complete_linkage_of_large_hollow_clusters():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 3))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    for points in X, X[:, :2] / np.linalg.norm(X[:, :2], axis=1, keepdims=True):
        assert_array_equal(linkage(points, "complete")[:, 2], hierarchy.linkage(points, "complete")[:, 2])


@pytest.mark.parametrize("method", ["single", "complete", "average"])
@pytest.mark.parametrize("dim", [3, 20])
@pytest.mark.parametrize(
    ("metric", "params"),
    [
        *[(name, {}) for name in ["cityblock", "sqeuclidean", "cosine", "canberra", "seuclidean", "mahalanobis"]],
        ("minkowski", {"p": 3}),
        ("minkowski", {"p": 0.5}),
    ],
)
def test_other_metrics(method, dim, metric, params):
    X = clumps(250, dim)
    expected = hierarchy.linkage(pdist(X, metric, **params), method)
    assert_same_tree(linkage(X, method, metric, metric_params=params), expected, rtol=1e-7)


@pytest.mark.parametrize("method", ["single", "complete", "average"])
def test_chebyshev_and_haversine(method):
    X = clumps(300, 2) / 4 - 1.2
    expected = hierarchy.linkage(squareform(haversine_distances(X), checks=False), method)
    assert_same_tree(linkage(X, method, "haversine"), expected, rtol=1e-8)
    # Chebyshev distances tie between clusters, so only the first merges are certain.
    assert_same_tree(linkage(X, method, "chebyshev")[:60], hierarchy.linkage(X, method, "chebyshev")[:60])


@pytest.mark.parametrize("method", METHODS)
def test_condensed_precomputed_and_sparse_input(method):
    X = clumps(200, 5)
    expected = hierarchy.linkage(X, method)
    assert_same_tree(linkage(pdist(X), method), expected)
    wide = sparse.hstack([sparse.csr_array(X), sparse.csr_array((200, 100_000))])
    assert_same_tree(linkage(wide, method), expected, rtol=1e-7)
    if method != "ward":
        upper = np.triu(cdist(X, X)) - np.tri(200)
        before = upper.copy()
        assert_same_tree(linkage(upper, method, "precomputed"), expected)
        assert_array_equal(upper, before)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dim", [2, 30])
def test_extreme_scales_and_a_far_origin(method, dim):
    X = np.round(clumps(300, dim) * 2**20) / 2**20
    expected = linkage(X, method)
    for factor in 2.0**-660, 2.0**660:
        assert_same_tree(linkage(X * factor, method), expected * [1, 1, factor, 1])
    assert_same_tree(linkage(X + 3e9, method), expected)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("dim", "metric"), [(2, "euclidean"), (30, "euclidean"), (3, "precomputed")])
def test_integer_weights_are_copies(method, dim, metric):
    if (method, metric) == ("ward", "precomputed"):
        metric = "l2"
    X, weights = clumps(200, dim), np.random.default_rng(0).integers(0, 4, 200)
    Z = linkage(cdist(X, X) if metric == "precomputed" else X, method, metric, sample_weight=weights)
    expected = hierarchy.linkage(X.repeat(weights, axis=0), method)
    assert hierarchy.is_valid_linkage(Z)
    assert_allclose(Z[Z[:, 2] > 0, 2], expected[expected[:, 2] > 0, 2], rtol=1e-10)
    labels = cut_tree(Z, n_clusters=9)
    assert_array_equal(by_first_row(labels.repeat(weights)), by_first_row(cut_tree(expected, n_clusters=9)))
    assert_array_equal(labels, labels[weights > 0][cdist(X, X[weights > 0]).argmin(axis=1)])


@pytest.mark.parametrize("method", METHODS)
def test_one_row_holds_all_the_weight(method):
    X = clumps(5, 2)
    assert not linkage(X, method, sample_weight=[0, 0, 2, 0, 0])[:, 2].any()
    assert not linkage(pdist(X), method, sample_weight=[0, 0, 2, 0, 0])[:, 2].any()


@pytest.mark.parametrize("method", METHODS)
def test_chains_lattices_and_heaps_finish(method):
    steps = np.arange(20_000)
    lattice = np.column_stack(np.divmod(steps, 150))
    for X in (1.001**steps)[:, None], lattice, np.ones((200_000, 2)), np.eye(400):
        Z = linkage(X, method)
        assert (np.diff(Z[:, 2]) >= 0).all()
        assert Z[-1, 3] == len(X)
        assert len(np.unique(cut_tree(Z, n_clusters=77))) == 77


@pytest.mark.parametrize("method", REDUCIBLE)
@pytest.mark.parametrize("search", SEARCHES)
def test_a_limit_leaves_out_only_the_merges_above_it(method, search):
    X = clumps(1500, 2)
    heights = np.sort(merges(X, method)["weight"])
    for count in 1, 700, 1480:
        limit = heights[count - 1 : count + 1].mean()
        assert_allclose(np.sort(merges(X, method, limit=limit, **SEARCHES[search])["weight"]), heights[:count])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "cut", [{"n_clusters": 1}, {"n_clusters": 23}, {"n_clusters": 300}, {"n_clusters": None, "distance_threshold": 0.8}]
)
def test_estimator_equals_scikit_learn(method, cut):
    X = clumps(300, 3)
    ours = AgglomerativeClustering(linkage=method, **cut).fit(X)
    # For single linkage, scikit-learn orders each pair as SciPy does only if the distances are precomputed.
    metric, data = ("precomputed", cdist(X, X)) if method == "single" else ("euclidean", X)
    theirs = cluster.AgglomerativeClustering(linkage=method, metric=metric, **cut).fit(data)
    for name in "labels_", "children_", "n_clusters_", "n_leaves_", "n_connected_components_":
        assert_array_equal(getattr(ours, name), getattr(theirs, name), strict=True)
    assert hasattr(ours, "distances_") == hasattr(theirs, "distances_")
    assert_allclose(getattr(ours, "distances_", 0), getattr(theirs, "distances_", 0))
    assert_array_equal(agglomerate(X, linkage=method, **cut), ours.labels_)


@pytest.mark.parametrize(("method", "height"), [("single", 2), ("complete", 3), ("average", 2.5), ("ward", 1)])
def test_a_merge_at_the_threshold_does_not_happen(method, height):
    def count(threshold):
        return (
            AgglomerativeClustering(None, linkage=method, distance_threshold=threshold).fit([[0], [1], [3]]).n_clusters_
        )

    assert count(height) == count(np.nextafter(height, 9)) + 1


def test_both_kinds_of_callable_metric():
    X = clumps(40, 3)
    expected = AgglomerativeClustering(5, linkage="average", metric="manhattan").fit_predict(X)
    for metric in manhattan_distances, lambda u, v: np.abs(u - v).sum():
        assert_array_equal(AgglomerativeClustering(5, linkage="average", metric=metric).fit_predict(X), expected)


def test_connectivity_and_memory(tmp_path):
    X = clumps(100, 2)
    graph = kneighbors_graph(X, 30)
    expected = cluster.AgglomerativeClustering(4, connectivity=graph).fit_predict(X)
    assert_array_equal(AgglomerativeClustering(4, connectivity=graph).fit_predict(X), expected)
    with pytest.raises(ValueError, match="connectivity cannot be combined"):
        AgglomerativeClustering(4, connectivity=graph).fit(X, sample_weight=np.arange(100))
    for count in 3, 6:
        cached = AgglomerativeClustering(count, memory=str(tmp_path)).fit_predict(X)
        assert_array_equal(cached, AgglomerativeClustering(count).fit_predict(X))
    assert len(list(tmp_path.rglob("output.pkl"))) == 1


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (np.eye(3), {"distance_threshold": 1}, "Exactly one of"),
        (np.eye(3), {"n_clusters": None}, "Exactly one of"),
        (np.eye(3), {"n_clusters": 4}, "more clusters than samples"),
        (np.eye(3), {"linkage": "median"}, "linkage"),
        (np.eye(3), {"metric": "manhattan"}, "Ward can only work with euclidean"),
        (np.eye(3), {"metric": "precomputed"}, "Ward can only work with euclidean"),
        (np.eye(1), {"n_clusters": 1}, "sample"),
        (np.array([[0.0], [np.nan], [1]]), {}, "NaN"),
        (np.array([[0.0], [-np.inf], [1]]), {"linkage": "single"}, "infinity"),
        (np.eye(3)[:, :2], {"linkage": "average", "metric": "cosine"}, "zero vectors"),
        (np.eye(3)[:, :2], {"linkage": "average", "metric": "precomputed"}, "square"),
        (np.eye(3) - 1, {"linkage": "average", "metric": "precomputed"}, "Negative"),
        (np.ones((3, 2)), {"linkage": "average", "metric": "correlation"}, "NaN distance"),
    ],
)
def test_bad_input_is_named(X, options, message):
    with pytest.raises(ValueError, match=message):
        AgglomerativeClustering(**options).fit(X)
    with pytest.raises(ValueError, match=message):
        agglomerate(X, **{"n_clusters": 2} | options)


@pytest.fixture
def ax():
    from matplotlib.figure import Figure

    return Figure().subplots()


def test_dendrogram_is_truncated_and_coloured(ax):
    model = AgglomerativeClustering(4).fit(clumps(5000, 2))
    assert denscan.plot.dendrogram(model, max_leaves=20, ax=ax) is ax
    sizes = [label.get_text() for label in ax.get_xticklabels()]
    assert len(sizes) == 20
    assert sum(int(size[1:-1]) if size.startswith("(") else 1 for size in sizes) == 5000
    assert len({tuple(lines.get_color()[0]) for lines in ax.collections}) == 5


@pytest.mark.parametrize("X", [np.ones((7, 1)), np.r_[0:6, np.nan][:, None]])
def test_dendrogram_of_flat_and_infinite_trees(X, ax):
    denscan.plot.dendrogram(denscan.HDBSCAN(2).fit(X), ax=ax)
    assert sorted(int(label.get_text()) for label in ax.get_xticklabels()) == list(range(7))
