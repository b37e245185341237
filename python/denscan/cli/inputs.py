"""From the FILES argument to the inputs, each with a name of its own for its outputs."""

import itertools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from denscan.cli.job import TABLE_ENDING
from denscan.cli.records import STATE, Record
from denscan.cli.summary import SUMMARY
from denscan.smlm.formats.named import PROTOCOL
from denscan.tables.folders import PARQUET_SUFFIXES

# A folder also holds movies, pictures and notes. A file that is named outright is read whatever its suffix.
SUFFIXES = (".csv", ".tsv", ".txt", ".xls", ".npy", ".hdf5", ".hdf", ".h5", ".mat", ".smlm", *PARQUET_SUFFIXES)


class Input(NamedTuple):
    shown: Path
    """As the user gave it."""
    path: Path
    """Absolute, for workers that run elsewhere."""
    stem: str
    """Under the output folder, with / between folders."""


def find_inputs(arguments: Sequence[Path], output: Path, is_dataset: Callable[[Path], bool]) -> list[Input]:
    """Return each file once. What lies in a folder keeps its place under that folder."""
    found: dict[str, Input] = {}
    for argument in arguments:
        if argument.is_dir() and not is_dataset(argument):
            members = list(_walk(argument, output, is_dataset))
            if not members:
                raise ValueError(f"{argument}: the folder holds no file that ends in {', '.join(SUFFIXES)}")
        else:
            members = [(argument, "")]
        for shown, folder in members:
            path = Path(os.path.abspath(shown))  # noqa: PTH100 - it must not follow links, whose sidecars are beside them.
            found.setdefault(str(path), Input(shown, path, folder + path.stem))
    return list(found.values())


def _walk(top: Path, output: Path, is_dataset: Callable[[Path], bool]) -> Iterator[tuple[Path, str]]:
    """Give each input, and the folders that lead to it from `top`."""

    def fail(error: OSError) -> None:
        raise ValueError(f"{error.filename}: {error.strerror}")

    for parent, folders, files in top.walk(on_error=fail):
        own = (SUMMARY,) if STATE in folders else ()
        children = [parent / name for name in sorted(folders) if name[0] != "."]
        children = [child for child in children if not (child / STATE).is_dir() and child.resolve() != output]
        datasets = [child for child in children if is_dataset(child)]
        folders[:] = [child.name for child in children if child not in datasets]
        place = "".join(f"{name}/" for name in parent.relative_to(top).parts)
        yield from ((dataset, place) for dataset in datasets)
        for name in sorted(files):
            wanted = name.lower().endswith(SUFFIXES) and not name.endswith((PROTOCOL, TABLE_ENDING))
            if wanted and name[0] != "." and name not in own:
                yield parent / name, place


def assign_stems(inputs: Sequence[Input], records: Mapping[str, Record]) -> list[Input]:
    """Return the inputs with stems that no two share, in this run or with an earlier one whose input still exists."""
    earlier = {record.input: stem for stem, record in records.items()}
    owners = {stem.casefold(): record.input for stem, record in records.items()}
    taken = {Path(SUMMARY).stem} | {earlier[str(i.path)].casefold() for i in inputs if str(i.path) in earlier}

    def is_free(stem: str) -> bool:
        key = stem.casefold()
        is_table = f"{key}.csv".endswith(TABLE_ENDING)
        return key not in taken and not is_table and not (key in owners and Path(owners[key]).exists())

    assigned = []
    for item in inputs:
        stem = earlier.get(str(item.path))
        if stem is None:
            numbered = (f"{item.stem}-{number}" for number in itertools.count(2))
            stem = next(filter(is_free, itertools.chain([item.stem], _telling_stems(item), numbered)))
            taken.add(stem.casefold())
        assigned.append(item._replace(stem=stem))
    return assigned


def _telling_stems(item: Input) -> Iterator[str]:
    """Give a stem that says which folder the input came from."""
    if "/" not in item.stem and item.path.parent.name[:1] not in ("", "."):
        yield f"{item.path.parent.name}_{item.stem}"
