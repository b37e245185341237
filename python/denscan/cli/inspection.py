"""``denscan inspect``."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from denscan._core import Runtime
from denscan.cli.console import command_line
from denscan.cli.features import TableReading
from denscan.cli.localizations import Reading
from denscan.engine.eps import suggest_eps
from denscan.engine.sphere import EARTH_RADIUS_M
from denscan.engine.types import Points
from denscan.smlm.formats import holds_localizations, is_localization_file, open_source
from denscan.smlm.formats.source import Source
from denscan.smlm.model import positions_of
from denscan.tables.opening import open_table
from denscan.tables.table import Table, listing

type Facts = Iterator[tuple[str, str]]


def inspect_file(path: Path, reading: Reading, min_points: int, runtime: Runtime) -> Facts:
    """Give a name and a value for each fact, as soon as it is known."""
    told = reading.unit or reading.pixel_size_nm
    if not (told or is_localization_file(path)):
        table = open_table(path, runtime, decimal=reading.decimal)
        if not holds_localizations(table):
            yield from _table_facts(table, TableReading(reading.columns), min_points, runtime)
            return
    yield from _localization_facts(open_source(path, reading.hints(), runtime), path, min_points, runtime)


def _common_facts(format: str, table: Table) -> Facts:
    yield "format", format
    yield "rows", f"{len(table):,}"
    yield "columns", listing(table.names, 40) + " (no header)" * (not table.has_header)


def _table_facts(table: Table, reading: TableReading, min_samples: int, runtime: Runtime) -> Facts:
    yield from _common_facts(table.kind, table)
    features = reading.features(table, None)
    yield "features", listing(features.names)
    yield "units", "degrees; distances in metres" if features.geographic else "as in the file"
    points = _finite(features.points(table))
    yield from _extent(points, features.names[:6], "")
    if len(points) > min_samples:
        metric, scale = ("haversine", EARTH_RADIUS_M) if features.geographic else ("euclidean", 1)
        points = np.radians(points) if features.geographic else points
        eps = scale * suggest_eps(points, min_samples, metric=metric, n_jobs=runtime.threads)
        yield "suggested eps", f"{eps:.4g}{' m' * features.geographic} with --min-samples {min_samples}"


def _localization_facts(source: Source, path: Path, min_points: int, runtime: Runtime) -> Facts:
    yield from _common_facts(source.format, source.table)
    emitters = source.emitters(("x", "y", "z", "frame", "dataset"))
    axes = [axis for axis in "xyz" if axis in emitters]
    names = {1.0: "nm", 1e3: "µm", 1e9: "m"}
    origins = [(axis, *source.fields[axis]) for axis in axes]
    yield (
        "units",
        "; ".join(f"{axis} is {name!r} in {names.get(nm or 1, f'pixels of {nm:g} nm')}" for axis, name, nm in origins),
    )
    if not len(source.table):
        return
    yield "frames", f"{emitters['frame'].min():,} to {emitters['frame'].max():,}"
    datasets, sizes = np.unique(emitters["dataset"], return_counts=True, sorted=True)
    channels = [str(channel) for channel in source.channels or ()]
    yield "datasets", f"{len(datasets):,}" + f", from the channels {listing(channels)}" * (len(channels) > 1)
    positions = 1000 * positions_of(emitters, "z" in emitters)
    if missing := len(positions) - len(_finite(positions)):
        yield "no position", f"{missing:,} rows"
    yield from _extent(_finite(positions), axes, " nm")
    largest = _finite(positions[emitters["dataset"] == datasets[sizes.argmax()], :2])
    if len(largest) > min_points:
        eps = suggest_eps(largest, min_points, n_jobs=runtime.threads)
        yield "suggested eps", f"{eps:.4g} nm in x and y, with --min-points {min_points}"
    yield "to cluster", command_line("denscan", "smlm", "hdbscan", path)


def _finite(points: Points) -> Points:
    return points[np.isfinite(points).all(axis=1)]


def _extent(points: Points, names: list[str], unit: str) -> Facts:
    for name, values in zip(names, points.T, strict=False):
        if len(values):
            yield f"extent of {name}", f"{values.min():.7g} to {values.max():.7g}{unit}"
