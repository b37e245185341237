"""The metrics that are not norms, against SciPy's distances."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, pdist
from sklearn import cluster

import denscan
from denscan.engine.metrics import distances_to
from denscan.engine.runtime import running
from oracles import clumps

NUMERIC = ["braycurtis", "canberra", "hamming", "mahalanobis", "seuclidean"]
BOOLEAN = ["dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule"]


def points(metric, n, dim):
    """Groups of rows of the kind that the metric is for."""
    rng = np.random.default_rng(dim)
    if metric not in BOOLEAN and metric != "hamming":
        return clumps(n, dim) * rng.uniform(0.1, 10, dim)
    patterns = rng.integers(3 if metric == "hamming" else 2, size=(150, dim))
    patterns = np.where(rng.random((n, dim)) < 0.05, 1, patterns[rng.integers(150, size=n)])
    patterns[:, 0] = 1
    return patterns if metric == "hamming" else patterns > 0


def parameters(metric, X):
    if metric == "seuclidean":
        return {"V": X.var(axis=0)}
    return {"VI": np.linalg.inv(np.atleast_2d(np.cov(X.T)))} if metric == "mahalanobis" else {}


@pytest.mark.parametrize("dim", [1, 3, 64, 65, 130])
@pytest.mark.parametrize("metric", NUMERIC + BOOLEAN)
def test_distances_equal_scipy(metric, dim, simd_level):
    X = points(metric, 301, dim)
    params = parameters(metric, X)
    with running() as runtime:
        found = distances_to(X, metric, params, runtime)(X[5:18])
    assert_allclose(found, cdist(X[5:18], X, metric, **params), rtol=1e-11)


@pytest.mark.parametrize("share", [0.002, 0.3], ids=["pivots", "rows"])
@pytest.mark.parametrize("metric", [*NUMERIC, *BOOLEAN, "correlation"])
def test_dbscan_equals_scikit_learn_on_the_matrix(metric, share):
    X = points(metric, 1500, 3 if metric in NUMERIC and metric != "hamming" else 40)
    params = parameters(metric, X)
    matrix = cdist(X, X, metric, **params)
    np.fill_diagonal(matrix, 0)
    # Counts give exact ties with eps; other distances may differ from SciPy's in the last bit.
    eps = np.quantile(matrix[matrix > 0], share, method="lower") * (1 if metric in [*BOOLEAN, "hamming"] else 1 + 1e-9)
    expected = cluster.DBSCAN(eps, min_samples=4, metric="precomputed").fit(matrix)
    model = denscan.DBSCAN(eps, min_samples=4, metric=metric, metric_params=params).fit(X)
    assert_array_equal(model.labels_, expected.labels_)
    assert_array_equal(model.core_sample_indices_, expected.core_sample_indices_)


@pytest.mark.parametrize("offset", [0, 2.0**40])
@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_pivots_keep_distances_of_exactly_eps(metric, offset):
    X = np.random.default_rng(0).permutation(np.indices((70, 70)).reshape(2, -1).T)[:2500] * [3.0, 5.0]
    X[::2] += offset
    params = {"V": [9, 25]} if metric == "seuclidean" else {"VI": np.diag([1 / 16, 1 / 25])}
    options = {"min_samples": 4, "metric": metric, "metric_params": params}
    expected = denscan.DBSCAN(1, algorithm="brute", **options).fit_predict(X)
    assert expected.max() > 5
    assert_array_equal(denscan.DBSCAN(1, **options).fit_predict(X), expected)


@pytest.mark.parametrize("metric", ["braycurtis", "canberra", "correlation", "mahalanobis"])
def test_hierarchies_and_prediction(metric):
    X = np.abs(points(metric, 300, 6))
    assert_allclose(denscan.linkage(X, "average", metric), hierarchy.linkage(pdist(X, metric), "average"), atol=1e-12)
    model = denscan.HDBSCAN(metric=metric).fit(X)
    expected = np.sort(cdist(X, X, metric, **parameters(metric, X)))[:, 4]
    assert_allclose(model.core_distances_, expected, atol=1e-12)
    assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("metric", ["braycurtis", "canberra", "dice", "jaccard", "sokalsneath", "sokalmichener"])
def test_empty_rows_are_equal_to_each_other(metric):
    X = np.repeat([[0, 0, 0], [1, 0, 1]], 3, axis=0)
    assert_array_equal(denscan.DBSCAN(0.1, min_samples=3, metric=metric).fit_predict(X), [0, 0, 0, 1, 1, 1])


@pytest.mark.parametrize(
    ("metric", "params", "cause"),
    [
        ("seuclidean", {"V": [1, 2, 3]}, "does not match"),
        ("seuclidean", {"V": [1, 0]}, "column 1 has 0"),
        ("mahalanobis", {"VI": [[1, 0], [0, np.nan]]}, "finite VI"),
        ("mahalanobis", {"VI": [[1, 0], [0, -1]]}, "NaN distance"),
        ("canberra", {"V": [1, 1]}, "cannot compute"),
    ],
)
def test_bad_parameters_name_the_cause(metric, params, cause):
    with pytest.raises(ValueError, match=cause):
        denscan.DBSCAN(metric=metric, metric_params=params).fit(clumps(50, 2))
