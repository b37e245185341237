"""``denscan dbscan --scheduler`` on a partitioned Parquet data set, of which this process holds only a sample."""

import uuid
from pathlib import Path
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.task_spec import Task

from denscan._core import Runtime
from denscan.cli.features import LABEL, Features
from denscan.cli.methods import DBSCAN
from denscan.cli.tally import Tally
from denscan.distributed.tiled import Problem, label_array
from denscan.engine.types import Labels, Points
from denscan.tables.atomic import Writer
from denscan.tables.parquet import ParquetDataset, ParquetTable, write_part
from denscan.tables.table import Table

_MOST_DRAWN = 1_000_000


class Tiled(NamedTuple):
    tallies: list[Tally]
    write: Writer
    drawn_points: Points
    drawn_labels: Labels


def cluster_tiled(table: Table, features: Features, method: DBSCAN, plot: bool, client: Any) -> Tiled:
    assert isinstance(table, ParquetDataset)
    if method.eps == "auto":
        raise ValueError("a tiled run needs a number for --eps: denscan inspect suggests one from a part")
    if features.geographic:
        method, _ = method.on_earth(np.empty((0, 2)))
    metric = method.metric or "euclidean"
    problem = Problem(float(method.eps), method.min_samples, metric, method.p, len(features.names), True)
    name = f"points-{uuid.uuid4().hex}"
    reads = {(name, k, 0): Task((name, k, 0), _measured_points, part, features) for k, part in enumerate(table.parts)}
    X = da.Array(reads, name, (tuple(table.lengths), (problem.dim,)), np.float64)
    labels = client.futures_of(client.persist(label_array(X, problem, client=client)))
    labels.sort(key=lambda future: future.key)
    step = 1 + len(table) // _MOST_DRAWN if plot else None
    reviews = client.map(_review, table.parts, labels, features=features, step=step, pure=False)
    tallies, points, drawn = zip(*client.gather(reviews), strict=True)

    def write(folder: Path) -> None:
        # The folders are made here alone, so a task that outlives a failed run cannot bring them back.
        targets = table.prepare(folder)
        client.gather(client.map(write_part, table.parts, targets, [LABEL] * len(targets), labels, pure=False))

    return Tiled(list(tallies), write, np.concatenate(points), np.concatenate(drawn))


def _points(part: Path, features: Features) -> Points:
    try:
        return features.points(ParquetTable.read(part, Runtime(1, None), features.names))
    except ValueError as error:
        raise ValueError(f"{part.name}: {error}") from error


def _measured_points(part: Path, features: Features) -> Points:
    points = _points(part, features)
    return np.radians(points) if features.geographic else points


def _review(part: Path, labels: Labels, features: Features, step: int | None) -> tuple[Tally, Points, Labels]:
    """Reading the part again costs less than keeping all of them in memory."""
    points, drawn = _points(part, features), slice(None, None, step) if step else slice(0)
    return Tally.of(points, labels, features), points[drawn].copy(), labels[drawn].copy()
