"""Checked, documented settings. The command makes its options from their fields."""

import math
from dataclasses import MISSING, dataclass, field, fields
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, get_args, get_origin

import numpy as np

from denscan._core import max_points


def setting(doc: str, default: Any = MISSING, **metadata: object) -> Any:
    return field(default=default, doc=doc, metadata=metadata)


@dataclass(frozen=True)
class Settings:
    """A field that is invalid raises a ValueError with its name and value as soon as the settings are made."""

    algorithm: ClassVar[str]

    def __post_init__(self) -> None:
        for each in fields(self):
            value = getattr(self, each.name)
            if isinstance(value, np.generic):
                object.__setattr__(self, each.name, value := value.item())
            if each.type is bool:
                self._require(each.name, isinstance(value, bool), "True or False")
            elif get_origin(each.type) is Literal:
                choices = get_args(each.type)
                self._require(each.name, value in choices, f"one of {', '.join(map(repr, choices))}")

    def describe(self) -> dict[str, Any]:
        """Return the algorithm and every field, as plain values."""
        return {"algorithm": self.algorithm} | {each.name: getattr(self, each.name) for each in fields(self)}

    def _require(self, name: str, holds: bool, rule: str) -> None:
        if not holds:
            raise ValueError(f"{name} must be {rule}, got {getattr(self, name)!r}")

    def _require_count(self, name: str, least: int, *, optional: bool = False) -> None:
        value = getattr(self, name)
        valid = isinstance(value, Integral) and not isinstance(value, bool) and least <= int(value) <= max_points
        self._require(name, valid or (optional and value is None), f"an integer from {least} to {max_points:,}")

    def _require_positive(self, name: str, *, optional: bool = False) -> None:
        self._require(name, self._number(name) > 0 or (optional and getattr(self, name) is None), "above 0")

    def _require_one_of(self, first: str, second: str) -> None:
        values = getattr(self, first), getattr(self, second)
        if values.count(None) != 1:
            raise ValueError(f"give exactly one of {first} and {second}, got {values[0]!r} and {values[1]!r}")

    def _number(self, name: str) -> float:
        """Return the field, or NaN if it is no number, so that every comparison fails."""
        value = getattr(self, name)
        return float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
