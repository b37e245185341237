"""Every kernel set gives the same bits. This reaches every kernel, yet is short enough for an emulated processor."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import denscan
from denscan import _core
from oracles import clumps

LOW, HIGH = clumps(700, 2), clumps(400, 40).astype(np.float32)
JOBS = {
    "tree": lambda: denscan.HDBSCAN().fit(LOW).minimum_spanning_tree_,
    "tree 3-D": lambda: denscan.HDBSCAN(40).fit(clumps(300, 3)).probabilities_,
    "tree 5-D": lambda: denscan.OPTICS(algorithm="kd_tree").fit(clumps(300, 5)).reachability_,
    "tree manhattan": lambda: denscan.DBSCAN(0.3, metric="manhattan").fit_predict(LOW),
    "prim": lambda: denscan.HDBSCAN(mst="prim").fit(LOW).minimum_spanning_tree_,
    "blocked": lambda: denscan.HDBSCAN(algorithm="brute").fit(HIGH).minimum_spanning_tree_[:, 2],
    "blocked cosine": lambda: denscan.DBSCAN(0.002, metric="cosine", algorithm="brute").fit_predict(HIGH),
    "blocked chebyshev": lambda: denscan.OPTICS(metric="chebyshev", algorithm="brute").fit(HIGH).reachability_,
    "formula": lambda: denscan.OPTICS(metric="mahalanobis").fit(LOW).reachability_,
    "boolean formula": lambda: denscan.OPTICS(metric="jaccard").fit(HIGH > 0).reachability_,
    "memberships": lambda: denscan.HDBSCAN().fit(LOW).membership_vectors(LOW + 0.01),
    "predict": lambda: denscan.HDBSCAN().fit(HIGH).predict(HIGH + 0.01, return_strength=True),
    "ward": lambda: denscan.linkage(LOW, "ward"),
    "complete": lambda: denscan.linkage(LOW, "complete"),
    "average": lambda: denscan.linkage(LOW, "average"),
    "average 40-D": lambda: denscan.linkage(HIGH, "average"),
    "projections": lambda: denscan.SHDBSCAN(random_state=0).fit(clumps(5000, 40)).core_distances_,
    "plain projections": lambda: denscan.ceos_graph(HIGH, 8, n_projections=256, top_points=20, random_state=0).data,
    "random features": lambda: denscan.ceos_graph(HIGH, 8, metric="manhattan", n_projections=64, random_state=0).data,
    "chi-squared": lambda: denscan.ceos_graph(np.abs(HIGH), 8, metric="chi2", random_state=0).data,
    "hnsw": lambda: denscan.HDBSCAN(algorithm="hnsw", n_jobs=1, random_state=0).fit(HIGH).core_distances_,
}


@pytest.mark.parametrize("job", JOBS)
def test_equals_the_baseline(job, simd_level):
    found = JOBS[job]()
    _core.limit_simd(_core.SimdLevel.baseline)
    assert_array_equal(found, JOBS[job]())
