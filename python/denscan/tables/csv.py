"""Writes new CSV files."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from denscan._core import Runtime
from denscan._core.text import write_rows
from denscan.tables.layout import encoded
from denscan.tables.table import Column

_needs_quotes = re.compile(rb'[,"\r\n]').search


def inert(text: str) -> str:
    """Return text that a spreadsheet shows as it is and never runs as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r")) else text


def _cell(value: object, *, always_quote: bool = False) -> bytes:
    cell = value if isinstance(value, bytes) else b"" if value is None else encoded(str(value))
    return b'"%b"' % cell.replace(b'"', b'""') if always_quote or _needs_quotes(cell) else cell


def _writable(column: Column) -> Column | list[bytes]:
    if column.ndim == 1 and column.dtype.kind == "f":
        return np.ascontiguousarray(column, np.float32 if column.itemsize <= 4 else np.float64)
    if column.ndim == 1 and column.dtype.kind in "iu" and column.max(initial=0) < 2**63:
        return np.ascontiguousarray(column, np.int64)
    return [_cell(value) for value in (column if column.dtype.kind in "mM" else column.tolist())]


def write_csv(path: Path, columns: Mapping[str, Column], runtime: Runtime, *, quote_names: bool = False) -> None:
    """Write one header row and the columns, with every digit of each float."""
    with path.open("wb") as file:
        file.write(b",".join(_cell(name, always_quote=quote_names) for name in columns) + b"\n")
        length = len(next(iter(columns.values())))
        write_rows([_writable(column) for column in columns.values()], length, file.write, runtime)
