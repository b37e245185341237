"""Finds the separator and the header of delimited text from its first rows."""

import re
from codecs import BOM_UTF8
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from denscan._core.text import first_rows, split_row

_BINARY = re.compile(rb"[^\r\n]{0,256}[\0-\x08]")
_COORDINATE = re.compile(rb"(?i)(x|y|lat|latitude)(nm|um|px)?(?![a-z])")
_SAMPLE_ROWS = 100
_SAMPLE_BYTES = 1 << 18


def decoded(cell: bytes) -> str:
    """Return a cell as text. Bytes that are not UTF-8 survive, and `encoded` gives them back."""
    return cell.decode(errors="surrogateescape")


def encoded(cell: str) -> bytes:
    return cell.encode(errors="surrogateescape")


def printable(text: str) -> str:
    """Return text that is valid Unicode, with each byte that was not UTF-8 spelled as an escape."""
    return encoded(text).decode(errors="backslashreplace")


class _Row(NamedTuple):
    kinds: str
    """A letter per cell: empty, missing, word, identifier or number."""
    begin: int
    end: int
    next: int


@dataclass(frozen=True)
class Layout:
    separator: str
    titles: list[str]
    numeric: list[bool]
    """Whether most of each column's first cells are numbers, and none is a code such as 007."""
    body: int
    header: tuple[int, int] | None = None
    """The header's place in the text, without its line ending."""
    header_text: bytes = b""
    """The header, unwrapped if it was saved as one quoted cell."""


def find_layout(text: bytes, header: bool | None = None) -> Layout:
    """Return how the text is laid out. `header` says whether it has one, where the caller knows."""
    start = len(BOM_UTF8) * text.startswith(BOM_UTF8)
    if _BINARY.match(text):
        raise ValueError("not a known kind of file; if it is a text table in UTF-16, save it as UTF-8")
    separator, rows = _split_sample(text, start)
    if not rows:
        raise ValueError("the file is empty")
    codes = {position for row in rows if "i" in row.kinds for position, kind in enumerate(row.kinds) if kind == "i"}
    if codes:
        rows = [row._replace(kinds=row.kinds.replace("i", "n")) for row in rows]
    numeric = _numeric_columns(rows)
    head = None if header is False else _find_header(text, separator, rows, numeric, required=bool(header))
    numeric = [is_numeric and position not in codes for position, is_numeric in enumerate(numeric)]
    if head is None:
        body = next((row.begin for row in rows if text[row.begin] != ord("#")), len(text))
        return Layout(separator, [str(position) for position in range(len(numeric))], numeric, body)

    header_text = text[head.begin : head.end]
    cells = split_row(header_text, separator, False)
    if len(cells) == 1 and (len(numeric) > 1 or head is rows[-1]):
        header_text = cells[0]
        cells = split_row(header_text, separator, False)
    titles = [decoded(cell) for cell in cells]
    # NumPy's savetxt marks its header as a comment.
    titles[0] = titles[0].removeprefix("# ") if header_text.startswith(b"# ") else titles[0]
    if len(titles) != len(numeric):
        numeric = [False] * len(titles)
    return Layout(separator, titles, numeric, head.next, (head.begin, head.end), header_text)


def _split_sample(text: bytes, start: int) -> tuple[str, list[_Row]]:
    """Split the first rows at the separator that leaves the most numbers. A tie with commas means decimal commas."""
    present = [separator for separator in "\t;," if text.find(separator.encode(), 0, _SAMPLE_BYTES) >= 0] or [","]
    samples = {separator: first_rows(text, start, separator, _SAMPLE_ROWS) for separator in present}

    def merit(separator: str) -> tuple[int, int]:
        split = [kinds for kinds, *_ in samples[separator] if len(kinds) > 1]
        return sum(kinds.count("n") + kinds.count("i") for kinds, *_ in samples[separator]), len(split)

    separator = max(present, key=merit) if len(present) > 1 else present[0]
    return separator, list(map(_Row._make, samples[separator]))


def _numeric_columns(rows: list[_Row]) -> list[bool]:
    """Judge the columns by the rows of the commonest width that hold a number."""
    patterns = Counter(row.kinds for row in rows)
    patterns = Counter({kinds: count for kinds, count in patterns.items() if "n" in kinds}) or patterns
    cells: Counter[int] = Counter()
    for kinds, count in patterns.items():
        cells[len(kinds)] += count * len(kinds)
    [(width, _)] = cells.most_common(1)
    numbers, words = [0] * width, [0] * width
    for kinds, count in patterns.items():
        for position, kind in enumerate(kinds if len(kinds) == width else ""):
            numbers[position] += count * (kind == "n")
            words[position] += count * (kind == "w")
    return [0 < n >= w for n, w in zip(numbers, words, strict=True)]


def _find_header(text: bytes, separator: str, rows: list[_Row], numeric: list[bool], required: bool) -> _Row | None:
    """Return the row with the most names above the first row of data. A title has fewer, and a row of units repeats."""

    def is_data(row: _Row) -> bool:
        return len(row.kinds) == len(numeric) and {k for k, n in zip(row.kinds, numeric, strict=True) if n} == {"n"}

    def cells(row: _Row) -> list[bytes]:
        return split_row(text[row.begin : row.end], separator, False)

    def merit(row: _Row) -> tuple[int, bool, bool]:
        names = {cell for cell, kind in zip(cells(row), row.kinds, strict=True) if kind == "w"}
        follows_gap = row is not rows[0] and all(other.next != row.begin for other in rows)
        return len(names), any(map(_COORDINATE.match, names)), follows_gap

    def names_columns(row: _Row) -> bool:
        return len(row.kinds) == len(numeric) and any(
            kind == "w" and (is_numeric or not any(numeric))
            for kind, is_numeric in zip(row.kinds, numeric, strict=True)
        )

    first_data = next((i for i, row in enumerate(rows) if is_data(row)), len(rows))
    above = rows[:first_data]
    if candidates := [row for row in above if names_columns(row)]:
        return candidates[0] if len(candidates) == 1 else max(candidates, key=merit)
    # A header of another width is still the header: the rows below it are then reported as ragged.
    if others := [row for row in above if len(row.kinds) != len(numeric) and text[row.begin] != ord("#")]:
        return next((row for row in reversed(others) if "n" not in row.kinds), others[0])
    # pandas calls unnamed columns 0, 1, 2, which could be a row of data only in a table of whole numbers.
    counted = [cell for cell in cells(rows[0]) if cell]
    is_count = counted == [b"%d" % i for i in range(len(counted))] and text.find(b".", rows[0].end, rows[-1].end) >= 0
    return rows[0] if required or is_count else None
