"""What a fitted HDBSCAN* says about its own rows and about new ones. λ is 1 / distance."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from denscan import _core
from denscan._core import model as core
from denscan.engine.hdbscan import Clusters, Selection, SpanningTree, nonfinite_labels
from denscan.engine.metrics import Metric, MetricParams
from denscan.engine.targets import Targets, distinct_rows
from denscan.engine.types import Floats, Indices, Labels


@dataclass(frozen=True)
class Training:
    """The rows of a fit, dense or CSR, and their metric with all its parameters."""

    X: Any
    metric: Metric
    metric_params: MetricParams

    def take(self, rows: Any) -> Any:
        """Return these distinct rows, without a copy if they are all in order."""
        whole = len(rows) == self.X.shape[0] and (np.diff(rows) > 0).all()
        return self.X if whole else self.X[rows]

    def targets(self, rows: Any, runtime: _core.Runtime, *, prunable: bool = True) -> Targets:
        return Targets(self.take(rows), self.metric, self.metric_params, runtime, prunable=prunable)


def row_weights(tree: SpanningTree) -> Floats:
    """Return each input row's weight: 0 if it took no part."""
    weights = np.zeros(tree.n_rows)
    weights[tree.rows] = 1 if tree.weights is None else tree.weights
    return weights


def rows_by_label(labels: Labels) -> list[Labels]:
    """Return the rows of each label from 0 up, in order."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.searchsorted(labels[order], np.arange(labels.max(initial=-1) + 1)))[1:]


def finite_ends(clusters: Clusters) -> Floats:
    """Return the λ at which each node ends. For one that ends in duplicates, its largest finite λ stands in."""
    nodes = clusters.nodes
    ends: Floats = nodes["finite_death"].copy()
    levels: Floats = np.concatenate([clusters.lambdas[clusters.home >= 0], nodes["birth"][1:]])
    highest = float(ends.max())
    # With only one finite level there is no scale, and a stray would look as dense as the duplicates.
    if not ((levels < highest) & (levels > 0)).any():
        ends[np.isinf(nodes["death"])] = 2 * highest or 1
    return ends


def outlier_scores(clusters: Clusters) -> Floats:
    """Return GLOSH (Campello et al. 2015): 1 − λ of the row / the largest λ in its node or below."""
    densest, parents = finite_ends(clusters).tolist(), clusters.nodes["parent"].tolist()
    for node in range(len(parents) - 1, 0, -1):
        densest[parents[node]] = max(densest[parents[node]], densest[node])
    top = np.array(densest)[clusters.home]
    scored = (clusters.lambdas < top) & (clusters.home >= 0)
    scores: Floats = np.divide(top - clusters.lambdas, top, out=np.zeros(len(top)), where=scored)
    return scores


def persistence(tree: SpanningTree, clusters: Clusters) -> Floats:
    """Return each cluster's stability over its size and the largest finite λ of the whole tree."""
    nodes, home, top = clusters.nodes, clusters.home[tree.rows], finite_ends(clusters).max() or 1
    lives = (np.minimum(clusters.lambdas[tree.rows], top) - nodes["birth"][home]) / top
    shed = np.bincount(home, lives * row_weights(tree)[tree.rows], len(nodes))
    scaled = np.where(np.isinf(nodes["death"]), shed, nodes["stability"] / top)
    result: Floats = np.minimum(scaled / nodes["size"], 1)[clusters.selected]
    return result


def exemplar_labels(clusters: Clusters) -> Labels:
    """Return the label of each row that is among the last to leave a leaf of the tree, and -1 for the others."""
    nodes, home = clusters.nodes, clusters.home
    is_leaf = np.bincount(nodes["parent"][1:], minlength=len(nodes)) == 0
    return np.where(is_leaf[home] & (clusters.lambdas == nodes["death"][home]), np.maximum(clusters.labels, -1), -1)


def cut_labels(tree: SpanningTree, cut_distance: float, min_cluster_size: float) -> Labels:
    """Return the components of the edges strictly below `cut_distance`, numbered by lowest row: DBSCAN*."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    edges, n, weights = tree.row_edges(), tree.n_rows, row_weights(tree)
    edges = edges[edges["weight"] < cut_distance]
    _, parts = connected_components(coo_array((np.ones(len(edges)), (edges["a"], edges["b"])), (n, n)), directed=False)
    # Above its core distance, a heavy row has fallen apart into single copies.
    joined = np.where(tree.core_distances() < cut_distance, weights, np.minimum(weights, 1))
    kept = np.flatnonzero((np.bincount(parts, joined) >= min_cluster_size)[parts])
    _, first, inverse = np.unique(parts[kept], return_index=True, return_inverse=True)
    labels = np.full(n, -1, np.intp)
    labels[kept] = np.argsort(np.argsort(first))[inverse]
    labels[tree.absent_rows] = tree.absent_labels
    return labels


def centroids(training: Training, weights: Floats, labels: Labels) -> Floats:
    """Return each cluster's weighted mean."""
    from scipy.sparse import csr_array, issparse

    rows = np.flatnonzero(labels >= 0)
    shares = weights[rows] / np.bincount(labels[rows], weights[rows])[labels[rows]]
    means = csr_array((shares, (labels[rows], rows)), (labels.max(initial=-1) + 1, len(labels))) @ training.X
    return np.asarray(means.toarray() if issparse(means) else means)


def medoid_rows(training: Training, weights: Floats, labels: Labels, runtime: _core.Runtime) -> Labels:
    """Return each cluster's row with the least weighted sum of distances to its members."""
    medoids = []
    for rows in rows_by_label(labels):
        first, copies = distinct_rows(training.X[rows], runtime)
        targets, shares = training.targets(rows[first], runtime, prunable=False), np.bincount(copies, weights[rows])
        parts = targets.queries(training.X[rows[first]], runtime)
        sums = np.concatenate([core.distance_sums(queries, shares, runtime) for _, queries in parts])
        medoids.append(rows[first[sums.argmin()]])
    return np.array(medoids, np.intp)


class Predictor:
    """Places new rows in the hierarchy. It serves every selection from one spanning tree."""

    def __init__(
        self, training: Training, tree: SpanningTree, min_samples: int, alpha: float, runtime: _core.Runtime
    ) -> None:
        weights = row_weights(tree)
        present = np.flatnonzero(weights)
        first, copies = distinct_rows(training.take(present), runtime)
        self._rows = present[first]
        self._targets = training.targets(self._rows, runtime)
        self._density = tree.core_distances()[self._rows], np.bincount(copies, weights[present]), min_samples, alpha

    def place(self, X: Any, runtime: _core.Runtime) -> tuple[Labels, Floats]:
        """Return the training row through which each row joins, and the λ: infinite if it is that row.

        A row that joins nowhere has λ = 0, and -1 or the label of a non-finite row in place of a training row.
        """
        marks = nonfinite_labels(X)
        finite: slice | NDArray[np.bool_] = slice(None) if marks is None else marks == 0
        found, distances = self._targets.attach(X if marks is None else X[finite], *self._density, runtime)
        rows, levels = np.zeros(X.shape[0], np.intp) if marks is None else marks, np.zeros(X.shape[0])
        rows[finite] = np.where(found < 0, -1, self._rows[found])
        with np.errstate(divide="ignore", over="ignore"):
            levels[finite] = 1 / distances
        return rows, levels


def predict(clusters: Clusters, selection: Selection, rows: Labels, levels: Floats) -> tuple[Labels, Floats]:
    """Return the label and strength of rows placed by a `Predictor`."""
    labels, strengths = np.where(rows < 0, rows, -1), np.where(rows == -3, np.nan, 0)
    near = np.flatnonzero((rows >= 0) & (clusters.labels[np.maximum(rows, 0)] >= 0))
    row, level = rows[near], levels[near]
    node = clusters.selected[clusters.labels[row]]
    birth, end = clusters.nodes["birth"][node], clusters.nodes["finite_death"][node]
    # A row below its neighbour's level must pass what the selection asked of the training rows.
    passes = (level > birth) & (level - birth >= selection.halo_trim_frac * (end - birth))
    epsilon = selection.cluster_selection_epsilon
    passes &= (node > 0) | (level >= (1 / epsilon if epsilon else clusters.nodes["death"][0]))
    inside = passes | (level >= clusters.lambdas[row])
    strength = np.divide(level, end, out=np.ones(len(near)), where=level < end)
    labels[near[inside]] = clusters.labels[row[inside]]
    strengths[near[inside]] = np.where(np.isinf(level), clusters.probabilities[row], strength)[inside]
    return labels, strengths


def membership_vectors(
    training: Training, clusters: Clusters, X: Any, rows: Labels, levels: Floats, runtime: _core.Runtime
) -> Floats:
    """Return a column per label for the rows `X`, placed by a `Predictor`. One that joins nowhere gets zeros."""
    k, placed = len(clusters.selected), np.flatnonzero(rows >= 0)
    if len(placed) < len(rows) or k == 0:
        vectors = np.zeros((len(rows), k))
        if k and len(placed):
            vectors[placed] = membership_vectors(training, clusters, X[placed], rows[placed], levels[placed], runtime)
        return vectors
    ends, homes = finite_ends(clusters), clusters.home[rows]
    latest: Floats = np.minimum(clusters.lambdas[rows], ends[homes])
    levels = np.minimum(levels, latest)
    outline = np.ascontiguousarray(clusters.nodes["parent"]), ends, clusters.selected

    marked = exemplar_labels(clusters)
    exemplars = np.concatenate(rows_by_label(marked))
    exemplars = exemplars[distinct_rows(training.X[exemplars], runtime)[0]]
    vectors = np.empty((len(rows), k))
    # On a lattice whole clusters are exemplars, and a search of each is quicker than measuring them all.
    if len(exemplars) > 1000 * k:
        for label, own in enumerate(rows_by_label(marked[exemplars])):
            vectors[:, label] = training.targets(exemplars[own], runtime).nearest(X, runtime)[1]
        labels: Indices = np.arange(k, dtype=np.int32)
        parts: Any = [(slice(None), core.matrix_queries(vectors.copy()))]
    else:
        labels = marked[exemplars].astype(np.int32)
        parts = training.targets(exemplars, runtime, prunable=False).queries(X, runtime)
    for part, queries in parts:
        core.membership_vectors(queries, labels, *outline, homes[part], levels[part], vectors[part], runtime)
    return vectors
