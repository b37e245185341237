"""`algorithm="auto"` beside each exact source. It should take at most 1.2 times as long as the quicker one."""

from collections.abc import Iterator

import numpy as np

from bench.datasets import Array, Dataset, awkward, blobs, fashion
from bench.harness import Entrant, Row, ours


def flat(n: int, dim: int) -> Array:
    """Three-dimensional blobs, turned to lie across all the columns, with a little noise."""
    rng = np.random.default_rng(dim)
    return blobs(n, 3) @ np.linalg.qr(rng.normal(size=(dim, 3))).Q.T + rng.normal(0, 1e-3, (n, dim))


def fit(algorithm: str) -> Entrant:
    statement = f"model = denscan.HDBSCAN(20, 10, algorithm={algorithm!r}).fit(X)"
    note = "; note = model.backend_" if algorithm == "auto" else ""
    return ours(statement + note, name=algorithm, target=1 / 1.2)


def rows() -> Iterator[Row]:
    for n in 1000, 10_000, 50_000:
        for dim in 5, 8, 12, 16, 32, 64, 784:
            inputs = {"flat": Dataset(flat, n, dim), "fashion": Dataset(fashion, n, dim)}
            if dim <= 64:
                inputs["blobs"] = Dataset(blobs, n, dim)
            if dim <= 16:
                inputs["uniform"] = Dataset(awkward, "uniform", n, dim)
            for name, data in inputs.items():
                hopeless = n * dim > 2e6 and name != "flat"  # The tree would take minutes.
                yield Row(
                    f"{name} {n}×{dim}", data, fit("auto"), [fit("brute"), *([] if hopeless else [fit("kd_tree")])]
                )
