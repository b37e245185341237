"""summary.csv: a row per input."""

import csv
from pathlib import Path
from typing import Any

from denscan.cli.job import Counts
from denscan.cli.records import STATE
from denscan.tables.atomic import drafts
from denscan.tables.csv import inert
from denscan.tables.layout import printable

SUMMARY = "summary.csv"
FIELDS = (
    "input",
    "output",
    "status",
    "format",
    *Counts._fields,
    "note",
    "command",
    "parameters",
    "version",
    "seconds",
    "error",
)

type Row = dict[str, Any]


def is_foreign(output: Path) -> bool:
    """Say whether the folder has a summary that denscan did not write, or to which the user has added columns."""
    path = output / SUMMARY
    if not path.exists(follow_symlinks=False):
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.readline(1000).rstrip() != ",".join(FIELDS)


def write_summary(output: Path, rows: list[Row]) -> None:
    def write(path: Path) -> None:
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(FIELDS)
            for row in rows:
                cells = (row.get(name, "") for name in FIELDS)
                writer.writerow([inert(printable(cell)) if isinstance(cell, str) else cell for cell in cells])

    with drafts({output / SUMMARY: write}, output / STATE, "summary") as written:
        written[output / SUMMARY].replace(output / SUMMARY)
