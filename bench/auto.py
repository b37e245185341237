"""Prints the time of `algorithm="auto"` over that of the quicker exact source: `python -m bench.auto [ROWS...]`."""

import sys
import time

import numpy as np

from bench.datasets import Array, Dataset, awkward, blobs, fashion
from denscan import HDBSCAN

DIMS = (5, 8, 12, 16, 32, 64, 784)


def flat(n: int, dim: int) -> Array:
    """Three-dimensional blobs, turned to lie across all the columns, with a little noise."""
    rng = np.random.default_rng(dim)
    return blobs(n, 3) @ np.linalg.qr(rng.normal(size=(dim, 3))).Q.T + rng.normal(0, 1e-3, (n, dim))


def points(kind: str, n: int, dim: int) -> Array:
    if kind == "fashion":
        return np.ascontiguousarray(Dataset(fashion, 70_000, 784 if dim == 784 else 64).load()[:n, :dim])
    return flat(n, dim) if kind == "flat" else blobs(n, dim) if kind == "blobs" else awkward(kind, n, dim)


def cell(X: Array, algorithms: list[str]) -> tuple[str, dict[str, float]]:
    """Returns auto's choice and the best times. The entrants take turns, so that drift affects all alike."""
    times: dict[str, list[float]] = {algorithm: [] for algorithm in [*algorithms, "auto"]}
    while len(times["auto"]) < 2 or sum(times["auto"]) < 0.04:
        for algorithm, taken in times.items():
            start = time.perf_counter()
            model = HDBSCAN(20, 10, algorithm=algorithm).fit(X)
            taken.append(time.perf_counter() - start)
    return model.backend_, {algorithm: min(taken) for algorithm, taken in times.items()}


def main(sizes: list[int]) -> None:
    print("| Input |", " | ".join(f"{dim}-D" for dim in DIMS), "|\n|---|" + "--:|" * len(DIMS))
    for n in sizes:
        for kind in "flat", "fashion", "blobs", "uniform", "filaments":
            algorithms, cells = ["brute", "kd_tree"], []
            for dim in DIMS if kind in ("flat", "fashion") else DIMS[:-1]:
                backend, best = cell(points(kind, n, dim), algorithms)
                cells.append(f"{best.pop('auto') / min(best.values()):.2f} {backend[0]}")
                if best.get("kd_tree", 0) > 1.5 * best["brute"]:  # More columns only widen the gap.
                    algorithms = ["brute"]
            print(f"| {kind} {n:,} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main([int(argument) for argument in sys.argv[1:]] or [1000, 8000, 40_000])
