"""Exact, fast density-based clustering."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from denscan._core import version as __version__

if TYPE_CHECKING:
    from denscan.estimators.hdbscan import HDBSCAN as HDBSCAN

# Each name loads on first use: the estimators need scikit-learn, whose import a batch job should not wait for.
_HOMES = {
    "HDBSCAN": "estimators.hdbscan",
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
