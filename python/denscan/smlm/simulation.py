"""Made-up localizations whose clusters are known."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from denscan._settings import Settings, setting
from denscan.engine.types import Floats, Labels
from denscan.smlm.model import SMLD, Camera
from denscan.tables.limits import check_size

_PIXEL_NM = 100.0
_DEPTH_UM = 0.8


@dataclass(frozen=True)
class Simulation(Settings):
    n_locs: int = setting("Localizations, over all datasets.", 5000)
    locs_per_cluster: float = setting("The mean size of a cluster.", 60.0)
    cluster_sigma_nm: float = setting("The typical width of a cluster.", 15.0)
    noise_fraction: float = setting("The share of localizations in no cluster.", 0.15)
    density_per_um2: float = setting("Localizations per µm² in each dataset.", 500.0)
    use_3d: bool = setting("Add z.", False)
    n_datasets: int = setting("Datasets, each with its own clusters.", 1)
    n_frames: int = setting("The length of the acquisition.", 10_000)
    seed: int = setting("The same seed gives the same localizations.", 0)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, least in (("n_locs", 0), ("n_datasets", 1), ("n_frames", 1)):
            self._require_count(name, least)
        self._require("seed", isinstance(self.seed, int) and self.seed >= 0, "an integer of at least 0")
        for name in ("cluster_sigma_nm", "density_per_um2"):
            self._require(name, 0 < self._number(name) < math.inf, "positive and finite")
        self._require("locs_per_cluster", 1 <= self._number("locs_per_cluster") < math.inf, "at least 1")
        self._require("noise_fraction", 0 <= self._number("noise_fraction") <= 1, "from 0 to 1")
        check_size(unpacked=160 * max(self.n_locs, self.n_datasets))

    def run(self) -> SMLD:
        import pandas as pd

        rng = np.random.default_rng(self.seed)
        n, dim = self.n_locs, 2 + self.use_3d
        side = math.sqrt(n / self.n_datasets / self.density_per_um2)
        low, high = np.array([0, 0, -_DEPTH_UM / 2])[:dim], np.array([side, side, _DEPTH_UM / 2])[:dim]
        spots = max(1, round(n * (1 - self.noise_fraction) / self.n_datasets / self.locs_per_cluster))
        centres: Floats = rng.uniform(low, high, (self.n_datasets * spots, dim))
        typical: Floats = np.array([1, 1, 2.5])[:dim] * (self.cluster_sigma_nm / 1000)
        widths: Floats = rng.uniform(2 / 3, 4 / 3, (len(centres), 1)) * typical
        shares = rng.lognormal(0, 0.4, spots)

        dataset: Labels = np.arange(n) * self.n_datasets // max(n, 1)
        spot: Labels = dataset * spots + rng.choice(spots, n, p=shares / shares.sum())
        is_noise = rng.random(n) < self.noise_fraction
        inside: Floats = centres[spot] + rng.normal(size=(n, dim)) * widths[spot]
        positions = np.where(is_noise[:, None], rng.uniform(low, high, (n, dim)), inside)
        photons = rng.lognormal(7.5, 0.5, n).round(1)
        precision = 0.3 / np.sqrt(photons)
        frames: Labels = np.sort(dataset * self.n_frames + rng.integers(self.n_frames, size=n))
        columns: dict[str, Any] = {
            **dict(zip("xyz", positions.T, strict=False)),
            "photons": photons,
            "sigma_x": precision,
            "sigma_y": precision,
            "frame": frames % self.n_frames + 1,
            "dataset": dataset + 1,
            "true_id": np.where(is_noise, 0, spot + 1),
        }
        pixels = math.ceil(min(side * 1000 / _PIXEL_NM, 1 << 20))
        return SMLD(pd.DataFrame(columns), Camera.regular(pixels, pixels, _PIXEL_NM), self.n_frames, self.n_datasets)


def simulate(n_locs: int = Simulation.n_locs, **settings: Any) -> SMLD:
    """Scatter Gaussian clusters over a square field of uniform noise.

    Parameters
    ----------
    n_locs : int, default=5000
        The localizations, over all datasets.
    locs_per_cluster : float, default=60
        The mean size of a cluster; sizes are log-normal around it.
    cluster_sigma_nm : float, default=15
        The typical width of a cluster; each has from 2/3 to 4/3 of it, and 2.5 times as much in z.
    noise_fraction : float, default=0.15
        The share of localizations that belong to no cluster.
    density_per_um2 : float, default=500
        Localizations per µm² in each dataset, which sets the size of the field.
    use_3d : bool, default=False
        Add z, over a depth of 0.8 µm.
    n_datasets : int, default=1
        The number of datasets, each with clusters of its own in the same field.
    n_frames : int, default=10000
        The length of the acquisition.
    seed : int, default=0
        The same seed gives the same localizations.

    Returns
    -------
    SMLD
        Unlabelled, in frame order within each dataset. The column ``true_id`` holds the truth: 0 for noise, and
        otherwise a number that no other cluster of any dataset has.
    """
    return Simulation(n_locs, **settings).run()
