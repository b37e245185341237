from collections.abc import Iterator

from bench.datasets import Dataset, awkward, blobs, fashion, smlm
from bench.harness import Entrant, Row, ours

REDUCIBLE = ("ward", "complete", "average")


def row(method: str, title: str, data: Dataset, target: float | None, *, peer: bool = True) -> Row:
    """fastcluster's matrix-free routine serves where it exists, except in many dimensions, where it is slower."""
    routine = "linkage_vector" if method in ("ward", "single") and data.make is not fashion else "linkage"
    fastcluster = Entrant("fastcluster", "import fastcluster", f"fastcluster.{routine}(X, {method!r})", target)
    return Row(f"{method}, {title}", data, ours(f"denscan.linkage(X, {method!r})"), [fastcluster] if peer else [])


def rows() -> Iterator[Row]:
    tree = Entrant("quitefastmst", "import quitefastmst", "quitefastmst.mst_euclid(X)", 2)
    yield Row("single, smlm 1e6×2", Dataset(smlm, 10**6, 2), ours("denscan.linkage(X, 'single')"), [tree])
    yield row("ward", "smlm 1e5×2", Dataset(smlm, 10**5, 2), 50)
    yield row("complete", "smlm 2e4×2", Dataset(smlm, 20_000, 2), 50)
    yield row("average", "smlm 2e4×2", Dataset(smlm, 20_000, 2), 20)
    for method in "ward", "complete":
        yield row(method, "smlm 1e6×2", Dataset(smlm, 10**6, 2), None, peer=False)
    yield row("average", "smlm 1e5×2", Dataset(smlm, 10**5, 2), None, peer=False)
    for method in "single", *REDUCIBLE:
        yield row(method, "fashion 1e4×784", Dataset(fashion, 10_000), 2)
        yield row(method, "smlm 1e3×2", Dataset(smlm, 1000, 2), 2)
        yield row(method, "blobs 1e4×16", Dataset(blobs, 10_000, 16), 2)
        yield row(method, "uniform 1e4×16", Dataset(awkward, "uniform", 10_000, 16), 2)
    for kind in "filaments", "heavy-tails", "lattice", "duplicates", "far-origin":
        for method in REDUCIBLE:
            yield row(method, f"{kind} 1e4×3", Dataset(awkward, kind, 10_000, 3), 2)
