"""Delimited text, as instruments and spreadsheets save it."""

import re
from codecs import BOM_UTF8
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, override

import numpy as np
from numpy.typing import NDArray

from denscan._core import Runtime
from denscan._core.text import Rows, Spelling, split_row
from denscan.engine.types import Floats, Labels
from denscan.tables.layout import Layout, decoded, encoded
from denscan.tables.limits import check_size
from denscan.tables.table import Column, Mask, Table, folded

type Decimal = Literal[".", ","]
type FirstRows = list[int]
"""For each Spelling, the first row of a column that has it, or -1."""

_GROUPED = re.compile(r"[-−]?[1-9]\d{0,2}(?:([,.'\s])\d{3})+(?!\1)[.,]\d+|[-−]?[1-9]\d{0,2}(?:[,'\s]\d{3})+")
_TOTALS = {"total", "totals", "grand total", "sum"}


class TextTable(Table):
    """The rows of `text`, parsed on demand. `trailer` follows them when they are written back."""

    kind = "text"

    def __init__(
        self, text: bytes, layout: Layout, runtime: Runtime, *, decimal: Decimal | None = None, trailer: bytes = b""
    ) -> None:
        check_size(columns=len(layout.titles))
        super().__init__(layout.titles, has_header=layout.header is not None)
        self.layout = layout
        self.for_thunderstorm = False
        """Its importer wants a quoted label column and no byte-order mark."""
        self._text, self._trailer, self._runtime, self._decimal = text, trailer, runtime, decimal
        self._rows = Rows(text, layout.body, layout.separator, len(layout.titles), runtime)

    @override
    def __len__(self) -> int:
        return len(self._rows)

    @override
    def where(self, row: int) -> str:
        return f"line {self._rows.line(row)}"

    @override
    def numeric_names(self) -> list[str]:
        """Numbers with thousands separators count, so that they are reported and not passed over."""
        numeric = self.layout.numeric
        if not all(numeric):
            first = [self._cells(row) for row in range(min(len(self), 5))]
            numeric = [
                n or not first or any(_GROUPED.fullmatch(row[k]) for row in first) for k, n in enumerate(numeric)
            ]
        return [name for name, is_numeric in zip(self.names, numeric, strict=True) if is_numeric]

    @override
    def numbers(self, names: Sequence[str]) -> Floats:
        values, first = self._rows.numbers([self.positions[name] for name in names], self._runtime)
        self._check_spelling(dict(zip(names, first, strict=True)))
        self._refuse_totals(values.T)
        return values.T

    @override
    def column(self, name: str) -> Column:
        return self.columns([name])[name]

    @override
    def columns(self, names: Sequence[str]) -> dict[str, Column]:
        parsed = self._rows.numbers([self.positions[name] for name in names], self._runtime)
        return {name: self._typed(name, values, first) for name, values, first in zip(names, *parsed, strict=True)}

    def _typed(self, name: str, values: Floats, first: FirstRows) -> Column:
        """Return integers or floats where that loses nothing, else the text as it was typed."""
        spellings = {spelling for spelling in Spelling if first[spelling] >= 0}
        if spellings == {Spelling.integer}:
            return values.astype(np.int64)
        try:
            self._check_spelling({name: first})
            is_text = Spelling.identifier in spellings
        except ValueError:
            is_text = True
        if not is_text:
            return values
        texts, codes = self.categories(name)
        typed: Column = np.array(texts, object)[codes]
        return typed

    @override
    def categories(self, name: str) -> tuple[list[str], NDArray[np.integer]]:
        values, codes = self._rows.categories(self.positions[name], self._runtime)
        return [decoded(value) for value in values], codes

    @override
    def write_labelled(self, path: Path, name: str, labels: Labels, keep: Mask | None = None) -> None:
        layout = self.layout
        position, new_name = self.earlier_labels(name)
        head = self._text[: layout.body]
        if layout.header:
            cells = split_row(layout.header_text, layout.separator, True)
            quote = b'"' * (self.for_thunderstorm or cells[-1].endswith(b'"'))
            if position is not None:
                cells[position : position + 1] = [quote + encoded(new_name) + quote] if new_name else []
            header = encoded(layout.separator).join([*cells, quote + encoded(name) + quote])
            head = head[: layout.header[0]] + header + head[layout.header[1] :]
        with path.open("wb") as file:
            file.write(head.removeprefix(BOM_UTF8) if self.for_thunderstorm else head)
            self._rows.write_labelled(labels, keep, None if new_name else position, file.write, self._runtime)
            file.write(self._trailer)

    def _cells(self, row: int) -> list[str]:
        return [decoded(cell) for cell in split_row(self._rows.row(row), self.layout.separator, False)]

    def _check_spelling(self, columns: dict[str, FirstRows]) -> None:
        """Refuse a cell that is no number, or whose value depends on a decimal mark that the table does not settle."""

        def first(*spellings: Spelling) -> tuple[int, str] | None:
            return min(
                ((rows[s], name) for name, rows in columns.items() for s in spellings if rows[s] >= 0), default=None
            )

        def fault(place: tuple[int, str], problem: str) -> ValueError:
            row, name = place
            return ValueError(
                f"{self.where(row)}: {self._cells(row)[self.positions[name]][:40]!r} in column {name!r} {problem}"
            )

        if word := first(Spelling.word):
            raise fault(word, "is not a plain number")
        point, comma = first(Spelling.point), first(Spelling.comma, Spelling.grouped)
        if comma and (point or self._decimal == "."):
            raise fault(comma, "has a comma, but the table's decimal mark is a point: remove thousands separators")
        if point and self._decimal == ",":
            raise fault(point, "has a point, but the table's decimal mark is a comma: remove thousands separators")
        # Spreadsheets separate with semicolons because the comma is their decimal mark.
        if comma and not (self._decimal or first(Spelling.comma) or self.layout.separator == ";"):
            raise fault(
                comma, 'could have a decimal comma or a thousands comma: pass decimal="," (--decimal ,) or remove it'
            )
        if comma or point:
            self._decimal = "," if comma else "."

    def _refuse_totals(self, values: Floats) -> None:
        if len(values) > 2 and any(folded(cell).rstrip(":") in _TOTALS for cell in self._cells(len(values) - 1)):
            finite = np.where(np.isfinite(values), values, 0)
            if np.isnan(values[-1]).all() or np.isclose(finite[:-1].sum(axis=0), values[-1], rtol=1e-3).any():
                raise ValueError(f"{self.where(len(values) - 1)} holds totals, not a point: remove it")
