"""HDBSCAN*: a source's spanning tree, and the clusters in it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from denscan import _core
from denscan._core import hdbscan as core
from denscan._core.hdbscan import MergeTree
from denscan.engine.inputs import as_weights, is_sparse
from denscan.engine.types import Edges, Floats, Indices, Labels, Records

INFINITE_ROW = -2
MISSING_ROW = -3


@dataclass(frozen=True)
class Selection:
    """The parameters that choose clusters from a spanning tree, named as in `denscan.HDBSCAN`."""

    min_cluster_size: int = 5
    cluster_selection_method: str = "eom"
    allow_single_cluster: bool = False
    cluster_selection_epsilon: float = 0.0
    max_cluster_size: int | None = None
    halo_trim_frac: float = 0.0
    whole_root: bool = False
    """A selected root holds every point, not only its densest."""

    def for_core(self) -> core.Selection:
        return core.Selection(
            min_cluster_size=self.min_cluster_size,
            leaf=self.cluster_selection_method == "leaf",
            allow_single_cluster=self.allow_single_cluster,
            epsilon=self.cluster_selection_epsilon,
            max_cluster_size=self.max_cluster_size or math.inf,
            halo_trim_frac=self.halo_trim_frac,
            whole_root=self.whole_root,
        )


@dataclass(frozen=True)
class SpanningTree:
    """The mutual-reachability spanning tree. Its points are numbered in the source's order: point i is `rows[i]`."""

    rows: Indices
    core: Floats
    edges: Edges
    weights: Floats | None
    absent_rows: Labels
    """The input rows that took no part, being non-finite or of zero weight."""
    absent_labels: Labels
    backend: str

    @property
    def n_rows(self) -> int:
        return len(self.rows) + len(self.absent_rows)

    def core_distances(self) -> Floats:
        """Return the core distance of each input row, NaN for those that took no part."""
        distances = np.full(self.n_rows, np.nan)
        distances[self.rows] = self.core
        return distances

    def row_edges(self) -> Edges:
        """Return the edges between input rows, the lower row first."""
        edges = self.edges.copy()
        a, b = self.rows[edges["a"]], self.rows[edges["b"]]
        edges["a"], edges["b"] = np.minimum(a, b), np.maximum(a, b)
        return edges

    def edge_table(self) -> Floats:
        """Return a row (i, j, weight) per edge, lightest first."""
        edges = self.row_edges()
        table: Floats = np.column_stack([edges["a"], edges["b"], edges["weight"]])
        lightest_first: Labels = np.argsort(edges["weight"], kind="stable")
        return table.take(lightest_first, axis=0)

    def merge_tree(self, runtime: _core.Runtime) -> MergeTree:
        """Return the half of `extract_clusters` that is the same for every selection."""
        return MergeTree(self.edges, self.core, runtime)

    def linkage_matrix(self, runtime: _core.Runtime) -> Floats:
        """Return SciPy's linkage matrix. Rows that took no part join last, at infinity."""
        absent = np.empty(len(self.absent_rows), self.edges.dtype)
        absent["a"], absent["b"], absent["weight"] = self.rows[0], self.absent_rows, np.inf
        return core.linkage_matrix(np.concatenate([self.row_edges(), absent]), runtime).reshape(-1, 4)


@dataclass(frozen=True)
class Clusters:
    """The condensed tree, and the flat clusters selected from it."""

    nodes: Records
    """A record per cluster of the tree, parents first: parent, size, birth, death, finite_death, stability (in λ)."""
    home: Indices
    """Per input row, the node that it falls out of; -1 if it took no part."""
    lambdas: Floats
    """Per input row, the λ at which it does."""
    labels: Labels
    probabilities: Floats
    selected: Indices
    """Per label, its node."""

    def condensed_table(self) -> Records:
        """Return a record (parent, child, lambda_val, child_size) per point and cluster. Node i is numbered n + i."""
        n, present = len(self.home), np.flatnonzero(self.home >= 0)
        fields = [("parent", np.intp), ("child", np.intp), ("lambda_val", np.float64), ("child_size", np.float64)]
        table = np.empty(len(present) + len(self.nodes) - 1, fields)
        table["parent"] = n + np.concatenate([self.home[present], self.nodes["parent"][1:]])
        table["child"] = np.concatenate([present, n + np.arange(1, len(self.nodes))])
        table["lambda_val"] = np.concatenate([self.lambdas[present], self.nodes["birth"][1:]])
        table["child_size"] = np.concatenate([np.ones(len(present)), self.nodes["size"][1:]])
        return table[np.lexsort((table["lambda_val"], table["parent"]))]


def nonfinite_labels(X: Any) -> Labels | None:
    """Return scikit-learn's label for each row with NaN or infinity and 0 for the others; None if all are finite."""
    values = X.data if is_sparse(X) else X
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isfinite(values.sum()) or np.isfinite(values).all():
            return None
        # The sum of just these values cannot overflow, and is NaN for a row that holds both infinities.
        odd = np.where(np.isfinite(values), 0, values)
        sums = np.ravel((type(X)((odd, X.indices, X.indptr), X.shape) if is_sparse(X) else odd).sum(axis=1))
    return np.select([np.isnan(sums), np.isinf(sums)], [MISSING_ROW, INFINITE_ROW], 0)


def spanning_tree(
    X: Any,
    open_source: Callable[[Any, Floats | None], _core.Source],
    runtime: _core.Runtime,
    *,
    min_samples: int,
    alpha: float = 1.0,
    sample_weight: ArrayLike | None = None,
    precomputed: bool = False,
) -> SpanningTree:
    """Return the tree of the finite rows of positive weight. `open_source` takes those rows and their weights.

    `X` is an array of floats or a CSR matrix.
    """
    weights = as_weights(sample_weight, X.shape[0])
    marks = None if precomputed else nonfinite_labels(X)
    if weights is not None and not weights.all():
        marks = np.where(weights == 0, -1, 0) if marks is None else np.where((marks == 0) & (weights == 0), -1, marks)
    absent = absent_labels = np.empty(0, np.intp)
    if marks is not None:
        kept, absent = np.flatnonzero(marks == 0), np.flatnonzero(marks)
        absent_labels = marks[absent]
        X = X[kept][:, kept] if precomputed else X[kept]
        weights = None if weights is None else weights[kept]

    total = X.shape[0] if weights is None else weights.sum()
    if total <= 1 and X.shape[0] <= 1:
        raise ValueError(f"n_samples={X.shape[0]} finite rows, while HDBSCAN requires more than one sample")
    if min_samples > total:
        counted = "the number of finite samples in X" if weights is None else "the total sample_weight"
        raise ValueError(f"min_samples ({min_samples}) must be at most {counted} ({total:.15g})")
    source, is_graph = open_source(X, weights), precomputed and is_sparse(X)
    too_few = (
        f"There exists points with fewer than {max(min_samples - 1, 1)} neighbors in the sparse distance matrix: store "
        "more, lower min_samples, or give a 'max_distance' in metric_params"
    )
    if is_graph and X.shape[0] > 1 and not np.diff(X.indptr).all():
        raise ValueError(too_few)
    rows, distances, edges, weights = core.spanning_tree(source, min_samples, alpha, weights, runtime)
    if is_graph and np.isinf(distances).any():
        raise ValueError(too_few)
    if marks is not None:
        rows = kept[rows].astype(np.int32)
    return SpanningTree(rows, distances, edges, weights, absent, absent_labels, source.name)


def extract_clusters(
    tree: SpanningTree, selection: Selection, runtime: _core.Runtime, merges: MergeTree | None = None
) -> Clusters:
    """Condense the tree and select its clusters. This needs no further search."""
    merges = merges or tree.merge_tree(runtime)
    arrays = core.extract(merges, tree.rows, tree.core, tree.weights, tree.n_rows, selection.for_core(), runtime)
    clusters = Clusters(*arrays)
    if len(tree.absent_rows):
        clusters.labels[tree.absent_rows] = tree.absent_labels
        clusters.probabilities[tree.absent_rows[tree.absent_labels == MISSING_ROW]] = np.nan
    return clusters
