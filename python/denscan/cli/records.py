"""What a run remembers for the next. docs/command.md defines the format: later releases must read it."""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from denscan.tables.atomic import drafts
from denscan.tables.folders import dataset_parts

STATE = ".denscan"
VERSION = 1

type Fingerprint = list[int]


def fingerprint(path: Path) -> Fingerprint:
    """Return the size in bytes and the time of the last change in ns: for a data set, their sum and the latest."""
    stats = [part.stat() for part in (dataset_parts(path) if path.is_dir() else [path])]
    return [sum(stat.st_size for stat in stats), max((stat.st_mtime_ns for stat in stats), default=0)]


def key(stem: str) -> str:
    """Return the start of the names of an input's record and drafts."""
    return hashlib.sha256(os.fsencode(stem)).hexdigest()[:24]


@dataclass(frozen=True)
class Record:
    """It is saved before the outputs take their names, so that whichever of them a killed run left are known."""

    stem: str
    input: str
    sources: dict[str, Fingerprint]
    """The input and its sidecars, by name."""
    command: str
    parameters: dict[str, str]
    outputs: dict[str, int]
    """The size of each, by name."""
    summary: dict[str, Any]

    def describes(self, path: Path, command: str, parameters: dict[str, str]) -> bool:
        """Say whether the outputs came from these very files and settings. A later release may have more settings."""
        try:
            unchanged = all(fingerprint(path.with_name(name)) == seen for name, seen in self.sources.items())
        except FileNotFoundError:
            return False
        same = command == self.command and self.parameters.items() <= parameters.items()
        return same and unchanged and path.name in self.sources

    def save(self, output: Path) -> None:
        target = output / STATE / f"{key(self.stem)}.json"
        text = json.dumps({"version": VERSION, **vars(self)})
        with drafts({target: lambda path: path.write_text(text, "ascii")}, target.parent, target.stem) as written:
            written[target].replace(target)


def _load(path: Path) -> Record | None:
    """A record that is absent or damaged vouches for nothing, and its outputs are left alone."""
    stored = None
    with suppress(FileNotFoundError, ValueError, RecursionError):
        stored = json.loads(path.read_bytes())
    if not isinstance(stored, dict):
        return None
    if isinstance(version := stored.get("version"), int) and version > VERSION:
        raise ValueError(
            f"{path.parent.parent} was written by a later release: upgrade denscan, or choose another folder"
        )
    kinds = {field.name: str if field.type is str else dict for field in fields(Record)}
    if not all(isinstance(stored.get(name), kind) for name, kind in kinds.items()):
        return None
    record = Record(**{name: stored[name] for name in kinds})
    # These names are written to and removed, so they must lie inside the output folder.
    names = [*record.stem.split("/"), *record.outputs, *record.sources]
    is_plain = all(name not in ("", "..") and Path(name).name == name and "\0" not in name for name in names)
    return record if is_plain and record.outputs and key(record.stem) == path.stem else None


def load_record(output: Path, stem: str) -> Record | None:
    return _load(output / STATE / f"{key(stem)}.json")


def load_records(output: Path) -> dict[str, Record]:
    return {record.stem: record for path in (output / STATE).glob("*.json") if (record := _load(path))}
