"""Requests that are too large are refused, and the process lives on."""

import subprocess
import sys

import numpy as np
import pytest

import denscan

UNDER_A_CAP = """
import resource, numpy as np, denscan
X = np.random.default_rng(0).random((4_000_000, 2))
model = denscan.{estimator}
expected = model.fit_predict(X[:500])
held = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (held + 100 * 2**20,) * 2)
try:
    model.fit(X)
except MemoryError as error:
    print(error)
assert (model.fit_predict(X[:500]) == expected).all()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("estimator", ["HDBSCAN(copy=False)", "DBSCAN()", "OPTICS()", "AgglomerativeClustering()"])
def test_a_fit_beyond_a_memory_cap_raises_memory_error(estimator):
    command = [sys.executable, "-c", UNDER_A_CAP.format(estimator=estimator)]
    result = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120)
    assert "more memory than" in result.stdout or "Unable to allocate" in result.stdout


@pytest.mark.parametrize("estimator", ["HDBSCAN", "DBSCAN", "OPTICS", "AgglomerativeClustering"])
def test_too_many_rows_or_columns(estimator):
    model = getattr(denscan, estimator)()
    with pytest.raises(ValueError, match="1,000,000,000 rows"):
        model.fit(np.broadcast_to(0.0, (10**9 + 1, 2)))
    with pytest.raises(ValueError, match="1,000,000 columns"):
        model.fit(np.broadcast_to(np.float32(0), (6, 10**6 + 1)))
