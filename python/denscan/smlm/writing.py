"""Labelled files: the source's own rows, plus a label."""

import os
import shutil
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from denscan._core import Runtime
from denscan.engine.runtime import running
from denscan.smlm.clustering import CONFIG, Integers
from denscan.smlm.formats import open_source
from denscan.smlm.formats.picasso import picasso_files
from denscan.smlm.formats.source import Hints, Source
from denscan.smlm.model import LENGTHS, SMLD
from denscan.smlm.reading import HINTS, naming
from denscan.tables.atomic import Writer, publish
from denscan.tables.csv import write_csv
from denscan.tables.folders import PARQUET_SUFFIXES
from denscan.tables.table import Column, Mask, folded, free_name
from denscan.tables.text import TextTable

type Target = Literal["source", "csv", "parquet"]

LABEL = "cluster_id"


def write(
    smld: SMLD,
    path: str | os.PathLike[str],
    *,
    format: Target | None = None,
    overwrite: bool = False,
    n_jobs: int | None = None,
) -> Path:
    """Write the rows of the file that `smld` was read from, each with its label in the column ``cluster_id``.

    Values are copied from that file, which must still be there; the emitters' index says which of its rows to keep.
    An SMLD without a file, or without ``metadata["path"]``, is written from its own columns.

    Parameters
    ----------
    smld : SMLD
    path : path
        The file appears whole or not at all. Picasso's YAML and ThunderSTORM's protocol are written beside it.
    format : {"source", "csv", "parquet"}, optional
        "source" keeps the source's format. "csv" is a plain table that starts with ``x [nm]`` and ``y [nm]``.
        "parquet" is that table with the whole SMLD inside, which `read` gives back. By default the suffix decides.
    overwrite : bool, default=False
        Replace a file that exists.
    n_jobs : int, optional
        Threads; by default all cores.

    Returns
    -------
    Path
    """
    path = Path(path)
    if format not in (None, "source", "csv", "parquet"):
        raise ValueError(f"format must be 'source', 'csv' or 'parquet', got {format!r}")
    if format is None and path.suffix.lower() in PARQUET_SUFFIXES:
        format = "parquet"
    with running(n_jobs) as runtime:
        try:
            origin = _Origin(smld, runtime) if "path" in smld.metadata else None
        except OSError, ValueError:
            # This format holds all of the SMLD, so it can do without the source.
            if format != "parquet":
                raise
            origin = None
        match format or _choose_target(origin, path.suffix.lower()):
            case "source":
                if origin is None or not origin.source.writes_back:
                    raise ValueError("these localizations have no format to write back to: write .csv or .parquet")
                config = smld.metadata.get(CONFIG, {})
                files = labelled_files(origin.source, origin.path, path, origin.ids, origin.keep, config, runtime)
            case "csv":
                plain = export(origin.source, origin.ids, origin.keep) if origin else _own_columns(smld)
                files = {path: partial(write_csv, columns=plain, runtime=runtime)}
            case _:
                files = {path: partial(_write_parquet, smld=smld, origin=origin)}
        publish(files, overwrite=overwrite)
    return path


class _Origin:
    """The file behind an SMLD, and the SMLD's labels in the order of that file's rows."""

    def __init__(self, smld: SMLD, runtime: Runtime) -> None:
        self.path = Path(smld.metadata["path"])
        advice = 'to write the emitters as they are, use .parquet or delete metadata["path"]'
        if not self.path.exists():
            raise FileNotFoundError(f"{self.path}, whose rows are to be copied, is gone: {advice}")
        with naming(self.path):
            self.source = open_source(self.path, Hints(**smld.metadata.get(HINTS, {})), runtime)
            stored = self.source.emitters(("x", "y", "z"))
        n = len(self.source.table)
        self.rows = rows = smld.emitters.index.to_numpy() if len(smld) else np.empty(0, np.intp)
        if not (
            rows.dtype.kind in "iu"
            and smld.emitters.index.is_unique
            and ((rows >= 0) & (rows < n)).all()
            and all(
                np.array_equal(values[rows], smld.emitters[axis], equal_nan=True)
                for axis, values in stored.items()
                if axis in smld.emitters
            )
        ):
            raise ValueError(
                f"the emitters no longer match the rows of {self.path}, since their index, their positions or that "
                f"file changed: {advice}"
            )
        self.ids = np.zeros(n, np.int64)
        self.ids[rows] = smld.integers("id")
        self.keep = None if len(rows) == n else np.bincount(rows, minlength=n) > 0


def _choose_target(origin: _Origin | None, suffix: str) -> Target:
    if origin is not None and origin.source.writes_back:
        table = origin.source.table
        suffixes = {origin.path.suffix.lower()}
        if origin.source.format == "picasso":
            suffixes |= {".hdf5", ".h5", ".hdf"}
        elif isinstance(table, TextTable):
            suffixes |= {".txt", {",": ".csv", ";": ".csv", "\t": ".tsv"}[table.layout.separator]}
        if suffix in suffixes:
            return "source"
    if suffix != ".csv":
        raise ValueError(f"these localizations cannot be written as {suffix or 'that'}: use .csv, .parquet or format=")
    return "csv"


def labelled_files(
    source: Source,
    origin: Path,
    target: Path,
    ids: Integers,
    keep: Mask | None,
    config: Mapping[str, Any],
    runtime: Runtime,
) -> dict[Path, Writer]:
    """Return the writers of the labelled copy, which is first, and of its sidecars."""
    if source.format == "picasso":
        return picasso_files(source, origin, target, ids, keep, config)
    if not source.writes_back:
        return {target: lambda path: write_csv(path, export(source, ids, keep), runtime)}
    files: dict[Path, Writer] = {target: partial(source.table.write_labelled, name=LABEL, labels=ids, keep=keep)}
    for ending, sidecar in source.sidecars.items():
        files[target.with_name(target.stem + ending)] = partial(shutil.copyfile, sidecar)
    return files


def export(source: Source, ids: Integers, keep: Mask | None) -> dict[str, Column]:
    """Return the plain table: positions in nm, frame and dataset, the source's own columns, and the label."""
    table = source.table
    emitters = source.emitters(("x", "y", "z", "frame", "dataset"))
    columns: dict[str, Column] = {}
    for axis in [axis for axis in "xyz" if axis in emitters]:
        name, scale = source.fields[axis]
        with np.errstate(over="ignore"):
            in_nm = table.numbers([name])[:, 0] * np.float64(scale or 1)
        columns[f"{axis} [nm]"] = np.where(np.isnan(emitters[axis]), np.nan, in_nm)
    columns |= {"frame": emitters["frame"], "dataset": emitters["dataset"]}
    _add_others(columns, table.columns(table.names), ids)
    return columns if keep is None else {name: values[keep] for name, values in columns.items()}


def _own_columns(smld: SMLD) -> dict[str, Column]:
    emitters = smld.emitters
    columns = {f"{axis} [nm]": 1000 * emitters[axis].to_numpy(np.float64) for axis in "xyz" if axis in emitters}
    columns |= {name: smld.integers(name) for name in ("frame", "dataset")}
    others = {}
    for name, series in emitters.items():
        if name in LENGTHS[3:]:
            columns[f"{name} [nm]"] = 1000 * series.to_numpy(np.float64)
        elif name not in ("x", "y", "z", "frame", "dataset", "id"):
            is_plain = isinstance(series.dtype, np.dtype) and series.dtype != np.object_
            others[str(name)] = series.to_numpy() if is_plain else series.to_numpy(object, na_value=None)
    _add_others(columns, others, smld.integers("id"))
    return columns


def _add_others(columns: dict[str, Column], others: Mapping[str, Column], ids: Integers) -> None:
    """Add the other columns and the label. A name that a reader could take for one of the first ones is prefixed."""
    first = {folded(name) for name in columns}
    for name, values in others.items():
        if name != LABEL:
            clashes = folded(name) in first or folded(name).startswith(("x [", "y [", "z ["))
            columns[free_name(f"source_{name}", others.keys() | columns.keys()) if clashes else name] = values
    columns[LABEL] = ids


def _write_parquet(path: Path, smld: SMLD, origin: _Origin | None) -> None:
    from denscan.smlm.formats.stored import write_stored
    from denscan.tables.parquet import ParquetTable, arrow_table

    if origin is None:
        visible = arrow_table(_own_columns(smld))
    elif isinstance(origin.source.table, ParquetTable):
        visible = origin.source.table.labelled(LABEL, origin.ids).take(origin.rows)
    else:
        visible = arrow_table(export(origin.source, origin.ids, None)).take(origin.rows)
    write_stored(path, visible, smld)


def stored_files(smld: SMLD, source: Source, target: Path, keep: Mask | None) -> dict[Path, Writer]:
    """Return the writer of an SMLD file's labelled copy, which keeps the columns that other programs see."""
    from denscan.smlm.formats.stored import visible_part, write_stored
    from denscan.tables.parquet import arrow_column

    visible = visible_part(source.table)
    visible = (visible if keep is None else visible.filter(keep)).append_column(
        LABEL, arrow_column(smld.integers("id"))
    )
    return {target: partial(write_stored, visible=visible, smld=smld)}
