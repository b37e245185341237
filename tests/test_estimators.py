"""All estimators as scikit-learn expects them."""

import inspect
import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn import cluster
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import denscan
from oracles import clumps

EXACT = ["HDBSCAN", "DBSCAN", "OPTICS", "AgglomerativeClustering"]
APPROXIMATE = ["SHDBSCAN", "SDBSCAN", "SOPTICS"]
X = clumps(240, 4)


@pytest.fixture(params=EXACT + APPROXIMATE)
def model(request):
    """An estimator that finds several clusters in X, scaled or not."""
    model = getattr(denscan, request.param)(metric="euclidean")
    wanted = {"n_clusters": 8, "random_state": 0} | ({"eps": 0.7} if request.param in ("DBSCAN", "SDBSCAN") else {})
    return model.set_params(**{name: wanted[name] for name in wanted.keys() & model.get_params()})


def excused_checks(estimator):
    if not isinstance(estimator, denscan.HDBSCAN):
        return {}
    reason = "compares cluster numbers, which follow the lowest row, between two orders of the rows"
    return {f"check_sample_weight_equivalence_on_{layout}_data": reason for layout in ("dense", "sparse")}


@parametrize_with_checks(
    [getattr(denscan, name)() for name in EXACT + APPROXIMATE], expected_failed_checks=excused_checks
)
def test_check_estimator(estimator, check):
    check(estimator)


def test_scikit_learn_test_modules(tmp_path):
    """In a process of their own, since the plugin rebinds names in sklearn.cluster."""
    modules = [f"sklearn.cluster.tests.test_{name}" for name in ("hdbscan", "dbscan", "optics", "hierarchical")]
    path = os.pathsep.join([str(Path(__file__).parent), *filter(None, [os.environ.get("PYTHONPATH")])])
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "scikit_learn_plugin", "--pyargs", *modules],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": path, "SKLEARN_RUN_FLOAT32_TESTS": "1"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert int(re.findall(r"(\d+) passed", run.stdout)[-1]) > 300


@pytest.mark.parametrize("name", sorted(set(denscan.__all__) & set(cluster.__all__)))
def test_signatures_start_with_those_of_scikit_learn(name):
    def described(module):
        return [(p.name, p.kind, p.default) for p in inspect.signature(getattr(module, name)).parameters.values()]

    theirs = described(cluster)
    assert described(denscan)[: len(theirs)] == theirs


def test_pipeline_and_clone(model):
    expected = clone(model).fit_predict(StandardScaler().fit_transform(X))
    assert expected.max() > 0
    pipeline = clone(make_pipeline(StandardScaler(), model))
    assert_array_equal(pipeline.fit_predict(X), expected)
    if hasattr(model, "predict"):
        assert_array_equal(pipeline.predict(X), expected)
    assert not hasattr(clone(pipeline[-1]), "labels_")


def test_grid_search(model):
    name = "n_clusters" if hasattr(model, "n_clusters") else "min_samples"
    values, rows = [2, 8, 100], np.arange(len(X))
    search = GridSearchCV(
        model,
        {name: values},
        scoring=lambda fitted, X: denscan.dbcv(X, fitted.labels_),
        cv=[(rows, rows)],
        error_score="raise",
    ).fit(X)
    scores = [denscan.dbcv(X, clone(model).set_params(**{name: value}).fit_predict(X)) for value in values]
    assert_array_equal(search.cv_results_["mean_test_score"], scores)
    assert search.best_params_ == {name: values[np.argmax(scores)]}


def test_pickle_and_joblib(model, tmp_path):
    new = clumps(300, 4)
    model.fit(X)
    predicted = model.predict(new) if hasattr(model, "predict") else None
    joblib.dump(model, tmp_path / "model")
    stored = pickle.dumps(model)
    assert stored.count(b"denscan") == 1, "a stored model must name no class but its own"
    for loaded in pickle.loads(stored), joblib.load(tmp_path / "model", mmap_mode="r"):
        assert_array_equal(loaded.labels_, model.labels_)
        if predicted is not None:
            assert_array_equal(loaded.predict(new), predicted)
        if hasattr(model, "recut"):
            assert_array_equal(loaded.recut(min_cluster_size=9).labels_, model.recut(min_cluster_size=9).labels_)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "canberra"])
def test_a_model_whose_arrays_arrive_at_odd_addresses(metric):
    """Dask sends a model so: its arrays are views into one message."""
    model, buffers = denscan.HDBSCAN(metric=metric).fit(X, sample_weight=np.arange(len(X)) % 2 + 1), []
    stored = pickle.dumps(model, 5, buffer_callback=buffers.append)
    loaded = pickle.loads(stored, buffers=[memoryview(bytearray(1) + buffer.raw())[1:] for buffer in buffers])
    assert not loaded.probabilities_.flags.aligned
    for use in (
        lambda model: model.predict(X + 0.01),
        lambda model: model.recut(min_cluster_size=9).labels_,
        lambda model: model.membership_vectors(),
        lambda model: model.membership_vectors(X + 0.01),
        lambda model: model.dbscan_clustering(0.5),
        lambda model: model.relative_validity_,
    ):
        assert_array_equal(use(loaded), use(model))


def test_data_frames_and_sparse_features(model):
    expected, frame = clone(model).fit_predict(X), pd.DataFrame(X, columns=list("abcd"))
    for container in sparse.csr_array, sparse.csc_matrix, sparse.coo_array:
        assert_array_equal(model.fit_predict(container(X)), expected)
    assert_array_equal(model.fit_predict(frame), expected)
    assert_array_equal(model.feature_names_in_, list("abcd"))
    if hasattr(model, "predict"):
        assert_array_equal(model.predict(frame), expected)
        with pytest.raises(ValueError, match="feature names should match"):
            model.predict(frame[list("dcba")])
    assert not hasattr(model.fit(X), "feature_names_in_")


@pytest.mark.parametrize("model", EXACT, indirect=True)
def test_callable_metric_with_parameters(model):
    def stretched(u, v, by):
        return np.abs((u - v) * by).sum()

    by = np.array([1, 0.25, 0.5, 0.125])
    model.set_params(**{"linkage": "average"} if hasattr(model, "linkage") else {})
    expected = model.set_params(metric="manhattan").fit_predict(X[:90] * by)
    assert expected.max() > 0
    assert_array_equal(model.set_params(metric=stretched, metric_params={"by": by}).fit_predict(X[:90]), expected)


def test_what_bertopic_asks_of_a_cluster_model():
    embeddings = X.astype(np.float32)
    for y in None, np.arange(len(X)) % 3:
        model = pickle.loads(pickle.dumps(denscan.HDBSCAN(min_cluster_size=10).fit(embeddings, y=y)))
        assert set(model.labels_) == set(range(-1, 8))
        assert_array_equal(model.probabilities_ > 0, model.labels_ >= 0)
        assert_array_equal(model.predict(embeddings[:1]), model.labels_[:1], strict=True)
