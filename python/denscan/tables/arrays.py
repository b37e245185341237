"""Tables of NumPy arrays, and the NPY file."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import override

import numpy as np

from denscan.engine.types import Labels, Points
from denscan.tables.limits import Refusal, check_size, parsing
from denscan.tables.table import Column, Mask, Table


def records(columns: Mapping[str, Column]) -> Column:
    """Return the columns as one structured array."""
    fields = [(name, column.dtype, column.shape[1:]) for name, column in columns.items()]
    result = np.empty(len(next(iter(columns.values()))), fields)
    for name, column in columns.items():
        result[name] = column
    return result


def fields(array: Column) -> dict[str, Column]:
    return {name: array[name] for name in array.dtype.names or ()}


class ArrayTable(Table):
    """Columns in memory. It is written back as a structured NPY file."""

    kind = "npy"

    def __init__(self, columns: Mapping[str, Column], *, has_header: bool = True) -> None:
        super().__init__(list(columns), has_header=has_header)
        self._columns = columns
        lengths = {len(column) for column in columns.values()}
        if len(lengths) != 1:
            raise Refusal("the table's columns differ in length" if lengths else "the table has no columns")
        [self._length] = lengths

    @override
    def __len__(self) -> int:
        return self._length

    @override
    def column(self, name: str) -> Column:
        return self._columns[name]

    @override
    def numeric_names(self) -> list[str]:
        return [name for name, column in self._columns.items() if column.dtype.kind in "iuf" and column.ndim == 1]

    @override
    def write_labelled(self, path: Path, name: str, labels: Labels, keep: Mask | None = None) -> None:
        array = self.labelled(name, labels)
        with path.open("wb") as file:
            np.save(file, array if keep is None else array[keep], allow_pickle=False)

    def labelled(self, name: str, labels: Labels) -> Column:
        _, new_name = self.earlier_labels(name)
        kept = {new_name if old == name else old: column for old, column in self._columns.items()}
        return records({old: column for old, column in kept.items() if old is not None} | {name: labels})


class MatrixTable(ArrayTable):
    """A plain array of rows. Its labels become one more column, in a type that holds both."""

    def __init__(self, matrix: Column) -> None:
        super().__init__({str(k): column for k, column in enumerate(matrix.T)}, has_header=False)
        self._matrix = matrix

    @override
    def numbers(self, names: Sequence[str]) -> Points:
        if list(names) == self.names and self._matrix.dtype in (np.float32, np.float64):
            return np.ascontiguousarray(self._matrix)
        return super().numbers(names)

    @override
    def labelled(self, name: str, labels: Labels) -> Column:
        smallest = np.min_scalar_type(-1 - labels.max(initial=0))
        fits = self._matrix.dtype == np.float32 and labels.max(initial=0) < 2**24
        return np.column_stack([self._matrix, labels.astype(np.float32 if fits else smallest)])


def load_npy(path: Path) -> Column:
    with parsing("NPY"):
        # Mapping the file checks its declared shape against its size, and refuses pickled objects.
        mapped = np.lib.format.open_memmap(path, mode="r")
        if mapped.offset + mapped.nbytes != path.stat().st_size:
            raise Refusal("the NPY file's size does not match its header: it is damaged, or holds several arrays")
        if mapped.ndim == 0 or mapped.ndim > (1 if mapped.dtype.names else 2):
            raise Refusal(f"the array has the shape {mapped.shape}, and a table has rows and columns")
        check_size(rows=len(mapped), columns=math.prod(mapped.shape[1:]), unpacked=mapped.nbytes)
        return np.load(path, allow_pickle=False)  # type: ignore[no-any-return]


def npy_table(array: Column) -> ArrayTable:
    if array.dtype.names:
        return ArrayTable(fields(array))
    return MatrixTable(array if array.ndim == 2 else array[:, None])
