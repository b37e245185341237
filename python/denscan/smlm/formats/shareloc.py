"""ShareLoc's .smlm archive."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from denscan.smlm.formats.source import NM_PER_UNIT, Field, Source, named_fields
from denscan.smlm.model import LENGTHS
from denscan.tables.arrays import ArrayTable
from denscan.tables.limits import Refusal, check_size, parsing
from denscan.tables.table import Column, folded, free_name

_MAX_MANIFEST_BYTES = 64 << 20
_NAMES = {
    **{axis: [f"position_{axis}", axis] for axis in "xyz"},
    **{f"sigma_{axis}": [f"{axis}_precision", f"uncertainty_{axis}"] for axis in "xyz"},
    "frame": ["frame"],
}


def read_shareloc(path: Path) -> Source:
    import zipfile

    with parsing("ZIP"), zipfile.ZipFile(path) as archive:
        if "manifest.json" not in archive.namelist():
            raise Refusal(
                "the ZIP archive has no manifest.json, so it is no ShareLoc file: unpack it, or save it as CSV"
            )
        if archive.getinfo("manifest.json").file_size > _MAX_MANIFEST_BYTES:
            raise Refusal(f"the manifest is larger than the limit of {_MAX_MANIFEST_BYTES >> 20} MiB")
        manifest = json.loads(_unpack(archive, "manifest.json"))
        entries = [entry for entry in manifest["files"] if entry["type"] == "table"]
        if not entries:
            raise Refusal("the ShareLoc file holds no table")
        sizes = [archive.getinfo(entry["name"]).file_size for entry in entries]
        check_size(rows=sum(int(entry["rows"]) for entry in entries), unpacked=sum(sizes))
        formats = [manifest["formats"][entry["format"]] for entry in entries]
        tables = [_columns(archive, entry, format) for entry, format in zip(entries, formats, strict=True)]
        units = [_units(format) for format in formats]

    lengths = [int(entry["rows"]) for entry in entries]
    names = dict.fromkeys(name for table in tables for name in table)
    check_size(columns=len(names), unpacked=4 * len(names) * sum(lengths))
    columns = {
        name: np.concatenate(
            [t[name] if name in t else np.full(n, np.nan) for t, n in zip(tables, lengths, strict=True)]
        )
        for name in names
    }
    channel = free_name("channel", columns)
    columns[channel] = np.repeat(np.array([str(entry.get("channel", "default")) for entry in entries], object), lengths)
    table = ArrayTable(columns)
    fields = named_fields(table, _NAMES, {}) | {"dataset": Field(channel)}
    for key in fields.keys() & LENGTHS:
        column = fields[key].column
        scales = {NM_PER_UNIT.get(folded(given[column] or "nm")) for given in units if column in given}
        if len(scales) > 1 or None in scales:
            raise Refusal(
                f"column {column!r} has an unknown unit, or several: {[given.get(column) for given in units]}"
            )
        fields[key] = Field(column, scales.pop() if scales else 1.0)
    return Source("shareloc", table, fields)


def has_manifest(path: Path) -> bool:
    import zipfile

    with parsing("ZIP"), zipfile.ZipFile(path) as archive:
        return "manifest.json" in archive.namelist()


def _unpack(archive: Any, name: str) -> bytes:
    # A plain read() would inflate past the declared size before it cut the result.
    with archive.open(name) as member:
        return bytes(member.read(archive.getinfo(name).file_size))


def _units(format: dict[str, Any]) -> dict[str, str]:
    units = format.get("units") or {}
    given = units if isinstance(units, dict) else dict(zip(format["headers"], units, strict=True))
    return {name: str(given.get(name) or "") for name in format["headers"]}


def _columns(archive: Any, entry: dict[str, Any], format: dict[str, Any]) -> dict[str, Column]:
    if format["mode"] != "binary":
        raise Refusal(f"the table {entry['name']!r} has the mode {format['mode']!r}, and only binary is read")
    layout = [
        (name, np.dtype(kind).newbyteorder("<"), (math.prod(map(int, np.ravel(shape))),))
        for name, kind, shape in zip(format["headers"], format["dtype"], format["shape"], strict=True)
    ]
    check_size(columns=sum(width for _, _, (width,) in layout))
    if any(kind.kind not in "biuf" for _, kind, _ in layout):
        raise Refusal(f"the table {entry['name']!r} has a column that is not numeric")
    size, expected = archive.getinfo(entry["name"]).file_size, int(entry["rows"]) * np.dtype(layout).itemsize
    if size != expected:
        raise Refusal(f"the table {entry['name']!r} has {size:,} bytes, and its {entry['rows']} rows need {expected:,}")
    rows = np.frombuffer(_unpack(archive, entry["name"]), layout)
    columns: dict[str, Column] = {}
    for name, _, (width,) in layout:
        offset = float((entry.get("offset") or {}).get(name, 0))
        values = rows[name] + np.float64(offset) if offset else rows[name]
        columns |= {name if width == 1 else f"{name}_{k}": values[:, k] for k in range(width)}
    return columns
