"""OPTICS: the reachability ordering, and the two ways to cut it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from denscan import _core
from denscan._core import optics as core
from denscan.engine.inputs import as_weights, is_sparse
from denscan.engine.metrics import Metric
from denscan.engine.types import Floats, Indices, Labels

_MOST_COPIES = 200_000_000


@dataclass(frozen=True)
class Ordering:
    """scikit-learn's four arrays. All but `ordering` are per row."""

    ordering: Labels
    core_distances: Floats
    reachability: Floats
    predecessor: Labels

    def cut_at_eps(self, eps: float, runtime: _core.Runtime) -> Labels:
        return core.cut_at_eps(self.ordering, self.reachability, self.core_distances, eps, runtime)

    def cut_by_xi(
        self,
        runtime: _core.Runtime,
        *,
        min_samples: float,
        min_cluster_size: float | None = None,
        xi: float = 0.05,
        predecessor_correction: bool = True,
    ) -> tuple[Labels, Labels]:
        """Return the labels, and each cluster's first and last position in the ordering."""
        n = len(self.ordering)
        samples = absolute_size(min_samples, n, "min_samples")
        size = samples if min_cluster_size is None else absolute_size(min_cluster_size, n, "min_cluster_size")
        labels, ranges = core.cut_by_xi(
            self.ordering, self.reachability, self.predecessor, xi, samples, size, predecessor_correction, runtime
        )
        return labels, ranges.reshape(-1, 2)


def absolute_size(size: float, n_rows: float, name: str) -> int:
    """Return a count that may be given as a fraction of the rows."""
    count = max(2, int(size * n_rows)) if size <= 1 else int(size)
    if count > n_rows:
        raise ValueError(f"{name} must be no greater than the number of samples (n_samples={n_rows:.15g}). Got {count}")
    return count


def order(
    X: Any,
    open_source: Callable[[Any, Floats | None], _core.Source],
    runtime: _core.Runtime,
    *,
    min_samples: float,
    max_eps: float = math.inf,
    metric: Metric = "euclidean",
    sample_weight: ArrayLike | None = None,
    neighbor_mode: str = "auto",
    core_distance_mode: str = "auto",
    max_precompute_bytes: int = 2**30,
) -> tuple[Ordering, Indices | None, str]:
    """Return the ordering, the input row behind each of its rows if there are weights, and the source's name.

    A row of weight w appears ⌈w⌉ times, so that the cuts count it as copies; `Weighted` maps the results back.
    `X` is an array of floats or a CSR matrix. `open_source` takes the rows to search and their weights.
    """
    weights = as_weights(sample_weight, X.shape[0])
    total = X.shape[0] if weights is None else weights.sum()
    options = core.Options(
        absolute_size(min_samples, total, "min_samples"),
        max_eps,
        core.NeighbourMode[neighbor_mode],
        core.CoreDistanceMode[core_distance_mode],
        max_precompute_bytes,
    )
    repeated = None
    if weights is not None:
        if np.ceil(weights).sum() > _MOST_COPIES:
            raise ValueError(f"OPTICS orders each copy of a row, so sample_weight may sum to {_MOST_COPIES:,} at most")
        repeated = np.repeat(np.arange(len(weights), dtype=np.int32), np.ceil(weights).astype(np.intp))

    copies, first = repeated, _crowded_copies(X, metric, runtime)
    if first is not None:
        weights = np.bincount(first, weights, len(first)).astype(np.float64)
        copies = first if repeated is None else first[repeated]
    if weights is not None and copies is not None and not weights.all():
        kept = np.flatnonzero(weights)
        X = X[kept][:, kept] if metric == "precomputed" else X[kept]
        copies, weights = (np.cumsum(weights > 0, dtype=np.int32) - 1)[copies], weights[kept]
    source = open_source(X, weights)
    return Ordering(*core.order(source, options, weights, copies, runtime)), repeated, source.name


def _crowded_copies(X: Any, metric: Metric, runtime: _core.Runtime) -> Indices | None:
    """Return each row's lowest equal row, if there are enough duplicates to make the neighbourhoods large."""
    if is_sparse(X) or metric in ("precomputed", "seuclidean", "mahalanobis"):  # Those two depend on every row.
        return None
    first = core.crowded_copies(X, runtime)
    return first if len(first) else None


@dataclass(frozen=True)
class Weighted:
    """Maps results for repeated rows back: a row is its first copy, and one of zero weight is unreached noise."""

    repeated: Indices
    n_rows: int

    def per_row(self, values: Any, missing: float) -> Any:
        result = np.full(self.n_rows, missing, values.dtype)
        result[self.repeated[self._is_first]] = values[self._is_first]
        return result

    def ordering(self, copies: Ordering) -> Ordering:
        ordered = self.repeated[copies.ordering[self._is_first[copies.ordering]]]
        return Ordering(
            np.concatenate([ordered, np.flatnonzero(np.bincount(self.repeated, minlength=self.n_rows) == 0)]),
            self.per_row(copies.core_distances, np.inf),
            self.per_row(copies.reachability, np.inf),
            self.per_row(np.where(copies.predecessor < 0, copies.predecessor, self.repeated[copies.predecessor]), -1),
        )

    def ranges(self, copies: Ordering, ranges: Labels) -> Labels:
        """Return the positions of the rows whose first copies lie in each range, for the ranges that have any."""
        before = np.cumulative_sum(self._is_first[copies.ordering], include_initial=True)
        first, last = before[ranges[:, 0]], before[ranges[:, 1] + 1] - 1
        result: Labels = np.column_stack([first, last])[first <= last]
        return result

    @property
    def _is_first(self) -> Any:
        return np.diff(self.repeated, prepend=-1) > 0
