from collections.abc import Iterator

from bench.datasets import Dataset, awkward, blobs, cities, smlm
from bench.harness import Entrant, Row, ours


def row(title: str, data: Dataset, eps: float, target: float | None) -> Row:
    peer = Entrant("dbscan", "from dbscan import DBSCAN", f"DBSCAN(X, {eps}, 10)", target, patience=10)
    return Row(f"{title}, eps {eps:g}", data, ours(f"denscan.DBSCAN({eps}, min_samples=10).fit_predict(X)"), [peer])


def rows() -> Iterator[Row]:
    yield row("smlm 1e6×2", Dataset(smlm, 10**6, 2), 0.02, 3)
    yield row("smlm 1e6×3", Dataset(smlm, 10**6, 3), 0.04, 3)
    yield row("smlm 1e4×2", Dataset(smlm, 10**4, 2), 0.02, 3)
    yield row("cities", Dataset(cities), 1, 2)
    for eps in 0.2, 100:
        yield row("smlm 1e6×2", Dataset(smlm, 10**6, 2), eps, None)
    yield row("blobs 1e5×5", Dataset(blobs, 10**5, 5), 1, None)
    for kind, eps in ("filaments", 0.004), ("heavy-tails", 0.1), ("lattice", 2), ("duplicates", 0.1), ("sorted", 0.1):
        for dim in 2, 3:
            yield row(f"{kind} 2e5×{dim}", Dataset(awkward, kind, 200_000, dim), eps, 3)
