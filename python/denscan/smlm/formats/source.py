"""A localization file as it is stored, and what its columns mean."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from denscan.smlm.model import DEFAULTS, EMITTER_COLUMNS, SMLD, Camera
from denscan.tables.limits import Refusal
from denscan.tables.table import Column, Mask, Table, folded
from denscan.tables.text import Decimal

# The key "\udcb5m" is µm as Latin-1 spells it.
NM_PER_UNIT = {"nm": 1.0, "um": 1e3, folded("µm"): 1e3, "\udcb5m": 1e3, "m": 1e9}
PIXEL_UNITS = ("px", "pix", "pixel", "pixels")


def positive_size(value: object, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise Refusal(f"{name} must be a positive number, got {value!r}")
    return float(value)


@dataclass(frozen=True)
class Hints:
    """What the user tells a reader. `denscan.smlm.read` describes each."""

    pixel_size_nm: float | None = None
    unit: str | None = None
    columns: Mapping[str, str | int] | None = None
    decimal: Decimal | None = None

    def __post_init__(self) -> None:
        if self.pixel_size_nm is not None:
            positive_size(self.pixel_size_nm, "pixel_size_nm")
        if self.unit is not None and folded(self.unit) not in (*NM_PER_UNIT, *PIXEL_UNITS):
            raise ValueError(f"unit must be nm, um, m or px, got {self.unit!r}")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', got {self.decimal!r}")
        for name in self.columns or ():
            if name not in (*EMITTER_COLUMNS[:8], "frame", "dataset", "channel", "track_id"):
                raise ValueError(f"columns maps {name!r}, which is none of x, y, z, frame, dataset, photons and so on")

    def pixel_size(self, stored: Callable[[], object], searched: str) -> float:
        """Return the caller's pixel size, else the file's. `searched` says where that would be."""
        if self.pixel_size_nm is not None:
            return float(self.pixel_size_nm)
        if (size := stored()) is None:
            raise Refusal(f"the positions are in pixels, and {searched}: pass pixel_size_nm (--pixel-size-nm)")
        return positive_size(size, "the stored pixel size")


class Field(NamedTuple):
    column: str
    nm_per_unit: float | None = None
    """For a length."""


@dataclass
class Source:
    format: str
    table: Table
    fields: dict[str, Field]
    """The origin of each emitter column. That of ``dataset`` is the file's channel."""
    first_frame: int = 1
    valid: Mask | None = None
    pixel_size_nm: float | tuple[float, float] | None = None
    n_frames: int | None = None
    camera: Camera | None = None
    sidecars: dict[str, Path] = field(default_factory=dict)
    """Files that go with this one, by what follows the stem in their names."""
    writes_back: bool = False
    """Whether a labelled copy keeps the format."""
    channels: list[Any] | None = None
    """The channel of each dataset, once `emitters` has read them."""
    smld: SMLD | None = None
    """The whole SMLD, where the file stores one."""

    def emitters(self, wanted: Sequence[str] = EMITTER_COLUMNS) -> dict[str, Column]:
        """Return those of the wanted columns that the file has or that have a default, with lengths in µm."""
        if self.smld is not None:
            return self.smld.columns(wanted)
        fields = {name: self.fields[name] for name in wanted if name in self.fields}
        channel = fields.get("dataset")
        if channel and channel.column not in self.table.numeric_names():
            del fields["dataset"]
        names = list(dict.fromkeys(field.column for field in fields.values()))
        stored = dict(zip(names, self.table.numbers(names).T, strict=True))
        found: dict[str, Column] = {}
        with np.errstate(over="ignore", invalid="ignore"):
            for name, (column, scale) in fields.items():
                values = np.asarray(stored[column], np.float64)
                found[name] = values if scale is None else values.copy() if scale == 1000 else values * scale / 1000
        if self.valid is None:
            for axis in found.keys() & {"x", "y"}:
                self.table.require_values(fields[axis].column, found[axis])
        else:
            for axis in found.keys() & {"x", "y", "z"}:
                found[axis][~self.valid] = np.nan
        if "z" in found and len(self.table) and not (np.abs(found["z"]) > 0).any():
            del found["z"]

        for name in found.keys() & {"frame", "track_id"}:
            found[name] = np.rint(self._complete(name, found)).astype(np.int64)
        if "frame" in found and (self.first_frame == 0 or (found["frame"] == 0).any()):
            found["frame"] += 1
        if channel:
            found["dataset"] = self._datasets(channel.column, found)
        for name, value in DEFAULTS.items():
            if name in wanted and name not in found:
                found[name] = np.full(len(self.table), value)
        return {name: found[name] for name in wanted if name in found}

    def _complete(self, name: str, found: dict[str, Column]) -> Column:
        """Return a column that only a localization without a position may lack."""
        values = found[name]
        unusable = ~(np.abs(values) < 2**53)
        if not unusable.any():
            return values
        if (lacking := unusable & np.isfinite(found["x"]) & np.isfinite(found["y"])).any():
            row = int(lacking.argmax())
            raise ValueError(f"{self.table.where(row)}: column {self.fields[name].column!r} is empty or out of range")
        usable = values[~unusable]
        return np.where(unusable, usable.min() if name != "track_id" and len(usable) else DEFAULTS[name], values)

    def _datasets(self, column: str, found: dict[str, Column]) -> Column:
        if "dataset" in found:
            values, codes = np.unique(self._complete("dataset", found), return_inverse=True, sorted=True)
            self.channels = [int(value) if value.is_integer() else value for value in values.tolist()]
            return codes + 1
        texts, places = self.table.categories(column)
        self.channels = sorted(texts)
        numbers = {text: number for number, text in enumerate(self.channels, 1)}
        datasets: Column = np.array([numbers[text] for text in texts], np.int64)[places]
        return datasets


def named_fields(table: Table, names: Mapping[str, Sequence[str]], lengths: Mapping[str, float]) -> dict[str, Field]:
    """Match emitter columns with the first of their `names` that the table has. `lengths` gives nm per unit."""
    fields = {}
    for emitter, alternatives in names.items():
        if (column := table.find(*alternatives)) is not None:
            fields[emitter] = Field(column, lengths.get(emitter))
        elif emitter in ("x", "y"):
            raise Refusal(f"there is no column {alternatives[-1]!r}")
    return fields
