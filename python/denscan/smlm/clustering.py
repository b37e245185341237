"""Clusters each dataset of an SMLD."""

import copy
import math
import time
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from denscan._core import Runtime
from denscan._core import smlm as core
from denscan._core.linkage import Linkage
from denscan.engine.runtime import running
from denscan.engine.types import Floats
from denscan.smlm.config import CONFIGS, Config, DBSCANConfig, HDBSCANConfig, HierarchicalConfig, OPTICSConfig
from denscan.smlm.model import SMLD

type Integers = NDArray[np.int64]

PERSISTENCE = "hdbscan_cluster_persistence"
BIRTH = "hdbscan_cluster_lambda_birth"
CONFIG = "clustering"


@dataclass(frozen=True, eq=False)
class ClusterInfo:
    """What a run of `cluster` found.

    Attributes
    ----------
    n_locs_in, n_clustered, n_noise : int
        The input's rows, those in a cluster, and the rest.
    n_nonfinite : int
        Rows with NaN or infinity in a coordinate that was used. They are part of `n_noise`.
    n_clusters : int
        The total over all datasets.
    cluster_sizes : ndarray of shape (n_clusters,)
        In ascending order of dataset, and then of ``id``.
    algorithm : {"hdbscan", "dbscan", "hierarchical", "optics"}
    elapsed_s : float
        Wall-clock seconds.
    """

    n_locs_in: int
    n_clustered: int
    n_noise: int
    n_nonfinite: int
    n_clusters: int
    cluster_sizes: Integers
    algorithm: str
    elapsed_s: float


class Clusters(NamedTuple):
    ids: Integers
    n_nonfinite: int
    sizes: Integers
    persistence: Floats
    birth: Floats
    """Like `persistence`, empty unless the method is HDBSCAN."""


def cluster(smld: SMLD, config: Config, *, n_jobs: int | None = None, client: Any = None) -> tuple[SMLD, ClusterInfo]:
    """Label each localization with its cluster.

    Parameters
    ----------
    smld : SMLD
        It is not modified.
    config : HDBSCANConfig, DBSCANConfig, HierarchicalConfig or OPTICSConfig
    n_jobs : int, optional
        Threads; by default all cores. No result depends on it.
    client : dask.distributed.Client, optional
        Spread the datasets over this cluster's workers, with the same result.

    Returns
    -------
    labelled : SMLD
        A copy whose column ``id`` is 0 for noise, and otherwise counts from 1 within each dataset, in the order of
        each cluster's first row. Its metadata holds the config under ``"clustering"``, and after HDBSCAN each cluster's
        ``"hdbscan_cluster_persistence"`` and ``"hdbscan_cluster_lambda_birth"`` in µm⁻¹.
    info : ClusterInfo

    Examples
    --------
    >>> labelled, info = cluster(simulate(), HDBSCANConfig(min_points=10))
    """
    start = time.perf_counter()
    if not isinstance(config, CONFIGS):
        raise TypeError(f"config must be one of {', '.join(c.__name__ for c in CONFIGS)}, got {type(config).__name__}")
    if not isinstance(smld, SMLD):
        raise TypeError(f"smld must be an SMLD, got {type(smld).__name__}: make one with smlm.read or SMLD")
    positions = smld.positions(config.use_3d)
    groups = smld.integers("dataset") if config.per_dataset else None
    if client is None:
        with running(n_jobs) as runtime:
            found = find_clusters(positions, groups, config, runtime)
    else:
        from denscan.distributed.datasets import find_clusters_on

        found = find_clusters_on(client, positions, groups, config)
    labelled = with_clusters(smld, found, config)
    clustered = int(found.sizes.sum())
    counts = len(smld), clustered, len(smld) - clustered, found.n_nonfinite, len(found.sizes)
    return labelled, ClusterInfo(*counts, found.sizes, config.algorithm, time.perf_counter() - start)


def find_clusters(positions: Floats, groups: Integers | None, config: Config, runtime: Runtime) -> Clusters:
    return Clusters(*core.cluster_groups(positions, groups, _method(config), runtime))


def with_clusters(smld: SMLD, found: Clusters, config: Config) -> SMLD:
    emitters = smld.emitters.assign(id=found.ids)
    if config.remove_unclustered:
        emitters = emitters[found.ids > 0]
    metadata = {key: _copied(value) for key, value in smld.metadata.items() if key not in (PERSISTENCE, BIRTH)}
    metadata[CONFIG] = config.describe()
    if isinstance(config, HDBSCANConfig):
        metadata |= {PERSISTENCE: found.persistence, BIRTH: found.birth}
    return SMLD(emitters, smld.camera, smld.n_frames, smld.n_datasets, metadata)


def _copied(value: object) -> object:
    """Return a value that can change without touching the input's, unless it is one that cannot be copied."""
    try:
        return copy.deepcopy(value)
    except TypeError:
        return value


def _method(config: Config) -> core.Method:
    match config:
        case HDBSCANConfig():
            return core.hdbscan_method(
                config.min_points + 1,
                config.min_cluster_size or config.min_points,
                config.cluster_selection_method == "leaf",
                config.allow_single_cluster,
                config.halo_trim_frac,
            )
        case DBSCANConfig():
            return core.dbscan_method(config.eps_nm / 1000, config.min_points)
        case OPTICSConfig():
            eps = config.eps_nm and config.eps_nm / 1000
            min_size = config.min_cluster_size or config.min_points
            return core.optics_method(config.min_points, config.max_eps_nm / 1000, config.xi or 0.05, eps, min_size)
        case _:
            assert isinstance(config, HierarchicalConfig)
            height = (config.cut_threshold or math.inf) / (1 if config.linkage == "ward" else 1000)
            return core.linkage_method(Linkage[config.linkage], config.n_clusters or 1, height, config.min_points)
