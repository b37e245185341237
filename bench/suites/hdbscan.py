from collections.abc import Iterator

from bench.datasets import Dataset, awkward, blobs, cities, pixels, smlm
from bench.harness import Entrant, Row, ours

FIT = ours("denscan.HDBSCAN(20, 10).fit_predict(X)")
AWKWARD = ("uniform", "sorted", "filaments", "heavy-tails", "outlier", "far-origin", "lattice", "duplicates")


def tree_alone(target: float) -> Entrant:
    return Entrant("quitefastmst, tree alone", "import quitefastmst", "quitefastmst.mst_euclid(X, 9)", target)


def hdbscan_rs(target: float | None) -> Entrant:
    fit = "hdbscan_rs.HDBSCAN(min_cluster_size=20, min_samples=10).fit_predict(X)"
    return Entrant("hdbscan-rs", "import hdbscan_rs", fit, target)


def rows() -> Iterator[Row]:
    scikit_learn = Entrant("scikit-learn", "from sklearn.cluster import HDBSCAN", "HDBSCAN(20, 10).fit(X)", 300)
    yield Row("smlm 1e3×2", Dataset(smlm, 1000, 2), FIT, [hdbscan_rs(2)])
    yield Row("smlm 5e4×2", Dataset(smlm, 50_000, 2), FIT, [scikit_learn])
    for power in 5, 6:
        for dim in 2, 3:
            yield Row(f"smlm 1e{power}×{dim}", Dataset(smlm, 10**power, dim), FIT, [tree_alone(3)])
    yield Row("smlm 1e7×2", Dataset(smlm, 10**7, 2), FIT)
    yield Row("cities", Dataset(cities), FIT, [tree_alone(3), hdbscan_rs(None)])
    yield Row("pixels 1e5×3", Dataset(pixels, 100_000), FIT, [tree_alone(3)])
    for dim in 2, 3, 4, 5, 8:
        yield Row(f"blobs 1e5×{dim}", Dataset(blobs, 100_000, dim), FIT, [tree_alone(3 if dim <= 3 else 2)])
    for kind in AWKWARD:
        for dim in 2, 3, 6:
            data = Dataset(awkward, kind, 200_000, dim)
            yield Row(f"{kind} 2e5×{dim}", data, FIT, [tree_alone(3 if dim <= 3 else 2)])
    yield Row("identical 1e6×2", Dataset(awkward, "identical", 10**6, 2), FIT)
