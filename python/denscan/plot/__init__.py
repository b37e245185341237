"""Pictures of results. Each function takes `ax=` and returns it; they need the `plot` extra."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from denscan.plot._clusters import clusters
    from denscan.plot._condensed_tree import condensed_tree
    from denscan.plot._dendrogram import dendrogram
    from denscan.plot._k_distances import k_distances
    from denscan.plot._reachability import reachability

__all__ = ["clusters", "condensed_tree", "dendrogram", "k_distances", "reachability"]


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(import_module(f"denscan.plot._{name}"), name)
    raise AttributeError(f"module 'denscan.plot' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
