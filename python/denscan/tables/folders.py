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


def has_dataset_layout(folder: Path) -> bool:
    """Say whether the folder holds nothing but Parquet parts, named as Dask, Spark and Arrow name them."""
    found = False
    for parent, folders, files in folder.walk():
        folders[:] = [name for name in folders if name[0] not in "._"]
        pattern = r"part[-._]?[0-9].*\.(parquet|pq)" if parent == folder else r".*\.(parquet|pq)"
        parts = [re.fullmatch(pattern, name) for name in files if name[0] not in "._"]
        if not (all(parts) and all("=" in name for name in folders)):
            return False
        found |= bool(parts)
    return found
