"""Localization files for the benchmarks of whole jobs, cached beside the arrays."""

from pathlib import Path

import numpy as np

from bench.datasets import CACHE, smlm


def thunderstorm(files: int, rows: int) -> Path:
    """Return a folder of CSV files with ThunderSTORM's usual nine columns."""
    folder = CACHE / f"thunderstorm-{files}x{rows}"
    if not folder.exists():
        import pandas as pd

        partial = folder.with_suffix(".partial")
        partial.mkdir(parents=True, exist_ok=True)
        rng = np.random.default_rng(0)
        for file in range(files):
            # The generator is seeded by its size.
            x, y = 1000 * smlm(rows + file % 7)[:rows].T
            columns = {"id": np.arange(1, rows + 1), "frame": np.arange(rows) // 50 + 1, "x [nm]": x, "y [nm]": y}
            typical = {"sigma [nm]": 140, "intensity [photon]": 1800, "offset [photon]": 100, "bkgstd [photon]": 12}
            for name, value in (typical | {"uncertainty [nm]": 9}).items():
                columns[name] = value * rng.lognormal(0, 0.3, rows)
            pd.DataFrame(columns).round(5).to_csv(partial / f"{file:04}.csv", index=False)
        partial.rename(folder)
    return folder


def command(*words: object) -> str:
    """Return the statement that runs denscan from start to exit, into a new folder."""
    arguments = ["-m", "denscan", *map(str, words)]
    return f"subprocess.run([sys.executable, *{arguments!r}, '-o', next(folders)], check=True, capture_output=True)"


SCRATCH = """
import itertools, shutil, subprocess, sys, tempfile
scratch = tempfile.TemporaryDirectory()
folders = (f"{scratch.name}/{i}" for i in itertools.count())
"""
