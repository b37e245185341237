"""Folders that stand for one table: partitioned Parquet data sets."""

import re
from pathlib import Path

PARQUET_SUFFIXES = (".parquet", ".pq")


def _natural_order(path: Path) -> list[str | int]:
    return [int(piece) if i % 2 else piece for i, piece in enumerate(re.split("([0-9]+)", path.as_posix()))]


def dataset_parts(folder: Path) -> list[Path]:
    """Return the parts in Dask's order, where part.2 comes before part.10. Writers mark other files with . or _."""
    parts = []
    for parent, folders, files in folder.walk():
        folders[:] = [name for name in folders if name[0] not in "._"]
        parts += [parent / name for name in files if name[0] not in "._" and name.lower().endswith(PARQUET_SUFFIXES)]
    return sorted(parts, key=_natural_order)


def is_dataset(folder: Path) -> bool:
    """Say whether the folder is named as a Parquet file, or laid out as Dask, Spark and Arrow write a data set."""
    if folder.suffix.lower() in PARQUET_SUFFIXES:
        return True
    entries = [entry for entry in folder.iterdir() if entry.name[0] not in "._"]
    laid_out = all(
        "=" in entry.name if entry.is_dir() else re.fullmatch(r"part[-._]?[0-9].*\.(parquet|pq)", entry.name)
        for entry in entries
    )
    return laid_out and bool(dataset_parts(folder))
