"""What the readers of HDF5 files share."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from denscan._extras import require
from denscan.tables.limits import Refusal, check_size, parsing
from denscan.tables.table import Column


@contextmanager
def open_hdf5(path: Path) -> Iterator[Any]:
    h5py = require("h5py", extra="hdf5")
    with parsing("HDF5"), h5py.File(path, "r") as file:
        yield file


def member(group: Any, name: str) -> Any:
    """Return what lies at `name` in this very file, or None. HDF5 can point at other files, which stay unread."""
    h5py = require("h5py", extra="hdf5")
    for step in name.split("/"):
        link = group.get(step, getlink=True) if isinstance(group, h5py.Group) else None
        if link is None:
            return None
        if not isinstance(link, h5py.HardLink):
            raise Refusal(f"/{name} is a link, and links are not followed")
        group = group[step]
    if isinstance(group, h5py.Dataset) and (group.is_virtual or group.external):
        raise Refusal(f"/{name} is stored in other files, which are not read")
    return group


def numeric_datasets(group: Any) -> dict[str, Any]:
    members = {name: member(group, name) for name in group}
    return {name: item for name, item in members.items() if getattr(item, "shape", None) and item.dtype.kind in "biuf"}


def load(datasets: Mapping[str, Any]) -> dict[str, Column]:
    longest = max((max(dataset.shape) for dataset in datasets.values()), default=0)
    check_size(rows=longest, unpacked=sum(dataset.nbytes for dataset in datasets.values()))
    return {name: dataset[()] for name, dataset in datasets.items()}


def as_text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
