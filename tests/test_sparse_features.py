"""Sparse features that are too large to make dense, and metrics whose matrix is too large to store."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import cluster

from denscan import DBSCAN, HDBSCAN, OPTICS
from oracles import clumps


def documents(n=300, words=60):
    """Rows that draw on one of four vocabularies, with some duplicates and empty rows."""
    rng = np.random.default_rng(0)
    topics = rng.random((4, words)) * (rng.random((4, words)) < 0.2)
    X = topics[rng.integers(4, size=n)] * rng.normal(1, 0.2, (n, words)) * (rng.random((n, words)) < 0.9)
    X[::50], X[1::40] = 0, X[1]
    return X


@pytest.fixture
def nothing_fits(monkeypatch):
    monkeypatch.setattr("denscan.engine.sources._MOST_CELLS", 0)


@pytest.mark.parametrize("scale", [1, 1e-200])
@pytest.mark.parametrize(("metric", "eps"), [("euclidean", 0.7), ("manhattan", 1.8), ("cosine", 0.05)])
def test_equal_to_the_dense_rows(nothing_fits, metric, eps, scale):
    X, eps = documents() * scale, eps if metric == "cosine" else eps * scale
    ours, dense = HDBSCAN(metric=metric).fit(sparse.csr_array(X)), HDBSCAN(metric=metric).fit(X)
    assert (ours.backend_, ours.labels_.max() >= 3) == ("dense", True)
    assert_array_equal(ours.labels_, dense.labels_)
    assert_allclose(ours.minimum_spanning_tree_[:, 2], dense.minimum_spanning_tree_[:, 2], rtol=1e-11)
    assert_array_equal(*(DBSCAN(eps, metric=metric, n_jobs=3).fit_predict(rows) for rows in (sparse.coo_array(X), X)))
    assert_allclose(*(OPTICS(metric=metric).fit(rows).core_distances_ for rows in (sparse.csr_array(X), X)), rtol=1e-11)


def test_far_from_the_origin(nothing_fits):
    X = sparse.csr_array(3e9 + np.array([[0], [0.5], [4], [4.5]]))
    assert_array_equal(DBSCAN(1, min_samples=2).fit_predict(X), [0, 0, 1, 1])


@pytest.mark.parametrize("min_samples", [5, 60])
def test_a_foreign_metric_is_read_in_blocks(nothing_fits, min_samples):
    X, options = clumps(600, 3), {"metric": "nan_euclidean", "min_samples": min_samples}
    assert_array_equal(DBSCAN(0.5, **options).fit_predict(X), cluster.DBSCAN(0.5, **options).fit_predict(X))
    assert_allclose(HDBSCAN(**options).fit(X).core_distances_, cluster.OPTICS(**options).fit(X).core_distances_)
