"""The formats that are told apart by the names of their columns, and the generic table."""

import json
import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from pathlib import Path

from denscan.smlm.formats.source import NM_PER_UNIT, PIXEL_UNITS, Field, Hints, Source, named_fields
from denscan.smlm.model import LENGTHS
from denscan.tables.limits import Refusal, parsing
from denscan.tables.table import Table, folded, listing

IN_NM = dict.fromkeys(LENGTHS, 1.0)
PROTOCOL = "-protocol.txt"

SMAP = {
    "x": ["xnm"],
    "y": ["ynm"],
    "z": ["znm"],
    "photons": ["phot"],
    "bg": ["bg"],
    "sigma_x": ["locprecnm"],
    "sigma_y": ["locprecnm"],
    "sigma_z": ["locprecznm"],
    "frame": ["frame"],
    "dataset": ["channel", "dataset"],
}
# The most corrected column of each axis comes first: c is for drift, w for the warp between channels.
_NSTORM = {
    "x": ["Xwc", "Xc"],
    "y": ["Ywc", "Yc"],
    "z": ["Zwc", "Zc"],
    "photons": ["Photons"],
    "sigma_x": ["Lateral Localization Accuracy"],
    "sigma_y": ["Lateral Localization Accuracy"],
    "frame": ["Frame"],
    "dataset": ["Channel Name"],
}
_ELYRA = {
    "x": ["Position X [nm]"],
    "y": ["Position Y [nm]"],
    "z": ["Position Z [nm]"],
    "photons": ["Number Photons"],
    "sigma_x": ["Precision [nm]"],
    "sigma_y": ["Precision [nm]"],
    "frame": ["First Frame"],
    "dataset": ["Channel"],
}
_ONI = {
    "x": ["X (nm)"],
    "y": ["Y (nm)"],
    "z": ["Z (nm)"],
    "photons": ["Photons"],
    "bg": ["Background"],
    "sigma_x": ["X precision (nm)"],
    "sigma_y": ["Y precision (nm)"],
    "frame": ["Frame"],
    "dataset": ["Channel"],
}
# For each vendor: the names that give it away, its columns and its first frame.
_VENDORS = {
    "nstorm": (("channel name", "xc"), _NSTORM, 1),
    "elyra": (("first frame", "position x [nm]"), _ELYRA, 1),
    "oni": (("channel", "frame", "x (nm)"), _ONI, 0),
    "smap": (("xnm", "ynm"), SMAP, 1),
}

_PLAIN = {
    "photons": ["photons", "intensity [photon]"],
    "bg": ["bg", "offset [photon]"],
    "frame": ["frame"],
    "dataset": ["dataset", "channel"],
    "track_id": ["track_id"],
}
_PRECISIONS = {
    "sigma_x": ["uncertainty_xy", "uncertainty", "sigma_x"],
    "sigma_y": ["uncertainty_xy", "uncertainty", "sigma_y"],
    "sigma_z": ["uncertainty_z", "sigma_z"],
}
_UNIT_SUFFIX = re.compile(
    r"(.+?) ?(?:\[ ?(.+?) ?\]|\( ?(.+?) ?\))|([xyz]|.+(?=[ _]))[ _]?(" + "|".join([*NM_PER_UNIT, *PIXEL_UNITS]) + ")"
)


@lru_cache(maxsize=4096)
def _split_unit(title: str) -> tuple[str, str | None]:
    """Split "x [nm]", "x (um)", "x_px" or "xnm" into the quantity and the unit."""
    if len(title) < 100 and (match := _UNIT_SUFFIX.fullmatch(folded(title))):
        return match[1] or match[4], match[2] or match[3] or match[5]
    return folded(title), None


def _quantities(table: Table) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for title, name in zip(table.titles, table.names, strict=True):
        groups.setdefault(_split_unit(title)[0], []).append(name)
    return groups


def _unit(table: Table, name: str) -> str | None:
    return _split_unit(table.titles[table.positions[name]])[1]


def recognise(titles: Sequence[str]) -> str | None:
    """Return the format that writes these column names, if there is one."""
    names = {folded(title) for title in titles}
    if all(any(name.startswith(f"{axis} [") for name in names) for axis in "xy"):
        return "thunderstorm"
    return next((vendor for vendor, (marks, _, _) in _VENDORS.items() if names.issuperset(marks)), None)


def has_length_units(table: Table) -> bool:
    """Say whether x and y are named with a microscopist's unit."""
    quantities = _quantities(table)
    units = {*NM_PER_UNIT, *PIXEL_UNITS} - {"m"}
    return all(any(_unit(table, name) in units for name in quantities.get(axis, ())) for axis in "xy")


def interpret(table: Table, hints: Hints, path: Path | None) -> Source:
    """Return a text, NPY or Parquet table as localizations."""
    format = recognise(table.titles)
    chosen = {"dataset" if key == "channel" else key: table.pick(name) for key, name in (hints.columns or {}).items()}
    source = Source(format or "table", table, {}, writes_back=path is not None)
    protocol = path.with_name(path.stem + PROTOCOL) if path and format == "thunderstorm" else None
    if protocol and protocol.is_file():
        source.sidecars[PROTOCOL] = protocol

    @cache
    def pixel_size() -> float:
        searched = f"no cameraSettings.pixelSize is in {protocol.name}" if protocol else "the table gives no pixel size"
        source.pixel_size_nm = hints.pixel_size(lambda: _protocol_pixel_size(source), searched)
        return source.pixel_size_nm

    default_unit = hints.unit
    if format in _VENDORS:
        _, names, source.first_frame = _VENDORS[format]
        source.fields = named_fields(table, {key: names[key] for key in names.keys() - chosen}, IN_NM)
        default_unit = default_unit or "nm"
    else:
        source.fields = named_fields(table, {key: _PLAIN[key] for key in _PLAIN.keys() - chosen}, {})
        chosen = _find_lengths(table, format, skip=chosen) | chosen
    for key, name in chosen.items():
        scale = _nm_per_unit(table, name, default_unit, pixel_size) if key in LENGTHS else None
        source.fields[key] = Field(name, scale)
    if len({source.fields[axis].column for axis in "xyz" if axis in source.fields}) < 2 + ("z" in source.fields):
        raise Refusal("one column is given for two axes")
    source.pixel_size_nm = source.pixel_size_nm or hints.pixel_size_nm
    return source


def _find_lengths(table: Table, format: str | None, skip: dict[str, str]) -> dict[str, str]:
    quantities = _quantities(table)
    found = {}
    for axis in [axis for axis in "xyz" if axis not in skip]:
        candidates = quantities.get(axis, [])
        if format == "thunderstorm":
            candidates = [name for name in candidates if "[" in folded(name)] or [
                name for name in candidates if _unit(table, name)
            ]
        if len(candidates) > 1:
            raise Refusal(f"more than one column could be {axis}: {listing(candidates)}; pass columns (--columns)")
        if candidates:
            found[axis] = candidates[0]
        elif axis != "z":
            has = f"its columns are {listing(table.names)}" if table.has_header else "it has no header"
            raise Refusal(f"not a known localization format: no column is {axis}, and {has}; pass columns (--columns)")
    # A precision without a unit could be anything, and stays among the file's other columns.
    for key, alternatives in _PRECISIONS.items():
        names = [name for quantity in alternatives for name in quantities.get(quantity, ())]
        if names := [name for name in names if _unit(table, name) in (*NM_PER_UNIT, *PIXEL_UNITS)]:
            found[key] = names[0]
    return found


def _nm_per_unit(table: Table, name: str, default: str | None, pixel_size: Callable[[], float]) -> float:
    unit = _unit(table, name)
    if unit not in NM_PER_UNIT and unit not in PIXEL_UNITS:
        if default is None:
            problem = f"has the unknown unit {unit!r}" if unit else "has no unit"
            raise Refusal(f"column {name!r} {problem}: pass unit (--unit) as nm, um, m or px")
        unit = folded(default)
    return pixel_size() if unit in PIXEL_UNITS else NM_PER_UNIT[unit]


def _protocol_pixel_size(source: Source) -> object:
    """Read the size from ThunderSTORM's protocol, which holds JSON."""
    if PROTOCOL not in source.sidecars:
        return None
    text = source.sidecars[PROTOCOL].read_text(encoding="utf-8", errors="replace")
    if not (match := re.search(r'"cameraSettings"\s*:\s*', text)):
        return None
    with parsing("ThunderSTORM protocol"):
        return json.JSONDecoder().raw_decode(text, match.end())[0].get("pixelSize")
