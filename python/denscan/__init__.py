"""Exact, fast density-based clustering."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from denscan._core import version as __version__

if TYPE_CHECKING:
    from denscan.engine.ceos import ceos_graph as ceos_graph
    from denscan.engine.eps import k_distances as k_distances
    from denscan.engine.eps import suggest_eps as suggest_eps
    from denscan.engine.linkage import linkage as linkage
    from denscan.engine.validity import dbcv as dbcv
    from denscan.estimators.agglomerative import AgglomerativeClustering as AgglomerativeClustering
    from denscan.estimators.approximate import SDBSCAN as SDBSCAN
    from denscan.estimators.approximate import SHDBSCAN as SHDBSCAN
    from denscan.estimators.approximate import SOPTICS as SOPTICS
    from denscan.estimators.dbscan import DBSCAN as DBSCAN
    from denscan.estimators.dbscan import dbscan as dbscan
    from denscan.estimators.hdbscan import HDBSCAN as HDBSCAN
    from denscan.estimators.optics import OPTICS as OPTICS
    from denscan.estimators.optics import cluster_optics_dbscan as cluster_optics_dbscan
    from denscan.estimators.optics import cluster_optics_xi as cluster_optics_xi
    from denscan.estimators.optics import compute_optics_graph as compute_optics_graph

# Each name loads on first use: the estimators need scikit-learn, whose import a batch job should not wait for.
_HOMES = {
    "DBSCAN": "estimators.dbscan",
    "HDBSCAN": "estimators.hdbscan",
    "OPTICS": "estimators.optics",
    "SDBSCAN": "estimators.approximate",
    "SHDBSCAN": "estimators.approximate",
    "SOPTICS": "estimators.approximate",
    "AgglomerativeClustering": "estimators.agglomerative",
    "ceos_graph": "engine.ceos",
    "cluster_optics_dbscan": "estimators.optics",
    "cluster_optics_xi": "estimators.optics",
    "compute_optics_graph": "estimators.optics",
    "dbcv": "engine.validity",
    "dbscan": "estimators.dbscan",
    "k_distances": "engine.eps",
    "linkage": "engine.linkage",
    "suggest_eps": "engine.eps",
}
_SUBMODULES = ("distributed", "plot", "smlm")

__all__ = ["__version__", *_HOMES]  # noqa: PLE0604


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"denscan.{name}")
    if name in _HOMES:
        return getattr(import_module(f"denscan.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'denscan' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES]
