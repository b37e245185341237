"""The blocked source through the estimators. cpp/tests/blocked_source.cpp holds it to the whole source interface."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import cluster

import oracles
from denscan import DBSCAN, HDBSCAN, OPTICS


def hard(kind, n, dim):
    rng = np.random.default_rng(dim)
    X = oracles.clumps(n, dim)
    match kind:
        case "clumps":
            return X
        case "unit vectors":
            X = rng.normal(size=(n, dim))
            return (X / np.linalg.norm(X, axis=1, keepdims=True)).astype(np.float32)
        case "binary":
            return (rng.random((n, dim)) < 0.1).astype(float)
        case "duplicates":
            return X[np.minimum(rng.geometric(0.02, n), n - 1)]
        case "near-duplicates":
            return X[rng.integers(5, size=n)] + rng.normal(0, 1e-8, X.shape)
        case "outlier":
            return np.vstack([X[1:], np.full(dim, 1e30)])
        case "heavy tails":
            return rng.standard_cauchy(X.shape)
        case "far origin":
            return X + 3e9
        case "uneven columns":
            return X * np.geomspace(1e-6, 1e6, dim)


KINDS = [
    "clumps", "unit vectors", "binary", "duplicates", "near-duplicates", "outlier", "heavy tails", "far origin",
    "uneven columns",
]  # fmt: skip


def assert_tree_is_exact(X, min_samples, metric="euclidean"):
    core, reach = oracles.mutual_reachability(cdist(X, X, metric), min_samples)
    model = HDBSCAN(min_samples=min_samples, algorithm="brute", metric=metric).fit(X)
    assert model.backend_ == "brute"
    assert_allclose(model.core_distances_, core, rtol=1e-11)
    assert_allclose(model.minimum_spanning_tree_[:, 2], oracles.tree_weights(reach), rtol=1e-11)


@pytest.mark.parametrize("dim", [20, 150])
@pytest.mark.parametrize("kind", KINDS)
def test_tree_equals_brute_force(simd_level, kind, dim):
    assert_tree_is_exact(hard(kind, 600, dim), 7)


@pytest.mark.parametrize("min_samples", [1, 17, 33, 64, 65, 66, 400])
def test_any_min_samples(min_samples):
    assert_tree_is_exact(hard("unit vectors", 2100, 70), min_samples)


@pytest.mark.parametrize("metric", ["cityblock", "chebyshev", "cosine"])
def test_other_metrics(simd_level, metric):
    assert_tree_is_exact(hard("clumps", 600, 90).astype(np.float32) - 5, 5, metric)


def test_very_long_rows(simd_level):
    """Products of bytes would overflow 32 bits here."""
    rng = np.random.default_rng(0)
    signs = rng.choice([-1.0, 1.0], (2, 140_000))
    X = np.vstack([signs, -signs])[np.arange(12) % 4] * rng.uniform(0.99, 1, (12, 1))
    assert_tree_is_exact(X, 4)


@pytest.mark.parametrize("dim", [20, 150])
@pytest.mark.parametrize("kind", KINDS)
def test_dbscan_equals_scikit_learn(kind, dim):
    X = hard(kind, 2100, dim)
    distances = cdist(X, X)
    eps = np.quantile(np.partition(distances, 5)[:, 5], 0.4) * 1.00001 or 1e-3
    expected = cluster.DBSCAN(eps, min_samples=6, metric="precomputed").fit(distances)
    model = DBSCAN(eps, min_samples=6, algorithm="brute").fit(X)
    assert_array_equal(model.labels_, expected.labels_)
    assert_array_equal(model.core_sample_indices_, expected.core_sample_indices_)


@pytest.mark.parametrize("dim", [20, 150])
@pytest.mark.parametrize("kind", KINDS)
def test_optics_equals_a_plain_pass(kind, dim):
    X = hard(kind, 600, dim)
    expected = OPTICS(algorithm="kd_tree", neighbor_mode="precompute").fit(X)
    model = OPTICS(algorithm="brute").fit(X)
    for name in "ordering_", "reachability_", "predecessor_":
        assert_array_equal(getattr(model, name), getattr(expected, name))


@pytest.mark.parametrize("kind", ["clumps", "binary"])
def test_threads_change_no_edge(kind):
    X = hard(kind, 5000, 80)
    trees = [HDBSCAN(algorithm="brute", n_jobs=n_jobs).fit(X).minimum_spanning_tree_ for n_jobs in (1, 5)]
    assert_array_equal(*trees)


@pytest.mark.parametrize(
    ("n", "spanned", "dim", "metric", "backend"),
    [
        (5000, 3, 3, "euclidean", "kd_tree"),
        (200, 30, 30, "euclidean", "kd_tree"),
        (5000, 2, 20, "euclidean", "kd_tree"),
        (5000, 10, 10, "euclidean", "brute"),
        (2000, 3, 300, "cosine", "brute"),
        (2000, 3, 100, "manhattan", "kd_tree"),
        (2000, 100, 100, "manhattan", "brute"),
    ],
)
def test_auto_looks_at_the_data(n, spanned, dim, metric, backend):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, spanned)) @ np.linalg.qr(rng.normal(size=(dim, spanned))).Q.T
    assert HDBSCAN(metric=metric).fit(X).backend_ == backend


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak in Linux's unit")
def test_memory_is_linear():
    """The pairs of these 12,000 points would take over a gigabyte."""
    script = """
import resource, numpy as np
from denscan import DBSCAN, HDBSCAN, OPTICS
X = np.random.default_rng(0).normal(size=(12_000, 66))
copies = X[np.arange(len(X)) % 2]
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
assert not DBSCAN(1e9, algorithm="brute", n_jobs=2).fit_predict(X).any()
assert DBSCAN(1e9, min_samples=len(X) + 1, algorithm="brute", n_jobs=2).fit_predict(X).max() == -1
for data in copies, copies + 1e-12 * X:
    assert HDBSCAN(100, 5, algorithm="brute", n_jobs=2).fit_predict(data).max() == 1
OPTICS(algorithm="brute", n_jobs=2).fit(copies)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
"""
    assert int(subprocess.check_output([sys.executable, "-c", script])) < 150 * 1024
