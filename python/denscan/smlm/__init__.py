"""Single-molecule localization data: read an instrument's file, cluster it, measure the clusters and write it back.

Importing this loads no pandas, SciPy or h5py: each comes with the first call that needs it.
"""

from denscan.smlm.clustering import ClusterInfo, cluster
from denscan.smlm.config import DBSCANConfig, HDBSCANConfig, HierarchicalConfig, OPTICSConfig
from denscan.smlm.model import SMLD, Camera
from denscan.smlm.reading import read
from denscan.smlm.simulation import simulate
from denscan.smlm.statistics import cluster_table
from denscan.smlm.writing import write

__all__ = [
    "SMLD",
    "Camera",
    "ClusterInfo",
    "DBSCANConfig",
    "HDBSCANConfig",
    "HierarchicalConfig",
    "OPTICSConfig",
    "cluster",
    "cluster_table",
    "read",
    "simulate",
    "write",
]
