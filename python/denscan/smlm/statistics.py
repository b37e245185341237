"""The table with a row per cluster."""

from typing import TYPE_CHECKING

import numpy as np

from denscan._core import Runtime
from denscan._core.smlm import measure_clusters
from denscan.engine.runtime import running
from denscan.engine.types import Floats
from denscan.smlm.clustering import BIRTH, CONFIG, PERSISTENCE, Integers
from denscan.smlm.config import Config
from denscan.smlm.model import SMLD
from denscan.tables.table import Column

if TYPE_CHECKING:
    import pandas as pd


def cluster_table(smld: SMLD, config: Config | None = None, *, n_jobs: int | None = None) -> pd.DataFrame:
    """Measure each cluster: its position, size, shape, density, frames and photons.

    Parameters
    ----------
    smld : SMLD
        With labels in ``id``, as `cluster` returns it.
    config : config, optional
        Gives `use_3d` and `per_dataset`. By default those that `cluster` recorded, else 2-D and per dataset.
    n_jobs : int, optional
        Threads; by default all cores.

    Returns
    -------
    DataFrame
        A row per cluster, in the order of ``ClusterInfo.cluster_sizes``. Lengths are in **nm**, and each name carries
        its unit. docs/smlm.md defines the columns.
    """
    import pandas as pd

    settings = config.describe() if config else smld.metadata.get(CONFIG, {})
    positions = smld.positions(settings.get("use_3d", False))
    groups = smld.integers("dataset") if settings.get("per_dataset", True) else None
    photons = smld.columns(["photons"]).get("photons")
    with running(n_jobs) as runtime:
        columns = measure(positions, groups, smld.integers("id"), smld.integers("frame"), photons, runtime)
    # Once whole clusters have been filtered out, the metadata no longer lines up with those that are left.
    for name, key in (("persistence", PERSISTENCE), ("lambda_birth", BIRTH)):
        if key in smld.metadata and len(smld.metadata[key]) == len(columns["id"]):
            columns[name] = np.array(smld.metadata[key], np.float64)
    return pd.DataFrame(columns)


def measure(
    positions: Floats,
    groups: Integers | None,
    ids: Integers,
    frames: Integers,
    photons: Floats | None,
    runtime: Runtime,
) -> dict[str, Column]:
    """Return the table's columns for positions in µm, without those of HDBSCAN."""
    found = measure_clusters(positions, groups, ids, frames, photons, runtime)
    dim, count = positions.shape[1], found["count"]
    covariances: Floats = np.nan_to_num(found["covariance"][:, :dim, :dim])
    variances: Floats = np.linalg.eigvalsh(covariances).clip(0)
    extent: Floats = found["area" if dim == 2 else "volume"]
    columns = {"dataset": found["group"], "id": found["id"], "n_locs": count}
    columns |= {f"{axis}_nm": 1e3 * found["centre"][:, k] for k, axis in enumerate("xyz"[:dim])}
    columns |= {
        "rg_nm": 1e3 * np.sqrt(variances.sum(axis=1)),
        "sd_major_nm": 1e3 * np.sqrt(variances[:, -1]),
        "sd_minor_nm": 1e3 * np.sqrt(variances[:, 0]),
        "hull_area_nm2": 1e6 * found["area"],
        "hull_perimeter_nm": 1e3 * found["perimeter"],
    }
    if dim == 3:
        columns["hull_volume_nm3"] = 1e9 * extent
    columns |= {
        "diameter_nm": 1e3 * (np.sqrt(4 / np.pi * extent) if dim == 2 else np.cbrt(6 / np.pi * extent)),
        f"density_per_um{dim}": count / np.where(extent > 0, extent, np.nan),
        "frame_first": found["first_frame"],
        "frame_last": found["last_frame"],
        "frame_span": found["last_frame"] - found["first_frame"] + 1,
        "n_frames": found["distinct_frames"],
        "frame_mean": found["frame_mean"],
        "frame_sd": found["frame_sd"],
    }
    if photons is not None:
        total: Floats = np.where(found["photon_count"] > 0, found["photons"], np.nan)
        columns |= {"photons_total": total, "photons_mean": total / found["photon_count"]}
    return columns | {"nearest_cluster_nm": 1e3 * found["nearest"]}
