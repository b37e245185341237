"""From a file or a DataFrame to an SMLD."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from denscan.engine.runtime import running
from denscan.smlm.formats import open_source
from denscan.smlm.formats.named import interpret
from denscan.smlm.formats.source import Hints, Source
from denscan.smlm.model import EMITTER_COLUMNS, SMLD
from denscan.tables.arrays import ArrayTable
from denscan.tables.table import Column, distinct, free_name
from denscan.tables.text import Decimal

if TYPE_CHECKING:
    import pandas as pd

HINTS = "read_options"


def read(
    source: str | os.PathLike[str] | pd.DataFrame,
    *,
    pixel_size_nm: float | None = None,
    unit: str | None = None,
    columns: Mapping[str, str | int] | Sequence[str | int] | None = None,
    decimal: Decimal | None = None,
    n_jobs: int | None = None,
) -> SMLD:
    """Read localizations, with lengths converted to µm. The format is recognised from the content.

    Parameters
    ----------
    source : path or DataFrame
        A file of ThunderSTORM, Picasso, N-STORM, Elyra, ONI, SMAP, rapidSTORM, DECODE, ShareLoc or MINFLUX, a Parquet
        file that `write` made, or any table with x and y. See docs/formats.md.
    pixel_size_nm : float, optional
        For positions in pixels. It wins over the file's own. Neither a pixel size nor a unit is ever guessed.
    unit : {"nm", "um", "m", "px"}, optional
        The unit of the columns whose names give none.
    columns : dict or sequence, optional
        The table's column, by name or by position from 0, for ``"x"``, ``"y"``, ``"z"``, ``"frame"``, ``"dataset"``,
        ``"photons"`` and so on. A sequence gives x, y and z in that order.
    decimal : {".", ","}, optional
        The decimal mark, for a text table in which every comma could also separate thousands.
    n_jobs : int, optional
        Threads; by default all cores.

    Returns
    -------
    SMLD
        Every row of the file in its order, indexed from 0. Columns that denscan does not use keep their names and
        units.

    Raises
    ------
    ValueError
        With the file, the cause and, where there is one, the line.
    """
    import pandas as pd

    if columns is not None and not isinstance(columns, Mapping):
        if isinstance(columns, str) or not 2 <= len(columns) <= 3:
            raise ValueError(f"columns must be a dict, or a sequence of two or three columns, got {columns!r}")
        columns = dict(zip("xyz", columns, strict=False))
    hints = Hints(pixel_size_nm, unit, None if columns is None else dict(columns), decimal)
    if isinstance(source, pd.DataFrame):
        names = distinct(str(name) for name in source.columns)
        table = ArrayTable({name: _values(source.iloc[:, k]) for k, name in enumerate(names)})
        return _as_smld(interpret(table, hints, None), {}, source.index)

    path = Path(source)
    with naming(path), running(n_jobs) as runtime:
        opened = open_source(path, hints, runtime)
        if opened.smld is not None:
            return opened.smld
        given = {name: value for name, value in asdict(hints).items() if value is not None}
        return _as_smld(opened, {"path": str(path.absolute())} | ({HINTS: given} if given else {}), None)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name before the message of a ValueError."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error.__cause__


def _values(series: pd.Series) -> Column:
    is_nullable_number = series.dtype.kind in "iuf" and series.hasnans
    return np.asarray(
        series.to_numpy(np.float64, na_value=np.nan) if is_nullable_number else series.to_numpy(copy=True)
    )


def _as_smld(source: Source, metadata: dict[str, Any], index: pd.Index | None) -> SMLD:
    import pandas as pd

    table = source.table
    columns = source.emitters()
    used = {field.column for field in source.fields.values()}
    taken = {*EMITTER_COLUMNS, *table.names}
    for name, values in table.columns([name for name in table.names if name not in used]).items():
        columns[free_name(name, taken) if name in EMITTER_COLUMNS else name] = values
    labels = columns.get("cluster_id")
    if labels is not None and labels.dtype.kind in "iu" and labels.ndim == 1 and labels.min(initial=0) == 0:
        columns["id"] = labels.astype(np.int64)

    metadata = {"format": source.format, **metadata}
    if source.pixel_size_nm is not None:
        metadata["pixel_size_nm"] = source.pixel_size_nm
    if source.channels is not None:
        metadata["channels"] = source.channels
    index = pd.RangeIndex(len(table)) if index is None else index
    emitters = pd.DataFrame(dict(enumerate(_series(values, index) for values in columns.values())), copy=False)
    emitters.columns = pd.Index(_series(np.array(list(columns), object), None))
    return SMLD(emitters, source.camera, source.n_frames, None, metadata)


def _series(values: Column, index: pd.Index | None) -> pd.Series:
    import pandas as pd

    if values.ndim > 1:
        return pd.Series(list(values), index, object)
    try:
        return pd.Series(
            values.astype(values.dtype.newbyteorder("="), copy=False), index, copy=not values.flags.writeable
        )
    except UnicodeEncodeError:
        # The strings of pandas cannot hold the bytes of a cell that is not UTF-8.
        return pd.Series(values, index, object)
