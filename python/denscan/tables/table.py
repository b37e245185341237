"""What every kind of table offers."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from denscan.engine.types import Labels, Points

type Column = NDArray[Any]
type Mask = NDArray[np.bool]


@lru_cache(maxsize=4096)
def folded(name: str) -> str:
    """Return a column name without what a spreadsheet or a keyboard changes: case, spacing and character width."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def listing(names: Sequence[str], most: int = 12) -> str:
    """Return the first names, quoted, for a message."""
    shown = ", ".join(repr(name[:40]) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def free_name(name: str, taken: Container[str]) -> str:
    """Return `name`, prefixed with ``source_`` until it is not taken."""
    while name in taken:
        name = f"source_{name}"
    return name


def distinct(names: Iterable[str]) -> list[str]:
    """Return the names with each repeat numbered, as pandas does: a, a.1, a.2."""
    repeats: dict[str, int] = {}
    for name in names:
        unique = name
        while unique in repeats:
            repeats[name] += 1
            unique = f"{name}.{repeats[name]}"
        repeats[unique] = 0
    return list(repeats)


class Table(ABC):
    """Named columns of equal length. Without a header, the names are the positions "0", "1" and so on."""

    kind: str

    def __init__(self, titles: Sequence[str], *, has_header: bool = True) -> None:
        self.titles = titles
        self.names = distinct(titles)
        self.has_header = has_header

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def column(self, name: str) -> Column:
        """Return a column in its own type."""

    @abstractmethod
    def numeric_names(self) -> list[str]: ...

    @abstractmethod
    def write_labelled(self, path: Path, name: str, labels: Labels, keep: Mask | None = None) -> None:
        """Write the table as it was read, with the labels as its last column.

        `keep` picks the rows. See `earlier_labels` for a column that has the name already.
        """

    def columns(self, names: Sequence[str]) -> dict[str, Column]:
        return {name: self.column(name) for name in names}

    def numbers(self, names: Sequence[str]) -> Points:
        """Return distinct columns side by side, in any memory order, with NaN for a missing value."""
        values = np.empty((len(self), len(names)), order="F")
        with np.errstate(invalid="ignore"):
            for k, name in enumerate(names):
                column = self.column(name)
                if column.dtype.kind not in "biuf" or column.ndim != 1:
                    raise ValueError(f"column {name!r} does not hold numbers")
                values[:, k] = column
        return values

    def require_values(self, name: str, values: Column) -> None:
        """Refuse a coordinate that no row has: every point would pass for noise."""
        if len(values) > 1 and np.isnan(values[0]) and np.isnan(values).all():
            raise ValueError(f"column {name!r} has no values: choose others with columns (--columns)")

    def categories(self, name: str) -> tuple[list[str], NDArray[np.integer]]:
        """Return the distinct values of a text column, and each row's place among them."""
        places: dict[str, int] = {}
        codes = np.fromiter((places.setdefault(str(value), len(places)) for value in self.column(name)), np.intp)
        return list(places), codes

    def blocks(self) -> list[slice]:
        """Return the rows of each file that the table is stored in."""
        return [slice(len(self))]

    def where(self, row: int) -> str:
        """Return a row's place in the file, for a message."""
        return f"row {row + 1}"

    def matches(self, wanted: str) -> list[str]:
        """Return the columns with that name, whatever its case, and its spaces or underscores."""
        return self._by_folded_title.get(folded(wanted.replace("_", " ")), [])

    def find(self, *alternatives: str) -> str | None:
        """Return the column with the first of the names that the table has."""
        for wanted in alternatives:
            if found := self.matches(wanted):
                if len(found) > 1:
                    raise ValueError(f"more than one column could be {wanted}: {listing(found)}")
                return found[0]
        return None

    def pick(self, wanted: str | int) -> str:
        """Return the column that the user means by a name, or by a position from 0."""
        if isinstance(wanted, str):
            if wanted in self.positions:
                return wanted
            if (found := self.find(wanted)) is not None:
                return found
        if str(wanted).isdecimal() and int(wanted) < len(self.names):
            return self.names[int(wanted)]
        raise ValueError(f"there is no column {wanted!r}: the columns are {listing(self.names)}")

    def earlier_labels(self, name: str) -> tuple[int | None, str | None]:
        """Return the position of a column called `name`, and the name that it moves to.

        ``cluster_id`` is denscan's own column and is replaced. Any other may be the user's, and is kept.
        """
        if name not in self.positions:
            return None, None
        return self.positions[name], None if name == "cluster_id" else free_name(name, self.positions)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    @cached_property
    def _by_folded_title(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for title, name in zip(self.titles, self.names, strict=True):
            groups.setdefault(folded(title.replace("_", " ")), []).append(name)
        return groups
