import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import pairwise_distances

import denscan
import oracles
from denscan import DBSCAN, HDBSCAN, _core, dbcv
from denscan.engine.targets import Targets
from oracles import by_first_row, clumps

RESULTS = ["outlier_scores_", "cluster_persistence_", "relative_validity_"]


class Definitions:
    """The extras of a fit, straight from the brute-force hierarchy."""

    def __init__(self, X, min_samples, size, method="eom", metric="euclidean", alpha=1.0):
        self.X, self.min_samples, self.metric, self.alpha = X, min_samples, metric, alpha
        distances = self.distances(X)
        np.fill_diagonal(distances, 0)
        self.core, reach = oracles.mutual_reachability(distances, min_samples, alpha)
        self.root = oracles.condense(reach, size)
        chosen = oracles.leaves(self.root) if method == "leaf" else oracles.excess_of_mass(self.root, False)[1]
        self.chosen = sorted(chosen, key=lambda node: node.points.min())
        self.home = {row: node for node in self.below(self.root) for row in node.shed}
        self.exemplars = [
            sorted(row for n in self.below(node) if not n.children for row in n.shed if n.shed[row] == n.death)
            for node in self.chosen
        ]

    def distances(self, new):
        if self.metric == "haversine":
            return pairwise_distances(new, self.X, "haversine")
        return cdist(new, self.X, self.metric)

    def below(self, node):
        return [node, *(n for child in node.children for n in self.below(child))]

    def place(self, distances):
        near = np.argsort(distances)[: 2 * self.min_samples]
        reach = np.maximum(distances[near] / self.alpha, self.core[near]).clip(distances[near[self.min_samples - 1]])
        return near[reach.argmin()], 1 / reach.min()

    def predict(self, distances):
        row, level = self.place(distances)
        for label, node in enumerate(self.chosen):
            if row in node.points and level > node.birth:
                return label, min(level / node.death, 1)
        return -1, 0

    def membership(self, distances, row, level):
        home = self.home[row]
        level = min(level, home.shed[row])
        partings = []
        for node in self.chosen:
            common = [n for n in self.below(self.root) if row in n.points and set(node.points) <= set(n.points)][-1]
            partings.append(level if common is node else min(level, common.death))
        gaps = np.array([distances[rows].min() for rows in self.exemplars])
        vector = (1 / gaps if gaps.all() else gaps == 0) * np.exp(np.exp(-home.death / np.array(partings)))
        longest = self.chosen[np.lexsort((gaps, -np.array(partings)))[0]]
        return vector / vector.sum() * max(partings) / max(level, longest.death)


@pytest.mark.parametrize("method", ["eom", "leaf"])
@pytest.mark.parametrize("dim", [2, 20])
def test_scores_follow_their_definitions(method, dim):
    X = clumps(260, dim)
    model, truth = HDBSCAN(6, 4, cluster_selection_method=method).fit(X), Definitions(X, 4, 6, method)
    densest = [max(node.death for node in truth.below(truth.home[row])) for row in range(len(X))]
    levels = np.array([truth.home[row].shed[row] for row in range(len(X))])
    assert_allclose(model.outlier_scores_, 1 - levels / densest, atol=1e-12)
    assert_allclose(model.cluster_persistence_, [n.stability / len(n.points) / levels.max() for n in truth.chosen])
    for ours, rows in zip(model.exemplars_, truth.exemplars, strict=True):
        assert_array_equal(ours, X[rows])
    expected = [truth.membership(distances, row, np.inf) for row, distances in enumerate(truth.distances(X))]
    assert_allclose(model.membership_vectors(), expected)
    assert_array_equal(model.membership_vectors(X), model.membership_vectors())


@pytest.mark.parametrize(
    ("metric", "dim", "alpha"),
    [
        *[(metric, 3, 1.0) for metric in ["euclidean", "cityblock", "sqeuclidean", "cosine", "canberra"]],
        ("haversine", 2, 1.0),
        ("euclidean", 2, 0.7),
        ("euclidean", 70, 1.0),
        ("cosine", 20, 1.0),
    ],
)
def test_new_points_follow_the_definitions(metric, dim, alpha):
    points = clumps(400, dim) / 4 - 1.2
    X, new = points[:300], points[300:]
    model = HDBSCAN(8, 5, metric=metric, alpha=alpha).fit(X)
    truth = Definitions(X, 5, 8, metric=metric, alpha=alpha)
    labels, strengths = model.predict(new, return_strength=True)
    expected = np.array([truth.predict(distances) for distances in truth.distances(new)])
    assert_array_equal(labels, expected[:, 0])
    assert_allclose(strengths, expected[:, 1], rtol=1e-6)
    assert labels.max() > 0
    vectors = [truth.membership(distances, *truth.place(distances)) for distances in truth.distances(new)]
    assert_allclose(model.membership_vectors(new), vectors, rtol=1e-6)


@pytest.mark.parametrize(
    ("metric", "params"),
    [("euclidean", None), ("cosine", None), ("chebyshev", None), ("minkowski", {"p": 3}), ("minkowski", {"p": 0.5})],
)
def test_every_index_gives_the_answers_of_a_plain_scan(metric, params, simd_level):
    """Rounded rows tie, and small weights make the first list of neighbours too short."""
    X = clumps(3000, 2).round(1) + 1
    new = np.vstack(
        [clumps(200, 2).round(2) + 1, [[0, 0], [1e-40, 0], [-1e12, 5], [1e45, 1e45], [1e140, 0], [0, 1e308]]]
    )
    cores, weights, labels = np.random.default_rng(0).integers(1, 9, (3, len(X))) / [[30], [8], [1]]
    runtime = _core.Runtime(2, None)

    def answers(zero_columns, prunable):
        pad = ((0, 0), (0, zero_columns))
        targets, queries = Targets(np.pad(X, pad), metric, params, runtime, prunable=prunable), np.pad(new, pad)
        lowest = targets.lowest_labels(
            queries, labels.astype(np.int32), 0.005 if metric == "cosine" else 0.255, runtime
        )
        # Among copies of a row, any may be the one that a query equals.
        lowest[(new[:, None] == X).all(axis=2).any(axis=1) | (metric == "cosine")] = 0
        return *targets.attach(queries, cores, weights, 4, 1, runtime), lowest

    for zero_columns in 0, 12:
        assert_array_equal(answers(zero_columns, prunable=True), answers(0, prunable=False))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"cluster_selection_epsilon": 0.9},
        {"cluster_selection_method": "leaf", "halo_trim_frac": 0.3},
        {"allow_single_cluster": True, "min_cluster_size": 300},
        {"allow_single_cluster": True, "cluster_selection_epsilon": 5},
        {"max_cluster_size": 70},
        {"metric": "seuclidean"},
        {"metric": "mahalanobis"},
        {"metric": lambda u, v: np.abs(u - v).max(), "min_cluster_size": 4},
    ],
)
def test_training_rows_keep_their_labels_and_far_points_are_noise(options):
    X = clumps(80 if callable(options.get("metric")) else 500, 3).round(1)
    model = HDBSCAN(**{"min_cluster_size": 10, "min_samples": 4} | options).fit(X)
    assert model.labels_.max() >= 0
    assert_array_equal(model.predict(X, return_strength=True), [model.labels_, model.probabilities_])
    far = np.array([[1e3, 0, 0], [0, -1e9, 0]])
    assert_array_equal(model.predict(far, return_strength=True), [[-1, -1], [0, 0]])
    assert model.membership_vectors(far).sum(axis=1).max() < 0.01


@pytest.mark.parametrize("metric", ["cosine", "euclidean", "manhattan", "chi2", "jensenshannon"])
def test_the_approximate_twins_have_the_same_model(metric):
    points = np.abs(clumps(700, 12))
    X, new = points[:600], points[600:]
    model = denscan.SHDBSCAN(10, metric=metric, store_centers="both", random_state=0).fit(X)
    assert_array_equal(model.predict(X, return_strength=True), [model.labels_, model.probabilities_])
    assert np.mean(model.predict(X + 1e-5) == model.labels_) > 0.98
    assert_array_equal(model.predict(np.zeros((1, 12)) - 99 * (metric in ("euclidean", "manhattan"))), [-1])
    labels = model.predict(new)
    assert set(labels) >= set(range(8))
    assert np.mean(model.membership_vectors(new).argmax(axis=1)[labels >= 0] == labels[labels >= 0]) > 0.9
    assert_array_equal(model.predict(model.medoids_), np.arange(len(model.exemplars_)))
    recut = model.recut(min_cluster_size=70)
    assert recut.recall_ == model.recall_
    assert_array_equal(recut.labels_, clone(recut).fit_predict(X))
    flat = denscan.SDBSCAN("auto", metric=metric, random_state=0).fit(X)
    assert_array_equal(flat.predict(X), flat.labels_)


def test_new_points_beside_training_rows_follow_the_selection():
    X = clumps(900, 2)
    for options in {"cluster_selection_epsilon": 0.5}, {"halo_trim_frac": 0.4}, {"allow_single_cluster": True}:
        model = HDBSCAN(600 if "allow_single_cluster" in options else 15, 5, **options).fit(X)
        assert np.mean(model.predict(X + 1e-9) == model.labels_) > 0.97


@pytest.mark.parametrize("most_cells", [0, 10**6], ids=["kept sparse", "densified"])
def test_sparse_features_on_either_side(most_cells, monkeypatch):
    monkeypatch.setattr("denscan.engine.sources._MOST_CELLS", most_cells)
    X = np.pad(clumps(200, 4), ((0, 0), (0, 3)))
    new = X + np.pad(clumps(200, 4, seed=1) / 99, ((0, 0), (0, 3)))
    for metric in "euclidean", "cosine":
        dense = HDBSCAN(8, metric=metric, store_centers="both").fit(X)
        model = clone(dense).fit(sparse.csr_array(X))
        assert_array_equal(model.predict(sparse.csr_matrix(X)), dense.labels_)
        assert_array_equal(model.predict(new), dense.predict(sparse.coo_array(new)))
        assert_allclose(model.membership_vectors(), dense.membership_vectors(), atol=1e-4)
        assert_allclose(model.centroids_, dense.centroids_)
        assert_array_equal(model.medoids_, dense.medoids_)


@pytest.mark.parametrize("factor", [2.0**-660, 2.0**660])
def test_extreme_scales(factor):
    X, new = clumps(300, 2), clumps(400, 2)
    plain, model = HDBSCAN(10, store_centers="both").fit(X), HDBSCAN(10, store_centers="both").fit(X * factor)
    assert_allclose(model.predict(new * factor, True), plain.predict(new, True))
    assert_allclose(model.membership_vectors(new * factor), plain.membership_vectors(new))
    assert_allclose(model.medoids_ / factor, plain.medoids_)
    for name in RESULTS:
        assert_allclose(getattr(model, name), getattr(plain, name))
    assert dbcv(X * factor, model.labels_) == pytest.approx(dbcv(X, model.labels_))
    assert_array_equal(plain.predict([[1e308, -1e308]]), [-1])


def test_rows_that_took_no_part():
    X = clumps(200, 2)
    odd = np.vstack([[np.nan, 0], [0, np.inf], X])
    plain, model = HDBSCAN(10, store_centers="both").fit(X), HDBSCAN(10, store_centers="both").fit(odd)
    assert_array_equal(model.predict(odd, return_strength=True), [model.labels_, model.probabilities_])
    assert_array_equal(model.predict(odd[:2]), [-3, -2])
    assert_array_equal(model.membership_vectors(), np.pad(plain.membership_vectors(), ((2, 0), (0, 0))))
    assert_array_equal(model.membership_vectors(odd), model.membership_vectors())
    assert_array_equal(model.outlier_scores_, np.r_[0, 0, plain.outlier_scores_])
    assert_array_equal(model.dbscan_clustering(0.5), np.r_[-3, -2, plain.dbscan_clustering(0.5)])
    for name in "centroids_", "medoids_", "cluster_persistence_":
        assert_array_equal(getattr(model, name), getattr(plain, name))


def test_integer_weights_are_copies():
    X, new, weights = clumps(300, 2), clumps(350, 2), np.random.default_rng(0).integers(0, 4, 300)
    weighted = HDBSCAN(12, 6, store_centers="both").fit(X, sample_weight=weights)
    copied = clone(weighted).fit(X.repeat(weights, axis=0))
    assert_array_equal(weighted.predict(new, True), copied.predict(new, True))
    assert_allclose(weighted.membership_vectors(new), copied.membership_vectors(new))
    assert_allclose(weighted.outlier_scores_.repeat(weights), copied.outlier_scores_)
    assert_array_equal(weighted.dbscan_clustering(0.3, 3).repeat(weights), copied.dbscan_clustering(0.3, 3))
    for name in "centroids_", "medoids_", "cluster_persistence_":
        assert_allclose(getattr(weighted, name), getattr(copied, name))


@given(
    arrays(np.int8, st.tuples(st.integers(4, 50), st.integers(1, 2)), elements=st.integers(-3, 3)),
    st.integers(2, 8),
    st.integers(1, 4),
    st.booleans(),
    st.sampled_from(["eom", "leaf"]),
    st.sampled_from([0, 1.5]),
)
def test_everything_is_in_range_on_duplicates(X, size, min_samples, single, method, epsilon):
    options = {"allow_single_cluster": single, "cluster_selection_method": method, "store_centers": "both"}
    model = HDBSCAN(size, min_samples, epsilon, **options).fit(X)
    k = model.labels_.max() + 1
    assert_array_equal(model.predict(X), model.labels_)
    vectors = np.vstack([model.membership_vectors(), model.membership_vectors(X + 0.3)])
    assert vectors.shape == (2 * len(X), k)
    assert len(model.exemplars_) == len(model.cluster_persistence_) == len(model.medoids_) == len(model.centroids_) == k
    assert all(len(rows) for rows in model.exemplars_)
    strengths = model.predict(X + 0.3, return_strength=True)[1]
    for values in vectors, vectors.sum(axis=1), model.outlier_scores_, model.cluster_persistence_, strengths:
        assert ((values >= 0) & (values <= 1)).all()
    assert abs(model.relative_validity_) <= 1
    assert abs(dbcv(X, model.labels_)) <= 1


@pytest.mark.parametrize("heaps", [1, 2, 3])
def test_a_far_stray_among_duplicates_scores_highest(heaps):
    X = np.r_[np.repeat([0.0, 1, 3][:heaps], 20), 100][:, None]
    model = HDBSCAN(allow_single_cluster=heaps == 1).fit(X)
    assert model.outlier_scores_[-1] > model.outlier_scores_[:-1].max()
    assert_array_equal(model.membership_vectors()[:-1].argmax(axis=1), model.labels_[:-1])


def test_memberships_where_every_point_is_an_exemplar():
    grid = np.column_stack(np.divmod(np.arange(2500.0), 50))
    X = np.vstack([grid, grid + np.array([80, 0])])
    model = HDBSCAN(10, 2).fit(X)
    assert [len(rows) for rows in model.exemplars_] == [2500, 2500]
    assert_allclose(model.membership_vectors(), np.eye(2)[model.labels_])
    left, right = model.membership_vectors([[59.0, 7]])[0]
    assert left / right == pytest.approx(21 / 10 * np.exp(np.exp(-np.hypot(10, 1)) - np.exp(-31)))


def test_no_clusters():
    X = clumps(30, 2)
    model = HDBSCAN(25, store_centers="both").fit(X)
    assert_array_equal(model.predict(X + 0.01), np.full(30, -1))
    assert model.membership_vectors().shape == model.membership_vectors(X).shape == (30, 0)
    assert model.centroids_.shape == model.medoids_.shape == (0, 2)
    assert (model.exemplars_, model.cluster_persistence_.size, model.relative_validity_) == ([], 0, 0)


def brute_force_dbcv(distances, labels, dim):
    parts = []
    for label in range(labels.max() + 1):
        rows = np.flatnonzero(labels == label)
        inside = distances[np.ix_(rows, rows)]
        others = inside[~np.eye(len(rows), dtype=bool)].reshape(len(rows), -1)
        core = np.mean(others**-dim, axis=1) ** (-1 / dim)
        reach, tree, edges = np.maximum(inside, np.maximum.outer(core, core)), [0], []
        while len(tree) < len(rows):
            edges.append(min((reach[a, b], b, a) for a in tree for b in range(len(rows)) if b not in tree))
            tree.append(edges[-1][1])
        inner = np.bincount([end for _, *ends in edges for end in ends]) > 1
        sparseness = max([w for w, a, b in edges if inner[a] and inner[b]] or [w for w, _, _ in edges])
        parts.append((len(rows), sparseness, rows[inner], core[inner]))
    total = 0
    for size, sparseness, rows, core in parts:
        apart = min(
            np.maximum(distances[np.ix_(rows, far)], np.maximum.outer(core, far_core)).min()
            for _, _, far, far_core in parts
            if far is not rows
        )
        total += size * (apart - sparseness) / max(apart, sparseness)
    return total / len(labels)


@pytest.mark.parametrize(("dim", "metric"), [(2, "euclidean"), (9, "cityblock"), (4, "cosine"), (3, "canberra")])
def test_dbcv_follows_its_definition(dim, metric):
    X = clumps(300, dim)
    distances = cdist(X, X, metric)
    for labels in HDBSCAN(8).fit_predict(X), np.arange(300) % 9 - 1:
        expected = pytest.approx(brute_force_dbcv(distances, labels, dim))
        assert dbcv(X, labels, metric=metric) == expected
        assert dbcv(distances, labels * 10**9, metric="precomputed", dim=dim) == expected


def test_dbcv_at_its_edges():
    X = clumps(100, 700)
    labels = HDBSCAN().fit_predict(X)
    assert 0.3 < dbcv(X, labels) < 1
    assert dbcv(X, np.zeros(100, int)) == dbcv(X, np.full(100, -1)) == dbcv(X, np.arange(100)) == 0
    assert dbcv([[0], [0], [0], [5], [5]], [0, 0, 0, 1, 1]) == 1
    for bad in labels[1:], labels + 0.5:
        with pytest.raises(ValueError, match="labels must be 100 integers"):
            dbcv(X, bad)
    with pytest.raises(ValueError, match="dimension in dim"):
        dbcv(cdist(X, X), labels, metric="precomputed")


def test_relative_validity_by_hand():
    def score(points, **options):
        return HDBSCAN(3, 1, **options).fit(np.c_[points]).relative_validity_

    assert score([0, 1, 3, 10, 11, 12, 40]) == pytest.approx((3 * 5 / 7 + 3 * 6 / 7) / 7)
    # Noise between them: twice the heaviest edge stands in for their separation.
    assert score([0, 1, 3, 10, 17, 18, 19]) == pytest.approx((3 * 12 / 14 + 3 * 13 / 14) / 7)
    assert score([0, 1, 2, 7, 30], allow_single_cluster=True) == pytest.approx(3 * 9 / 10 / 5)


@pytest.mark.parametrize(
    "changes",
    [
        {"min_cluster_size": 4},
        {"min_cluster_size": 60, "store_centers": "both"},
        {"cluster_selection_method": "leaf", "halo_trim_frac": 0.2},
        {"cluster_selection_epsilon": 0.6},
        {"max_cluster_size": 50},
        {"allow_single_cluster": True, "min_cluster_size": 500},
    ],
)
def test_recut_equals_a_fresh_fit(changes):
    X, new = clumps(700, 2).round(2), clumps(100, 2)
    model = HDBSCAN(12).fit(X)
    before = model.labels_.copy(), model.outlier_scores_, model.predict(new)
    recut, fresh = model.recut(**changes), HDBSCAN(12, 12).set_params(**changes).fit(X)
    for other in fresh, clone(recut).fit(X):
        for name in "labels_", "probabilities_", "condensed_tree_", *RESULTS:
            assert_array_equal(getattr(recut, name), getattr(other, name))
        assert_array_equal(getattr(recut, "medoids_", 0), getattr(other, "medoids_", 0))
        assert_array_equal(recut.predict(new), other.predict(new))
    assert_array_equal(model.labels_, before[0])
    assert_array_equal(model.predict(new), before[2])


def test_centres_and_flat_cuts_equal_scikit_learn():
    X = clumps(400, 3)
    ours, theirs = (kind(10, 2, store_centers="both").fit(X) for kind in (HDBSCAN, cluster.HDBSCAN))
    order = [label for label in dict.fromkeys(theirs.labels_) if label >= 0]
    assert_allclose(ours.centroids_, theirs.centroids_[order])
    assert_array_equal(ours.medoids_, theirs.medoids_[order])
    for cut in 0, 0.3, ours.minimum_spanning_tree_[350, 2], np.inf:
        for size in 1, 6:
            assert_array_equal(ours.dbscan_clustering(cut, size), by_first_row(theirs.dbscan_clustering(cut, size)))


def test_the_model_outlives_changes_around_it():
    X, new = clumps(300, 2), clumps(350, 2)
    reference, model = HDBSCAN(10).fit(X.copy()), HDBSCAN(10).fit(clumps(100, 3))
    stale = model.outlier_scores_, model.exemplars_, model.predict(np.ones((1, 3)))
    model.fit(X).set_params(metric="cosine", min_samples=2, halo_trim_frac=0.9)
    X[:] = 0
    assert len(stale[0]) != len(model.outlier_scores_)
    for _ in range(2):
        assert_array_equal(model.predict(new, True), reference.predict(new, True))
        assert_array_equal(model.membership_vectors(), reference.membership_vectors())
        assert_array_equal(model.recut().labels_, reference.labels_)
        for name in RESULTS:
            assert_array_equal(getattr(model, name), getattr(reference, name))
        stored = pickle.dumps(model)
        assert stored.count(b"denscan") == 1
        model = pickle.loads(stored)


@given(
    arrays(np.int8, st.tuples(st.integers(1, 150), st.just(2)), elements=st.integers(-9, 9), fill=st.nothing()),
    st.sampled_from([1, 2, 2.5]),
    st.integers(1, 5),
    st.sampled_from(["euclidean", "cityblock", "chebyshev"]),
)
def test_dbscan_labels_new_points_as_border_points(X, eps, min_samples, metric):
    model = DBSCAN(eps, min_samples=min_samples, metric=metric).fit(X)
    new = np.column_stack(np.divmod(np.arange(625), 25)) - 12
    cores = model.labels_[model.core_sample_indices_]
    lowest = np.where(cdist(new, model.components_, metric) <= eps, cores, 999).min(axis=1, initial=999)
    assert_array_equal(model.predict(new), np.where(lowest == 999, -1, lowest), strict=True)
    assert_array_equal(
        np.concatenate([model.predict(part) for part in np.split(new[:320], 20)]), model.predict(new[:320])
    )
    assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize(
    "options",
    [{"metric": "minkowski", "p": 3}, {"metric": "cosine"}, {"metric": "mahalanobis"}, {"metric": "canberra"}],
)
def test_dbscan_returns_its_training_labels(options):
    X = clumps(500, 4)
    model = DBSCAN("auto", **options).fit(X)
    assert model.labels_.max() > 0
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.labels_)


def test_dbscan_misuse_is_named():
    X = clumps(50, 2)
    with pytest.raises(NotFittedError):
        DBSCAN().predict(X)
    with pytest.raises(ValueError, match="fitted on precomputed distances"):
        DBSCAN(metric="precomputed").fit(cdist(X, X)).predict(X)
    with pytest.raises(ValueError, match="has 1 features, but DBSCAN is expecting 2"):
        DBSCAN().fit(X).predict(X[:, :1])


def test_misuse_is_named():
    X = clumps(50, 2)
    uses = [
        lambda model: model.predict(X),
        lambda model: model.membership_vectors(),
        lambda model: model.exemplars_,
        lambda model: model.recut(),
        lambda model: model.dbscan_clustering(1),
        *[lambda model, name=name: getattr(model, name) for name in RESULTS],
    ]
    for use in uses:
        with pytest.raises(NotFittedError):
            use(HDBSCAN())
    model, precomputed = HDBSCAN().fit(X), HDBSCAN(metric="precomputed").fit(cdist(X, X))
    for use in uses[:3]:
        with pytest.raises(ValueError, match="fitted on precomputed distances"):
            use(precomputed)
    assert_allclose(precomputed.outlier_scores_, model.outlier_scores_)
    for method in model.predict, model.membership_vectors:
        with pytest.raises(ValueError, match="has 3 features, but HDBSCAN is expecting 2"):
            method(np.ones((4, 3)))
    with pytest.raises(ValueError, match="recut cannot change min_samples"):
        model.recut(min_samples=3)
    with pytest.raises(ValueError, match="min_cluster_size"):
        model.recut(min_cluster_size=1)
    with pytest.raises(ValueError, match="cut_distance"):
        model.dbscan_clustering(np.nan)


@pytest.mark.parametrize("X", [clumps(600, 2), clumps(600, 2).round(), np.ones((9, 1))])
def test_the_plot_marks_the_selected_clusters(X):
    from matplotlib.figure import Figure

    model, ax = HDBSCAN(8).fit(X), Figure().subplots()
    assert denscan.plot.condensed_tree(model, ax=ax) is ax
    icicles, k = ax.collections[-1], model.labels_.max() + 1
    outlined = [path for path, width in zip(icicles.get_paths(), icicles.get_linewidths(), strict=True) if width]
    widths = sorted(np.ptp(path.vertices[:, 0]) for path in outlined)
    assert_allclose(widths, sorted(np.bincount(model.labels_ + 1)[1:]))
    assert all(np.isfinite(path.vertices).all() for path in icicles.get_paths())
    assert [text.get_text() for text in ax.texts] == [str(label) for label in range(k if k <= 40 else 0)]
