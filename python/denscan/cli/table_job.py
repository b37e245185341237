"""The job of the commands for plain tables."""

from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, override

import numpy as np

from denscan.cli.features import LABEL, Features, TableReading
from denscan.cli.job import PICTURE_ENDING, TABLE_ENDING, Job, Result, Threads, draw, ending
from denscan.cli.methods import DBSCAN, Method
from denscan.cli.tally import Tally
from denscan.engine.runtime import running
from denscan.engine.sphere import EARTH_RADIUS_M
from denscan.engine.types import Labels, Points
from denscan.tables.atomic import Writer
from denscan.tables.csv import write_csv
from denscan.tables.folders import has_dataset_layout


@dataclass(frozen=True)
class TableJob(Job):
    method: Method
    reading: TableReading

    @property
    @override
    def command(self) -> str:
        return self.method.algorithm

    @override
    def parameters(self) -> dict[str, Any]:
        return self.method.describe() | asdict(self.reading)

    @override
    def is_one_input(self, folder: Path) -> bool:
        return super().is_one_input(folder) or has_dataset_layout(folder)

    @override
    def spreads(self, path: Path) -> bool:
        return isinstance(self.method, DBSCAN) and path.is_dir()

    @override
    def run(self, path: Path, base: Path, threads: Threads) -> Result:
        with running(threads.n_jobs) as runtime:
            table = self.reading.open(path, runtime, self.command)
        features = self.reading.features(table, self.method.metric)
        note = features.describe(table)
        labelled: Writer
        if threads.client is None:
            points = features.points(table)
            for name, values in zip(features.names, points.T, strict=True):
                table.require_values(name, values)
            labels, chosen = self.method.label_rows(points, features.geographic, self.reading.weights(table), threads)
            blocks = [Tally.of(points[rows], labels[rows], features) for rows in table.blocks()]
            labelled = partial(table.write_labelled, name=LABEL, labels=labels)
            note += chosen
        else:
            from denscan.cli.tiled import cluster_tiled

            assert isinstance(self.method, DBSCAN)
            if self.reading.sample_weight is not None:
                raise ValueError("a tiled run takes no --sample-weight")
            blocks, labelled, points, labels = cluster_tiled(table, features, self.method, self.plot, threads.client)
        tally = Tally.total(blocks)
        files: dict[Path, Writer] = {
            ending(base, path.suffix): labelled,
            ending(base, TABLE_ENDING): partial(write_csv, columns=tally.columns(features), runtime=runtime),
        }
        if self.plot:
            picture = partial(_draw, points=points, labels=labels, features=features)
            files[ending(base, PICTURE_ENDING)] = partial(picture, name=path.name, counts=tally.counts())
        return Result(files, table.kind, tally.counts(), note)


def _draw(path: Path, points: Points, labels: Labels, features: Features, **title: Any) -> None:
    if features.geographic:
        draw(
            path,
            _map_km(points),
            labels,
            unit="km",
            axis_names=["km east of the centre", "km north of the centre"],
            **title,
        )
    else:
        draw(path, points, labels, axis_names=features.names if points.shape[1] <= 3 else None, **title)


def _map_km(degrees: Points) -> Points:
    """Project around the middle of the points, where distances are true. The date line does not cut the map."""
    finite = np.isfinite(degrees).all(axis=1)
    if not finite.any():
        return degrees
    with np.errstate(invalid="ignore"):
        latitude, longitude = np.radians(degrees).T
        middle = np.arctan2(np.sin(longitude[finite]).mean(), np.cos(longitude[finite]).mean())
        east = (longitude - middle + np.pi) % (2 * np.pi) - np.pi
    centre = (latitude[finite].min() + latitude[finite].max()) / 2
    radius = EARTH_RADIUS_M / 1000
    return np.column_stack([east * radius * np.cos(centre), (latitude - centre) * radius])
