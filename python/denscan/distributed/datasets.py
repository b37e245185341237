"""The datasets of an SMLD, spread over a cluster."""

import warnings
from typing import Any

import numpy as np
from dask import delayed

from denscan._core import Runtime
from denscan.engine.types import Floats
from denscan.smlm.clustering import Clusters, Integers, find_clusters
from denscan.smlm.config import Config

_TASKS_PER_THREAD = 4


def _cluster_share(positions: Floats, groups: Integers | None, config: Config) -> Clusters:
    return find_clusters(positions, groups, config, Runtime(1, None))


def find_clusters_on(client: Any, positions: Floats, groups: Integers | None, config: Config) -> Clusters:
    """Send whole datasets to the workers, in shares of about equal size that each take one thread."""
    groups = np.zeros(len(positions), np.int64) if groups is None else groups
    order = np.argsort(groups, kind="stable")
    ordered = groups[order]
    count = _TASKS_PER_THREAD * max(1, sum(client.nthreads().values()))
    marks = ordered[np.arange(1, count) * len(order) // count] if len(order) else ordered
    shares = np.split(order, np.setdiff1d(np.searchsorted(ordered, marks), [0]))
    tasks = [delayed(_cluster_share, pure=False)(positions[rows], groups[rows], config) for rows in shares]
    with warnings.catch_warnings():
        # The positions travel in the graph, where the scheduler can give them to another worker if one is lost.
        warnings.filterwarnings("ignore", "Sending large graph")
        futures = client.compute(tasks)
    ids, nonfinite, *per_cluster = zip(*client.gather(futures), strict=True)
    in_row_order = np.empty(len(order), np.int64)
    in_row_order[order] = np.concatenate(ids)
    return Clusters(in_row_order, sum(nonfinite), *map(np.concatenate, per_cluster))
