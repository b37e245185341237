"""Which columns of a table are clustered, and under which metric."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from denscan._core import Runtime
from denscan._settings import Settings, setting
from denscan.cli.console import command_line
from denscan.engine.sphere import unit_vectors
from denscan.engine.types import Floats, Points
from denscan.smlm.formats import holds_localizations, is_localization_file
from denscan.tables.opening import open_table
from denscan.tables.table import Table, folded, listing

LABEL = "cluster"

_LATITUDES = ("latitude", "lat", "decimallatitude")
_LONGITUDES = ("longitude", "lon", "lng", "long", "decimallongitude")
# Row numbers and earlier labels are numbers, but say nothing about where a point is.
_NOT_FEATURES = {"", "id", "index", "unnamed: 0", "__index_level_0__", "__null_dask_index__", "cluster", "cluster_id"}


@dataclass(frozen=True)
class Features:
    names: list[str]
    geographic: bool
    """The columns are latitude and longitude in degrees."""

    def points(self, table: Table) -> Points:
        points = np.ascontiguousarray(table.numbers(self.names))
        if self.geographic and (beyond := np.isfinite(points) & (np.abs(points) > (90, 360))).any():
            row, column = map(int, np.argwhere(beyond)[0])
            what = f"{points[row, column]:g} in column {self.names[column]!r}"
            raise ValueError(f"{table.where(row)}: {what} is not a {('latitude', 'longitude')[column]} in degrees")
        return points

    def describe(self, table: Table) -> str:
        shown = listing(self.names, 6)
        return (
            f"columns {shown}"
            + ", in metres" * self.geographic
            + ", no header" * (table.kind == "text" and not table.has_header)
        )


@dataclass(frozen=True)
class TableReading(Settings):
    columns: str | None = setting(
        "The features, by name or by position from 0: a,b. By default x, y and z, else latitude and longitude, else "
        "the numeric columns.",
        None,
    )
    sample_weight: str | None = setting("The column of each row's weight.", None)
    header: Literal["yes", "no"] | None = setting("Whether a text table has a header, if its names are numbers.", None)
    decimal: Literal[".", ","] | None = setting("The decimal mark, where commas could also separate thousands.", None)

    def open(self, path: Path, runtime: Runtime, algorithm: str) -> Table:
        def refusal(alternative: str) -> ValueError:
            line = command_line("denscan", "smlm", algorithm.removeprefix("s"), path)
            return ValueError(f"this looks like a localization file: {alternative}run {line}")

        if is_localization_file(path):
            raise refusal("")
        table = open_table(path, runtime, header=self.header and self.header == "yes", decimal=self.decimal)
        if self.columns is None and holds_localizations(table):
            raise refusal("name the features with --columns, or ")
        return table

    def features(self, table: Table, metric: str | None) -> Features:
        """Latitude and longitude are taken as such unless another metric than haversine is asked for."""
        if self.columns is not None:
            names = [table.pick(name.strip()) for name in next(csv.reader([self.columns], skipinitialspace=True))]
            if len(set(names)) < len(names) or not names:
                raise ValueError(f"--columns must name each column once, got {self.columns!r}")
        else:
            names = self._default_names(table, metric)
        if (
            len(names) == 2
            and _bare(names[0]) in _LONGITUDES
            and _bare(names[1]) in _LATITUDES
            and metric in (None, "haversine")
        ):
            names.reverse()
        on_earth = len(names) == 2 and _bare(names[0]) in _LATITUDES and _bare(names[1]) in _LONGITUDES
        if metric == "haversine" and len(names) != 2:
            raise ValueError(f"haversine needs a latitude and a longitude, got {listing(names)}: pass --columns")
        return Features(names, metric == "haversine" or (on_earth and metric is None))

    def weights(self, table: Table) -> Floats | None:
        if self.sample_weight is None:
            return None
        weights = table.numbers([table.pick(self.sample_weight)])[:, 0].astype(np.float64)
        if not (finite := np.isfinite(weights)).all():
            raise ValueError(f"{table.where(int(finite.argmin()))}: the weight is missing or infinite")
        return weights

    def _default_names(self, table: Table, metric: str | None) -> list[str]:
        x, y, z, latitude, longitude = (_find(table, names) for names in ("x", "y", "z", _LATITUDES, _LONGITUDES))
        if x and y and not (metric == "haversine" and latitude and longitude):
            return [x, y] if z is None else [x, y, z]
        if latitude and longitude:
            return [latitude, longitude]
        weight = self.sample_weight and table.pick(self.sample_weight)
        names = [
            n for n in table.numeric_names() if folded(n).replace("source_", "") not in _NOT_FEATURES and n != weight
        ]
        if not names:
            raise ValueError(
                f"no column of {listing(table.names)} holds plain numbers between commas, semicolons or tabs"
            )
        return names


def _bare(name: str) -> str:
    """Return a name without its unit: "Latitude (deg)" is a latitude."""
    return folded(name).partition("(")[0].partition("[")[0].strip().removesuffix("_deg")


def _find(table: Table, wanted: str | tuple[str, ...]) -> str | None:
    wanted = (wanted,) if isinstance(wanted, str) else wanted
    titles = zip(table.titles, table.names, strict=True) if table.has_header else ()
    found = [name for title, name in titles if _bare(title) in wanted]
    if len(found) > 1:
        raise ValueError(f"more than one column could be {wanted[0]}: {listing(found)}; pass --columns")
    return found[0] if found else None


def on_sphere(degrees: Points) -> Floats:
    """Return latitude and longitude as unit vectors."""
    return unit_vectors(np.radians(degrees, dtype=np.float64))
