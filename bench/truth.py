"""Agreement with known clusters: ``python -m bench.truth FOLDER``, on CSV files of x, y[, z] in nm and a label."""

import sys
from pathlib import Path

import numpy as np
from sklearn.cluster import HDBSCAN
from sklearn.metrics import adjusted_rand_score

from denscan import smlm

SETTINGS = (5, 15)
"""Values of `min_points`, which is also the smallest cluster."""


def scores(path: Path) -> list[float]:
    table = np.loadtxt(path, delimiter=",")
    points, truth = table[:, :-1], table[:, -1]
    smld = smlm.read(path, columns=range(points.shape[1]), unit="nm")
    found = []
    for size in SETTINGS:
        found.append(HDBSCAN(size, min_samples=size + 1, copy=True).fit_predict(points))
        for trim in (0, smlm.HDBSCANConfig.halo_trim_frac):
            config = smlm.HDBSCANConfig(min_points=size, halo_trim_frac=trim, use_3d=points.shape[1] == 3)
            found.append(smlm.cluster(smld, config)[0].emitters["id"])
    return [adjusted_rand_score(truth, labels) for labels in found]


if __name__ == "__main__":
    results = {path.stem: scores(path) for path in sorted(Path(sys.argv[1]).glob("*.csv"))}
    results["mean"] = list(np.mean(list(results.values()), axis=0))
    titles = [f"{name}, {size}" for size in SETTINGS for name in ("scikit-learn", "untrimmed", "trimmed")]
    print(f"| Set | {' | '.join(titles)} |\n|---|{'--:|' * len(titles)}")
    for name, values in results.items():
        print(f"| {name} | {' | '.join(f'{value:.3f}' for value in values)} |")
