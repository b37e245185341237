from collections.abc import Iterator

from bench.datasets import Dataset, awkward, blobs, fashion
from bench.harness import Entrant, Row, ours
from bench.suites.hdbscan import FIT, hdbscan_rs, tree_alone
from bench.text import text

AWKWARD = ("uniform", "sorted", "filaments", "heavy-tails", "outlier", "far-origin", "duplicates")
PRODUCT = Entrant("NumPy, float32 all pairs", "", "for i in range(0, len(X), 2048): X[i : i + 2048] @ X.T", 3)
EVOC = Entrant("EVoC (approximate)", "import evoc; evoc.EVoC().fit(X[:2000])", "evoc.EVoC().fit_predict(X)", 1)


def targets() -> Iterator[Row]:
    yield Row("blobs 1e5×16", Dataset(blobs, 100_000, 16), FIT, [tree_alone(2)])
    yield Row("fashion 2e4×50", Dataset(fashion, 20_000, 50), FIT, [tree_alone(10)])
    yield Row("fashion 1e4×784", Dataset(fashion, 10_000, 784), FIT, [hdbscan_rs(50)])
    yield Row("fashion 7e4×784", Dataset(fashion, 70_000, 784), FIT, [PRODUCT, EVOC])
    yield Row("text 2e4×384", Dataset(text, 20_000), FIT, [hdbscan_rs(30)])

    peer = Entrant("dbscan", "from dbscan import DBSCAN", "DBSCAN(X, eps=3.5, min_samples=10)", 2)
    yield Row(
        "DBSCAN, blobs 1e5×16",
        Dataset(blobs, 100_000, 16),
        ours("denscan.DBSCAN(3.5, min_samples=10).fit_predict(X)"),
        [peer],
    )
    fit = "DBSCAN(0.05, min_samples=50, metric='cosine', n_jobs=-1).fit_predict(X)"
    peer = Entrant("scikit-learn", "from sklearn.cluster import DBSCAN", fit, 10)
    yield Row("DBSCAN, cosine, fashion 7e4×784", Dataset(fashion, 70_000, 784), ours(f"denscan.{fit}"), [peer])


def rows() -> Iterator[Row]:
    yield from targets()
    narrow = "denscan._core.limit_simd(denscan._core.SimdLevel.avx2)"
    for row in targets():
        yield Row(f"AVX2: {row.title}", row.data, ours(row.ours.statement, narrow))
    for kind in AWKWARD:
        for dim in 16, 100:
            yield Row(
                f"{kind} 3e4×{dim}", Dataset(awkward, kind, 30_000, dim), FIT, [tree_alone(2)] if dim == 16 else []
            )
