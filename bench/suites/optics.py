from collections.abc import Iterator

from bench.datasets import Dataset, awkward, blobs, cities, smlm
from bench.harness import Entrant, Row, ours

FIT = ours("denscan.OPTICS(min_samples=10).fit_predict(X)")
HDBSCAN = ours("denscan.HDBSCAN(20, 10).fit_predict(X)", name="denscan's HDBSCAN", target=1 / 3)

# R is started and given the data beforehand; the timed part is one line sent to it and its answer.
START_R = """
import subprocess, tempfile
raw = tempfile.NamedTemporaryFile()
X.tofile(raw.name)
r = subprocess.Popen(["R", "--no-echo"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)
def ask(code):
    r.stdin.write(f"invisible({code}); cat('done\\\\n')\\n")
    assert r.stdout.readline() == "done\\n"
ask(f"{{loadNamespace('dbscan'); x <- matrix(readBin('{raw.name}', 'double', {X.size}), ncol=2, byrow=TRUE)}}")
"""


def rows() -> Iterator[Row]:
    scikit_learn = Entrant("scikit-learn", "from sklearn.cluster import OPTICS", "OPTICS(min_samples=10).fit(X)", 300)
    yield Row("smlm 2e4×2", Dataset(smlm, 20_000, 2), FIT, [scikit_learn])
    r = Entrant("R's dbscan, ordering alone", START_R, "ask('dbscan::optics(x, eps=0.1, minPts=10)')", 2)
    bounded = ours("denscan.OPTICS(min_samples=10, max_eps=0.1).fit_predict(X)")
    yield Row("smlm 2e5×2, max_eps 0.1", Dataset(smlm, 200_000, 2), bounded, [r])
    for dim in 2, 3:
        yield Row(f"smlm 1e6×{dim}", Dataset(smlm, 10**6, dim), FIT, [HDBSCAN])
    long_lists = ours("denscan.OPTICS(min_samples=500).fit_predict(X)")
    yield Row("blobs 2e5×3, min_samples 500", Dataset(blobs, 200_000, 3), long_lists)
    yield Row("cities", Dataset(cities), FIT, [HDBSCAN])
    for kind in "heavy-tails", "lattice", "duplicates":
        yield Row(f"{kind} 2e5×2", Dataset(awkward, kind, 200_000, 2), FIT, [HDBSCAN])
