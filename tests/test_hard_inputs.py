"""Inputs and circumstances on which clustering libraries go wrong. See also test_linkage.py and test_model.py."""

import multiprocessing
import signal
import subprocess
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone

import denscan
from denscan import DBSCAN, HDBSCAN, OPTICS, AgglomerativeClustering
from oracles import by_first_row, clumps

KINDS = ["hdbscan", "dbscan", "optics", "linkage"]


def make(kind, eps=1.0, size=5, k=8, **options):
    """One of the four exact estimators. OPTICS is cut at eps, and linkage into k clusters."""
    return {
        "hdbscan": HDBSCAN(size),
        "dbscan": DBSCAN(eps, min_samples=size),
        "optics": OPTICS(min_samples=size, cluster_method="dbscan", eps=eps),
        "linkage": AgglomerativeClustering(k, linkage="average"),
    }[kind].set_params(**options)


def column(*values):
    return np.array(values, dtype=float)[:, None]


# Ties and repeats


def test_a_point_between_two_clusters_is_noise_in_any_order():
    X, expected = column(0, 1, 2, 5, 8, 9, 10), np.array([0, 0, 0, -1, 1, 1, 1])
    for order in map(list, list(permutations(range(7)))[::37]):
        assert_array_equal(HDBSCAN(3, 2).fit_predict(X[order]), by_first_row(expected[order]))


@pytest.mark.parametrize("dim", [2, 50])
def test_identical_rows(dim):
    X = np.full((3000, dim), 0.1)
    assert (HDBSCAN().fit_predict(X) == -1).all()
    single = HDBSCAN(allow_single_cluster=True).fit(X)
    assert_array_equal([single.labels_, single.probabilities_], [[0] * 3000, [1] * 3000])
    assert len(set(AgglomerativeClustering(7).fit_predict(X))) == 7


@pytest.mark.parametrize("linkage", ["single", "complete", "average", "ward"])
def test_duplicates_merge_first(linkage):
    which = np.random.default_rng(0).integers(30, size=400)
    labels = AgglomerativeClustering(30, linkage=linkage).fit_predict(clumps(30, 2)[which])
    assert_array_equal(by_first_row(labels), by_first_row(which))


@pytest.mark.parametrize("dim", [1, 2, 3, 40])
def test_a_distance_of_exactly_eps_is_inside(dim):
    X = np.pad(column(0, 5, 10), ((0, 0), (0, dim - 1)))
    assert_array_equal(DBSCAN(5, min_samples=3).fit_predict(X), [0, 0, 0])
    assert_array_equal(DBSCAN(np.nextafter(5, 0), min_samples=2).fit_predict(X), [-1, -1, -1])
    assert_array_equal(OPTICS(min_samples=2, max_eps=5).fit(X).reachability_, [np.inf, 5, 5])


def test_optics_takes_the_lowest_row_among_equals():
    for X in column(0, 1, -1), column(0, -1, 1):
        assert_array_equal(OPTICS(min_samples=2).fit(X).ordering_, [0, 1, 2])


# Sizes and shapes


@pytest.mark.parametrize("method", ["eom", "leaf"])
def test_tiny_inputs(method):
    for size, X in (2, column(0, 1)), (50, clumps(6, 1)):
        assert (HDBSCAN(size, 2, cluster_selection_method=method).fit_predict(X) == -1).all()
    with pytest.raises(ValueError, match="more than one sample"):
        HDBSCAN(2, 1).fit(column(0))
    with pytest.raises(ValueError, match="min_samples"):
        HDBSCAN(2, 3).fit(column(0, 1))


def test_a_hierarchy_as_deep_as_the_data_is_long():
    """Pairs at widening gaps: each split of the condensed tree takes off one pair."""
    pairs = 150_000
    X = (np.cumsum(10 + np.arange(pairs) / 8)[:, None] + [0, 1]).reshape(-1, 1)
    model, expected = HDBSCAN(2, 2).fit(X), np.arange(pairs).repeat(2)
    assert len(model.condensed_tree_) == 4 * pairs - 2
    assert_array_equal(model.labels_, expected)
    assert_array_equal(model.predict(X + 0.25), expected)
    assert not model.outlier_scores_.any()
    assert len(model.exemplars_) == len(model.cluster_persistence_) == pairs
    assert model.single_linkage_tree_[-1, 3] == len(X)
    assert_array_equal(model.membership_vectors(X[:3]).argmax(axis=1), [0, 0, 1])
    assert model.recut(cluster_selection_epsilon=1e9).labels_.max() == 1
    assert_array_equal(OPTICS(min_samples=2).fit(X).ordering_, np.arange(len(X)))
    assert_array_equal(by_first_row(AgglomerativeClustering(pairs, linkage="single").fit_predict(X)), expected)


MEMORY_SCRIPT = """
import resource, numpy as np
from denscan import DBSCAN, HDBSCAN, OPTICS, AgglomerativeClustering
rng = np.random.default_rng(0)
start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
for dim in 2, 40:
    for X in rng.random((12_000, dim)), np.ones((12_000, dim)):
        for model in DBSCAN(1e6), OPTICS(max_eps=1e6), HDBSCAN(), AgglomerativeClustering(linkage="single"):
            model.set_params(n_jobs=2).fit(X)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - start)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="ru_maxrss is in kB on Linux")
def test_memory_stays_linear_when_all_points_are_neighbours():
    added_kb = int(subprocess.run([sys.executable, "-c", MEMORY_SCRIPT], capture_output=True, check=True).stdout)
    assert added_kb < 120_000  # Half the pairs, as bare int32, would take 288,000.


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


CONTAINERS = {
    "float32": lambda X: X.astype(np.float32),
    "float16": lambda X: X.astype(np.float16),
    "uint8": lambda X: X.astype(np.uint8),
    "int8": lambda X: (X - 128).astype(np.int8),
    "uint64": lambda X: X.astype(np.uint64),
    "big-endian": lambda X: X.astype(">f8"),
    "Fortran": np.asfortranarray,
    "read-only": read_only,
    "strided": lambda X: X.repeat(2, axis=0).repeat(3, axis=1)[::2, ::3],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned": lambda X: np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape),
    "list": lambda X: X.tolist(),
    "DataFrame": pd.DataFrame,
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("container", CONTAINERS)
def test_containers_give_one_answer(kind, container):
    X = (clumps(300, 3) * 25).round().clip(0, 255)
    expected, data = make(kind, eps=20).fit_predict(X), CONTAINERS[container](X)
    model = make(kind, eps=20).fit(data)
    assert expected.max() > 2
    assert_array_equal(model.labels_, expected)
    if hasattr(model, "predict"):
        assert_array_equal(model.predict(data), expected)


@pytest.mark.parametrize("kind", KINDS)
def test_no_input_is_modified(kind):
    X, weights = clumps(120, 3), np.arange(120.0) % 3 + 1
    options = {"copy": False} if kind == "hdbscan" else {}
    for metric, data in ("cosine", X), ("euclidean", X), ("precomputed", cdist(X, X)):
        before = data.copy(), weights.copy()
        make(kind, metric=metric, **options).fit(data, sample_weight=weights)
        assert_array_equal(data, before[0])
        assert_array_equal(weights, before[1])
    for metric, dense in [("cosine", X)] + [("precomputed", cdist(X, X))] * (kind != "linkage"):
        ordered = sparse.csr_array(dense[:, ::-1])
        unsorted = sparse.csr_array((ordered.data, dense.shape[1] - 1 - ordered.indices, ordered.indptr), dense.shape)
        before = [part.copy() for part in (unsorted.data, unsorted.indices, unsorted.indptr)]
        labels = make(kind, metric=metric, **options).fit_predict(unsorted)
        assert_array_equal(labels, make(kind, metric=metric).fit_predict(dense))
        for part, old in zip((unsorted.data, unsorted.indices, unsorted.indptr), before, strict=True):
            assert_array_equal(part, old)


# Numbers


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dim", [2, 60])
@pytest.mark.parametrize(("factor", "dtype"), [(1e-200, "f8"), (1e200, "f8"), (2.0**-100, "f4"), (2.0**100, "f4")])
def test_extreme_scales(kind, dim, factor, dtype):
    X, eps = clumps(300, dim).astype(dtype), 0.2 * dim**0.8
    expected = make(kind, eps).fit_predict(X)
    assert expected.max() > 2
    assert_array_equal(make(kind, eps * factor).fit_predict(X * factor), expected)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dim", [1, 2, 100])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_far_from_the_origin(kind, dim, layout):
    X = np.pad(column(0, 0.5, 4, 4.5), ((0, 0), (0, dim - 1))) + 3e9
    assert_array_equal(by_first_row(make(kind, size=2, k=2).fit_predict(layout(X))), [0, 0, 1, 1])


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_hdbscan_sets_non_finite_rows_aside(layout):
    X = clumps(100, 2)
    odd = np.vstack([[np.nan, 1], X, [1, -np.inf], [np.inf, -np.inf]])
    plain, model = HDBSCAN(store_centers="both").fit(X), HDBSCAN(store_centers="both").fit(layout(odd))
    assert_array_equal(model.labels_, np.r_[-3, plain.labels_, -2, -3])
    assert_array_equal(model.probabilities_, np.r_[np.nan, plain.probabilities_, 0, np.nan])
    assert_allclose([model.centroids_, model.medoids_], [plain.centroids_, plain.medoids_])


def test_rows_whose_sum_overflows_are_finite():
    X = np.repeat([[1.7e308, 1.7e308], [1.6e308, 1.7e308]], 5, axis=0)
    assert_array_equal(HDBSCAN().fit_predict(X), [0] * 5 + [1] * 5)


@pytest.mark.parametrize("kind", KINDS[1:])
@pytest.mark.parametrize("metric", ["euclidean", "canberra"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_the_others_refuse_non_finite_rows(kind, metric, value):
    with pytest.raises(ValueError, match=r"NaN|infinity"):
        make(kind, metric=metric).fit(np.vstack([clumps(20, 2), [0, value]]))


# Metrics


@pytest.mark.parametrize("kind", KINDS[:3])
def test_blocks_at_infinite_distance_are_separate_clusters(kind):
    X, block = np.random.default_rng(0).random((18, 1)), np.arange(18) // 6
    distances = np.where(block[:, None] == block, cdist(X, X), np.inf)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        assert_array_equal(make(kind, metric="precomputed").fit_predict(distances), block)


def stored(distances, mask):
    """A sparse matrix of just these entries, zeros included."""
    return sparse.csr_array((distances[mask], np.nonzero(mask)), distances.shape)


@pytest.mark.parametrize("kind", KINDS[:3])
@pytest.mark.parametrize("diagonal", [False, True])
def test_a_stored_zero_is_a_distance_and_the_diagonal_is_implied(kind, diagonal):
    X = column(0, 0, 0, 0, 0, 3, 3, 3, 3, 3, 6, 6, 6, 6)
    distances = cdist(X, X)
    graph = stored(distances, (distances < 4) & (diagonal | ~np.eye(len(X), dtype=bool)))
    assert_array_equal(make(kind, metric="precomputed").fit_predict(graph), [0] * 5 + [1] * 5 + [-1] * 4)


def test_a_disconnected_graph():
    X = column(*range(6), *range(50, 56)) / 9
    graph = stored(cdist(X, X), cdist(X, X) < 1)
    with pytest.raises(ValueError, match="connected components"):
        HDBSCAN(metric="precomputed").fit(graph)
    for kind in "dbscan", "optics":
        assert_array_equal(make(kind, eps=99, metric="precomputed").fit_predict(graph), [0] * 6 + [1] * 6)


@pytest.mark.parametrize("kind", KINDS[:3])
def test_zero_rows_under_cosine(kind):
    X = np.vstack([np.zeros((6, 3)), clumps(100, 3) - 5])
    distances = np.nan_to_num(cdist(X, X, "cosine"), nan=1) * (1 - np.eye(len(X)))
    model = make(kind, eps=0.01, metric="cosine").fit(X)
    assert_array_equal(model.labels_, make(kind, eps=0.01, metric="precomputed").fit_predict(distances))
    assert (model.labels_[:6] == -1).all()
    if hasattr(model, "predict"):
        assert_array_equal(model.predict(X), model.labels_)
        assert_array_equal(clone(model).fit(X[6:]).predict(X[:1]), [-1])


@pytest.mark.parametrize("kind", KINDS)
def test_haversine_across_the_date_line_and_around_a_pole(kind):
    across = [(10, (179 + step / 5 + 180) % 360 - 180) for step in range(12)]
    around = [(89.5, step * 30 - 180) for step in range(12)]
    labels = make(kind, eps=0.025, size=7, k=2, metric="haversine").fit_predict(np.radians(across + around))
    assert_array_equal(by_first_row(labels), [0] * 12 + [1] * 12)


# Parameters and weights

# Four tight groups. The first two are 3 apart, as are the last two, and the halves are 47 apart.
NESTED = (np.array([0, 3.5, 51, 54.5])[:, None] + np.arange(5) / 8).reshape(-1, 1)


@pytest.mark.parametrize("method", ["eom", "leaf"])
@pytest.mark.parametrize(("epsilon", "groups"), [(0, 4), (2.9, 4), (3.1, 2), (1e9, 2)])
def test_epsilon_undoes_splits_up_to_the_children_of_the_root(method, epsilon, groups):
    labels = HDBSCAN(5, 2, epsilon, cluster_selection_method=method).fit_predict(NESTED)
    assert_array_equal(labels, np.arange(groups).repeat(20 // groups))


@pytest.mark.parametrize(("cap", "expected"), [(10, [0, 0, 1, 1]), (9, [0, 1, 2, 3]), (5, [0, 1, 2, 3]), (4, [-1] * 4)])
def test_max_cluster_size_is_inclusive(cap, expected):
    X = (np.array([0, 5.25, 100, 105.25])[:, None] + np.arange(5)).reshape(-1, 1)
    assert_array_equal(HDBSCAN(5, 2, max_cluster_size=cap).fit_predict(X), np.repeat(expected, 5))


def test_a_single_cluster_with_epsilon_leaves_strays_out():
    X = column(*np.arange(10) / 8, 3, 9, 40)
    assert_array_equal(HDBSCAN(6, 2, 2.5, allow_single_cluster=True).fit_predict(X), [0] * 11 + [-1] * 2)


def test_a_zero_weight_adds_no_density_and_bridges_nothing():
    X = column(*range(15))
    weights = np.repeat([1, 0, 1], 5)
    assert_array_equal(HDBSCAN(4, 2).fit_predict(X, sample_weight=weights), np.repeat([0, -1, 1], 5))


@pytest.mark.parametrize("kind", KINDS[:3])
def test_one_heavy_row_is_a_cluster(kind):
    labels = make(kind).fit(column(0, 10, 100), sample_weight=[9, 9, 1]).labels_
    assert_array_equal(labels, [0, 1, -1])


def test_dbscan_takes_fractional_and_negative_weights():
    X = column(0, 0.1, 0.2, 5, 5.1)
    labels = DBSCAN(0.5, min_samples=2).fit_predict(X, sample_weight=[0.75, 0.75, 0.5, 3, -1.5])
    assert_array_equal(labels, [0, 0, 0, -1, -1])


@pytest.mark.parametrize("name", ["HDBSCAN", "DBSCAN", "OPTICS", "AgglomerativeClustering"])
def test_bad_values_fail_in_fit_and_leave_the_estimator_usable(name):
    X, model = clumps(60, 2), getattr(denscan, name)()
    defaults, expected = model.get_params(), model.fit_predict(X)
    for parameter in defaults.keys() - {"memory", "connectivity"}:
        for bad in ["nonsense", np.nan] + [-3] * (parameter != "n_jobs"):
            with pytest.raises(ValueError, match=parameter):
                type(model)(**{parameter: bad}).fit(X)
    for bad in X[:, 0], [["a", "b"]] * 9, np.empty((0, 2)), np.empty((9, 0)), X[None], X + 1j:
        with pytest.raises(ValueError, match=r"\w"):
            model.fit(bad)
    for bad in np.ones(59), np.zeros(60), np.full(60, np.nan):
        with pytest.raises(ValueError, match="sample_weight"):
            model.fit(X, sample_weight=bad)
    assert_array_equal(model.fit_predict(X), expected)


# Processes


def results(kind, n_jobs):
    X = clumps(20_000, 2).round(2)
    model = make(kind, eps=0.05, n_jobs=n_jobs).fit(X)
    arrays = [value for name, value in vars(model).items() if name.endswith("_") and isinstance(value, np.ndarray)]
    if kind == "hdbscan":
        model = model.recut(min_cluster_size=200)
        arrays += [*model.predict(X + 0.001, True), model.membership_vectors(), model.outlier_scores_]
        arrays += [model.minimum_spanning_tree_, model.single_linkage_tree_, np.array(model.relative_validity_)]
    return [array.tobytes() for array in arrays]


@pytest.mark.parametrize("kind", KINDS)
def test_threads_of_either_kind_change_no_bit(kind):
    expected = results(kind, 1)
    with ThreadPoolExecutor(3) as pool:
        assert all(found == expected for found in pool.map(results, [kind] * 3, [2, 3, 7]))


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded:DeprecationWarning")
@pytest.mark.parametrize("kind", KINDS)
def test_a_child_fits_after_fork(kind):
    expected = results(kind, 4)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(results(kind, 4) != expected), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


@contextmanager
def interrupted_after(seconds):
    """Delivers what Ctrl-C does. The wait is measured in processor time, which a busy machine does not stretch."""
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    start = time.thread_time()
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert time.thread_time() - start < seconds + 1


LONG_FITS = {
    "hdbscan, tree": (HDBSCAN(algorithm="kd_tree"), 24),
    "hdbscan, blocks": (HDBSCAN(metric="manhattan"), 64),
    "hdbscan, prim": (HDBSCAN(mst="prim"), 2),
    "hdbscan, formula": (HDBSCAN(metric="canberra"), 8),
    "hdbscan, other metric": (HDBSCAN(metric="nan_euclidean"), 8),
    "dbscan": (DBSCAN(14, metric="manhattan"), 64),
    "optics": (OPTICS(metric="manhattan"), 64),
    "average, centroids": (AgglomerativeClustering(linkage="average"), 2),
    "complete, centroids": (AgglomerativeClustering(linkage="complete"), 12),
    "ward, scan": (AgglomerativeClustering(), 64),
    "average, rows": (AgglomerativeClustering(linkage="average"), 64),
}


@pytest.mark.parametrize("name", LONG_FITS)
def test_ctrl_c_stops_a_fit_and_the_estimator_fits_again(name):
    model, dim = LONG_FITS[name]
    X = np.random.default_rng(0).random((300_000, dim), dtype=np.float32)
    expected = model.set_params(n_jobs=2).fit_predict(X[:200])
    for delay in 0.02, 0.5:
        with interrupted_after(delay):
            model.fit(X)
    assert_array_equal(model.fit_predict(X[:200]), expected)


def test_ctrl_c_stops_what_comes_after_a_fit():
    X = clumps(6000, 64).astype(np.float32)
    model, new = HDBSCAN(metric="minkowski", metric_params={"p": 1}, n_jobs=2).fit(X), np.tile(X, (150, 1))
    with interrupted_after(0.3):
        model.predict(new)
    with interrupted_after(0.3):
        denscan.dbcv(new[:, :2], np.arange(len(new)) % 2, n_jobs=2)
    assert_array_equal(model.predict(X), model.labels_)
