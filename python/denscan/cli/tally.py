"""The count and the centroid of each cluster, added up block by block."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from denscan.cli.features import LABEL, Features, on_sphere
from denscan.cli.job import Counts
from denscan.engine.types import Floats, Labels, Points
from denscan.tables.csv import inert
from denscan.tables.table import Column, free_name


class Tally(NamedTuple):
    rows: int
    nonfinite: int
    clusters: Labels
    sums: Floats
    """Per cluster, its count and the sum of each coordinate."""

    @classmethod
    def of(cls, points: Points, labels: Labels, features: Features) -> Self:
        inside = labels >= 0
        members = on_sphere(points[inside]) if features.geographic else points[inside]
        nonfinite = int((~np.isfinite(points[~inside]).all(axis=1)).sum())
        return cls(len(points), nonfinite, *_sum_by(labels[inside], [np.ones(len(members)), *members.T]))

    @classmethod
    def total(cls, parts: Sequence[Self]) -> Self:
        rows, nonfinite, clusters, sums = zip(*parts, strict=True)
        return cls(sum(rows), sum(nonfinite), *_sum_by(np.concatenate(clusters), list(np.concatenate(sums).T)))

    def counts(self) -> Counts:
        return Counts(self.rows, len(self.clusters), self.rows - int(self.sums[:, 0].sum()), self.nonfinite)

    def columns(self, features: Features) -> dict[str, Column]:
        centroids = (self.sums[:, 1:] / self.sums[:, :1]).T
        if features.geographic:
            # A mean of longitudes would put a cluster on the date line on the far side of the earth.
            x, y, z = centroids
            centroids = np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
        columns = {LABEL: self.clusters, "count": self.sums[:, 0].astype(np.int64)}
        for name, values in zip(features.names, centroids, strict=True):
            columns[free_name(inert(name), columns)] = values
        return columns


def _sum_by(labels: Labels, columns: list[Column]) -> tuple[Labels, Floats]:
    if labels.max(initial=0) < 4 * len(labels):
        present = np.bincount(labels) > 0
        clusters, places = np.flatnonzero(present), (np.cumsum(present) - 1)[labels]
    else:
        clusters, places = np.unique(labels, return_inverse=True, sorted=True)
    return clusters, np.column_stack([np.bincount(places, column, len(clusters)) for column in columns])
