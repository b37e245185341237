"""Parquet files, and data sets made of several."""

import itertools
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, override

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from denscan._core import Runtime
from denscan.engine.types import Labels, Points
from denscan.tables.folders import dataset_parts
from denscan.tables.layout import encoded, printable
from denscan.tables.limits import check_size, parsing
from denscan.tables.table import Column, Mask, Table, listing


def open_parquet(path: Path) -> Any:
    """Return the `pyarrow.parquet.ParquetFile`, once its declared size has been checked."""
    with parsing("Parquet"):
        # An open file, since pyarrow would take some paths for the address of a server.
        file = pq.ParquetFile(pa.OSFile(bytes(path)), page_checksum_verification=True)
        about = file.metadata
        packed = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        # A dictionary can pack a row into less than a bit.
        row_bytes = sum(field.type.bit_width // 8 for field in file.schema_arrow if pa.types.is_primitive(field.type))
        check_size(rows=about.num_rows, columns=about.num_columns, unpacked=max(packed, about.num_rows * row_bytes))
    return file


def write_parquet(path: Path, table: Any) -> None:
    with path.open("wb") as file:
        pq.write_table(table, file, write_page_checksum=True, use_dictionary=_not_floats(table))


def _not_floats(table: Any) -> list[str]:
    # Measured values never repeat, and trying a dictionary on them takes most of the time.
    return [field.name for field in table.schema if not pa.types.is_floating(field.type)]


def arrow_column(values: Column) -> Any:
    """Return the column for pyarrow. Text that is not UTF-8 stays bytes."""
    if values.dtype.kind in "iuf" and values.ndim == 1:
        # pa.array would import pandas.
        values = np.ascontiguousarray(values, values.dtype.newbyteorder("="))
        return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(values)])
    try:
        return pa.array(values if values.ndim == 1 else values.tolist(), from_pandas=True)
    except UnicodeEncodeError:
        return pa.array([encoded(value) if isinstance(value, str) else None for value in values], pa.binary())


def arrow_table(columns: Mapping[str, Column]) -> Any:
    return pa.table({printable(name): arrow_column(values) for name, values in columns.items()})


def is_numeric(kind: Any) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


class ParquetTable(Table):
    """A `pyarrow.Table`."""

    kind = "parquet"

    def __init__(self, arrow: Any) -> None:
        super().__init__(arrow.column_names)
        self.arrow = arrow

    @classmethod
    def read(cls, path: Path, runtime: Runtime, columns: Sequence[str] | None = None) -> ParquetTable:
        with open_parquet(path) as file, parsing("Parquet"):
            arrow = file.read(columns, use_threads=runtime.threads > 1)
            arrow.validate(full=True)
            if len(arrow) != file.metadata.num_rows:
                raise ValueError(f"it declares {file.metadata.num_rows:,} rows and holds {len(arrow):,}")
            return cls(arrow)

    @override
    def __len__(self) -> int:
        return len(self.arrow)

    @override
    def column(self, name: str) -> Column:
        column = self.arrow.column(self.positions[name])
        if pa.types.is_decimal(column.type):
            column = column.cast(pa.float64())
        if is_numeric(column.type) and len(column) and not column.null_count:
            # to_numpy would import pandas.
            return np.concatenate([np.from_dlpack(chunk) for chunk in column.chunks if len(chunk)])
        return np.asarray(column.to_numpy())

    @override
    def numeric_names(self) -> list[str]:
        return [name for name, kind in zip(self.names, self.arrow.schema.types, strict=True) if is_numeric(kind)]

    @override
    def write_labelled(self, path: Path, name: str, labels: Labels, keep: Mask | None = None) -> None:
        write_parquet(path, self.labelled(name, labels, keep))

    def labelled(self, name: str, labels: Labels, keep: Mask | None = None) -> Any:
        arrow = self.arrow
        position, new_name = self.earlier_labels(name)
        if new_name:
            arrow = arrow.set_column(position, arrow.field(position).with_name(new_name), arrow.column(position))
        elif position is not None:
            arrow = arrow.remove_column(position)
        if position is not None and (about := arrow.schema.pandas_metadata):
            # pandas would give the labels the type of the column that had their name.
            moved = [
                entry | {"name": new_name, "field_name": new_name}
                for entry in about["columns"]
                if entry["name"] == name
            ]
            about["columns"] = [entry for entry in about["columns"] if entry["name"] != name] + (
                moved if new_name else []
            )
            arrow = arrow.replace_schema_metadata(arrow.schema.metadata | {b"pandas": json.dumps(about)})
        arrow = arrow.append_column(name, arrow_column(labels))
        return arrow if keep is None else arrow.filter(keep)


class ParquetDataset(Table):
    """The Parquet files under a folder as one table, read one part at a time and written back part for part."""

    kind = "partitioned parquet"

    def __init__(self, folder: Path, runtime: Runtime) -> None:
        self.folder, self._runtime = folder, runtime
        self.parts = dataset_parts(folder)
        if not self.parts:
            raise ValueError("the folder holds no Parquet files")
        self.lengths: list[int] = []
        for part in self.parts:
            try:
                with open_parquet(part) as file:
                    if not self.lengths:
                        self._schema = file.schema_arrow
                    if sorted(file.schema_arrow.names) != sorted(self._schema.names):
                        raise ValueError(f"its columns are {listing(file.schema_arrow.names)}, unlike the first part's")
                    self.lengths.append(file.metadata.num_rows)
            except ValueError as error:
                raise ValueError(f"{part.relative_to(folder)}: {error}") from error
        super().__init__(self._schema.names)

    @override
    def __len__(self) -> int:
        return sum(self.lengths)

    @override
    def column(self, name: str) -> Column:
        check_size(rows=len(self), unpacked=8 * len(self))
        return np.concatenate([ParquetTable.read(part, self._runtime, [name]).column(name) for part in self.parts])

    @override
    def numbers(self, names: Sequence[str]) -> Points:
        check_size(rows=len(self), unpacked=8 * len(self) * len(names))
        return np.concatenate([ParquetTable.read(part, self._runtime, names).numbers(names) for part in self.parts])

    @override
    def numeric_names(self) -> list[str]:
        return [name for name, kind in zip(self.names, self._schema.types, strict=True) if is_numeric(kind)]

    @override
    def write_labelled(self, path: Path, name: str, labels: Labels, keep: Mask | None = None) -> None:
        for part, target, rows in zip(self.parts, self.prepare(path), self.blocks(), strict=True):
            write_part(part, target, name, labels[rows], None if keep is None else keep[rows])

    def prepare(self, folder: Path) -> list[Path]:
        """Make the folders of a copy, and return the path of each part in it."""
        targets = [folder / part.relative_to(self.folder) for part in self.parts]
        for parent in {target.parent for target in targets}:
            parent.mkdir(parents=True, exist_ok=True)
        return targets

    @override
    def blocks(self) -> list[slice]:
        return list(itertools.starmap(slice, itertools.pairwise(itertools.accumulate(self.lengths, initial=0))))


def write_part(part: Path, target: Path, name: str, labels: Labels, keep: Mask | None = None) -> None:
    ParquetTable.read(part, Runtime(1, None)).write_labelled(target, name, labels, keep)
