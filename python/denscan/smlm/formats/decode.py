"""DECODE's EmitterSet."""

from typing import Any

import numpy as np

from denscan.smlm.formats.hdf5 import as_text, load, member, numeric_datasets
from denscan.smlm.formats.source import Hints, Source, named_fields, positive_size
from denscan.tables.arrays import ArrayTable
from denscan.tables.limits import Refusal
from denscan.tables.table import Column, Table

_NAMES = {
    "x": ["x"],
    "y": ["y"],
    "z": ["z"],
    "photons": ["phot"],
    "bg": ["bg"],
    "sigma_x": ["x_sig"],
    "sigma_y": ["y_sig"],
    "sigma_z": ["z_sig"],
    "sigma_photons": ["phot_sig"],
    "sigma_bg": ["bg_sig"],
    "frame": ["frame_ix"],
}


def read_decode(file: Any, hints: Hints) -> Source:
    columns: dict[str, Column] = {}
    for name, values in load(numeric_datasets(member(file, "data"))).items():
        if name.startswith("xyz") and values.ndim == 2:
            columns |= {axis + name[3:]: column for axis, column in zip("xyz", values.T, strict=False)}
        elif values.ndim == 1:
            columns[name] = values
    settings = member(file, "meta").attrs
    return decode_source(ArrayTable(columns), settings.get("xy_unit"), settings.get("px_size"), hints)


def decode_source(table: Table, unit: object, stored_size: Any, hints: Hints) -> Source:
    """Scale x and y each by its own side of the pixel. z is in nm whatever the unit."""
    unit = as_text(unit) if as_text(unit) in ("px", "nm") else hints.unit
    if unit not in ("px", "nm"):
        raise Refusal("the file's xy_unit is neither px nor nm: pass unit (--unit)")
    sides = (1.0, 1.0)
    if unit == "px":
        pair = np.ravel(stored_size).tolist() if hints.pixel_size_nm is None else []
        if len(pair) == 2:
            sides = (positive_size(pair[0], "px_size"), positive_size(pair[1], "px_size"))
        else:
            sides = (hints.pixel_size(lambda: None, "the file gives no px_size"),) * 2
    scales = dict(zip("xyz", (*sides, 1.0), strict=True))
    fields = named_fields(table, _NAMES, scales | {f"sigma_{axis}": scale for axis, scale in scales.items()})
    pixel_size = hints.pixel_size_nm if unit == "nm" else sides[0] if sides[0] == sides[1] else sides
    return Source("decode", table, fields, first_frame=0, pixel_size_nm=pixel_size)
