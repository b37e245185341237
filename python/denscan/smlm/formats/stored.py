"""A whole SMLD inside a Parquet file. docs/formats.md defines the format: every later release must read it."""

import json
import math
import zlib
from base64 import b64decode, b64encode
from datetime import date, datetime
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import pyarrow as pa

from denscan.smlm.formats.source import Field, Source
from denscan.smlm.model import SMLD, Camera
from denscan.tables.layout import decoded, printable
from denscan.tables.limits import Refusal, parsing
from denscan.tables.parquet import ParquetTable, arrow_column, write_parquet
from denscan.tables.table import Table, free_name

VERSION = 1
_KEY = b"denscan.smld"
_CHECKSUM = b"denscan.smld.crc32"


def _encode(value: Any) -> Any:
    """Return `value` as strict JSON. What JSON lacks becomes an object with the key ``$``."""
    match value:
        case np.ndarray() | np.generic() if value.dtype.kind in "biufcSUmM":
            kind = "array" if isinstance(value, np.ndarray) else "scalar"
            return {
                "$": kind,
                "dtype": value.dtype.str,
                "shape": value.shape,
                "data": b64encode(value.tobytes()).decode(),
            }
        case float() if not math.isfinite(value):
            return {"$": "float", "value": repr(value)}
        case None | bool() | int() | float() | str():
            return value
        case list():
            return [_encode(item) for item in value]
        case dict() if all(isinstance(key, str) and key != "$" for key in value):
            return {key: _encode(item) for key, item in value.items()}
        case dict():
            return {"$": "dict", "value": [[_encode(key), _encode(item)] for key, item in value.items()]}
        case tuple() | set():
            return {"$": "tuple" if isinstance(value, tuple) else "set", "value": [_encode(item) for item in value]}
        case bytes():
            return {"$": "bytes", "value": b64encode(value).decode()}
        case date():
            return {"$": "datetime" if isinstance(value, datetime) else "date", "value": value.isoformat()}
        case PurePath():
            return {"$": "path", "value": str(value)}
    raise ValueError(f"the metadata holds a {type(value).__name__}, which cannot be stored: use plain values or arrays")


def _decode(item: dict[str, Any]) -> Any:
    if "$" not in item:
        return item
    if item["$"] in ("array", "scalar"):
        array = np.frombuffer(b64decode(item["data"]), item["dtype"]).reshape(item["shape"]).copy()
        return array if item["$"] == "array" else array[()]
    makers: dict[str, Any] = {
        "float": float,
        "dict": dict,
        "tuple": tuple,
        "set": set,
        "bytes": b64decode,
        "date": date.fromisoformat,
        "datetime": datetime.fromisoformat,
        "path": Path,
    }
    return makers[item["$"]](item["value"])


def write_stored(path: Path, visible: Any, smld: SMLD) -> None:
    """Write the Arrow table `visible`, whose last column is the label, and all that `smld` holds beyond it."""
    names = list(smld.emitters.columns)
    if not all(isinstance(name, str) for name in names):
        raise ValueError("the emitters' columns need strings as names")
    frame = smld.emitters.rename(columns=printable)
    objects = {}
    for name in [name for name, kind in frame.dtypes.items() if kind == np.object_]:
        column = arrow_column(frame[name].to_numpy())
        escaped = pa.types.is_binary(column.type) and any(isinstance(value, str) for value in frame[name])
        objects[name] = "escaped" if escaped else "plain"
        if escaped:
            frame[name] = column.to_numpy(zero_copy_only=False)
    emitters = pa.Table.from_pandas(frame, nthreads=1)

    places, added = {}, []
    for name, column in zip(emitters.column_names, emitters.columns, strict=True):
        twins = [
            twin for twin in (name, "cluster_id" if name == "id" else None) if visible.column_names.count(twin) == 1
        ]
        place = next((twin for twin in twins if visible.column(twin).equals(column)), None)
        if place is None:
            place = free_name(f"smld.{name}", visible.column_names)
            visible = visible.add_column(visible.num_columns - 1, place, column)
            added.append(place)
        places[name] = place
    camera = smld.camera
    description = {
        "version": VERSION,
        "names": names,
        "columns": places,
        "added": added,
        "objects": objects,
        "pandas": emitters.schema.metadata[b"pandas"].decode(),
        "camera": None if camera is None else [np.asarray(camera.pixel_edges_x), np.asarray(camera.pixel_edges_y)],
        "n_frames": int(smld.n_frames),
        "n_datasets": int(smld.n_datasets),
        "metadata": smld.metadata,
    }
    text = json.dumps(_encode(description))
    stamp = {_KEY: text, _CHECKSUM: str(zlib.crc32(text.encode()))}
    write_parquet(path, visible.replace_schema_metadata(stamp))


def visible_part(table: Table) -> Any:
    """Return the Arrow table of an SMLD file without its label and the columns that only the SMLD needs."""
    assert isinstance(table, ParquetTable)
    dropped = {"cluster_id", *json.loads(table.arrow.schema.metadata[_KEY])["added"]}
    return table.arrow.select([k for k, name in enumerate(table.names) if name not in dropped])


def open_stored(table: Table) -> Source | None:
    """Return the SMLD that the table holds, if it holds one."""
    if not isinstance(table, ParquetTable) or _KEY not in (metadata := table.arrow.schema.metadata or {}):
        return None
    with parsing("SMLD"):
        if (version := json.loads(metadata[_KEY])["version"]) != VERSION:
            raise Refusal(
                f"the file has the SMLD format {version!r}, and this release reads {VERSION}: upgrade denscan"
            )
        if int(metadata[_CHECKSUM]) != zlib.crc32(metadata[_KEY]):
            raise ValueError("its description does not match the checksum")
        about = json.loads(metadata[_KEY], object_hook=_decode)
        # A program that drops columns may leave the description behind. The table then stands alone.
        if not table.positions.keys() >= set(about["columns"].values()):
            return None
        camera = about["camera"] and Camera(*about["camera"])
        smld = SMLD(_emitters(table.arrow, about), camera, about["n_frames"], about["n_datasets"], about["metadata"])
    places = {name: about["columns"][name] for name in ("x", "y", "z") if name in about["columns"]}
    return Source(
        "smld", table, {axis: Field(place, 1e3) for axis, place in places.items()}, writes_back=True, smld=smld
    )


def _emitters(arrow: Any, about: dict[str, Any]) -> Any:
    import pandas as pd

    emitters = pa.table({name: arrow.column(place) for name, place in about["columns"].items()})
    frame = emitters.replace_schema_metadata({b"pandas": about["pandas"]}).to_pandas()
    for name, kind in about["objects"].items():
        values = emitters.column(name).to_pylist()
        if kind == "escaped":
            values = [None if value is None else decoded(value) for value in values]
        frame[name] = pd.Series(values, frame.index, object)
    return frame if list(frame.columns) == about["names"] else frame.set_axis(pd.Index(about["names"], object), axis=1)
