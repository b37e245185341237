"""Tells the kinds of file apart by their content."""

import stat
from pathlib import Path

from denscan._core import Runtime
from denscan.tables.arrays import load_npy, npy_table
from denscan.tables.layout import find_layout
from denscan.tables.limits import check_size
from denscan.tables.table import Table
from denscan.tables.text import Decimal, TextTable

_MAGIC = {
    b"\x89HDF\r\n\x1a\n": "hdf5",
    b"MATLAB 5.0": "mat",
    b"MATLAB 7.3": "mat",
    b"PK\x03\x04": "zip",
    b"PK\x05\x06": "zip",
    b"\x93NUMPY": "npy",
    b"PAR1\x15": "parquet",
}


def container(path: Path) -> str:
    """Return hdf5, mat, zip, npy or parquet, and otherwise text."""
    mode = path.stat().st_mode
    if stat.S_ISDIR(mode):
        return "parquet"
    if not stat.S_ISREG(mode):
        raise ValueError("not a regular file")
    with path.open("rb", buffering=0) as file:
        head = file.read(16)
    if head.startswith(b"\x1f\x8b"):
        raise ValueError("the file is compressed with gzip: unpack it first")
    return next((kind for magic, kind in _MAGIC.items() if head.startswith(magic)), "text")


def read_text(path: Path) -> bytes:
    check_size(unpacked=path.stat().st_size)
    return path.read_bytes()


def open_table(path: Path, runtime: Runtime, *, header: bool | None = None, decimal: Decimal | None = None) -> Table:
    """Return the text, NPY or Parquet table in a file, or the partitioned Parquet data set in a folder."""
    match container(path):
        case "text":
            text = read_text(path)
            return TextTable(text, find_layout(text, header), runtime, decimal=decimal)
        case "npy":
            return npy_table(load_npy(path))
        case "parquet":
            from denscan.tables.parquet import ParquetDataset, ParquetTable

            return ParquetDataset(path, runtime) if path.is_dir() else ParquetTable.read(path, runtime)
        case kind:
            raise ValueError(f"this is a {kind.upper()} file, not a CSV, Parquet or NPY table")
