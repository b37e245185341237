"""Abberior's MINFLUX export."""

from denscan.smlm.formats.source import Source, named_fields
from denscan.tables.arrays import ArrayTable, fields
from denscan.tables.limits import Refusal
from denscan.tables.table import Column

MARKS = {"itr", "tid", "vld"}
_NAMES = {"x": ["loc_x"], "y": ["loc_y"], "z": ["loc_z"], "track_id": ["tid"]}


def read_minflux(array: Column) -> Source:
    """Take each localization's last iteration: the earlier ones are coarse."""
    stored = fields(array)
    iterations = stored["itr"]
    if iterations.dtype.names and iterations.ndim == 2 and iterations.shape[1]:
        stored |= fields(iterations[:, -1])
    elif "fnl" in stored and stored["fnl"].dtype.kind in "biu" and stored["fnl"].ndim == 1:
        stored = fields(array[stored["fnl"] != 0])
    else:
        raise Refusal("the MINFLUX file has neither nested iterations nor the column fnl")
    columns = {}
    for name, values in stored.items():
        if values.ndim == 1 and not values.dtype.names:
            columns[name] = values
        elif values.ndim == 2 and not values.dtype.names:
            suffixes = "xyz" if values.shape[1] == 3 or name == "loc" else range(values.shape[1])
            columns |= {f"{name}_{suffix}": column for suffix, column in zip(suffixes, values.T, strict=False)}
    table = ArrayTable(columns)
    valid = table.numbers([table.pick("vld")])[:, 0] != 0
    return Source("minflux", table, named_fields(table, _NAMES, dict.fromkeys("xyz", 1e9)), valid=valid)
