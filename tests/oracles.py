"""Answers written from the definitions, with no regard for speed."""

import math
from dataclasses import dataclass, field

import numpy as np
from hypothesis import strategies as st
from scipy.cluster.hierarchy import linkage
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import squareform


def mutual_reachability(distances, min_samples, alpha=1.0):
    core = np.sort(distances, axis=1)[:, min_samples - 1]
    return core, np.maximum(distances / alpha, np.maximum.outer(core, core))


def tree_weights(reach):
    return linkage(squareform(reach, checks=False), "single")[:, 2]


def by_first_row(labels):
    numbers = {}
    return np.array([numbers.setdefault(label, len(numbers)) if label >= 0 else label for label in labels])


@dataclass
class Node:
    points: np.ndarray
    birth: float
    death: float = 0.0
    shed: dict = field(default_factory=dict)
    children: list = field(default_factory=list)

    @property
    def stability(self):
        lives = [level - self.birth for level in self.shed.values()]
        return math.fsum(lives + [self.death - self.birth for child in self.children for _ in child.points])


def condense(reach, min_cluster_size, points=None, birth=0.0):
    """Removes all edges of one weight at a time, from the heaviest down."""
    node = Node(np.arange(len(reach)) if points is None else points, birth)
    alive = node.points
    while True:
        inside = reach[np.ix_(alive, alive)]
        height = tree_weights(inside).max()
        node.death = 1 / height if height else math.inf
        count, part = connected_components(inside < height)
        parts = [alive[part == p] for p in range(count)]
        large = [p for p in parts if len(p) >= min_cluster_size]
        node.shed |= {point: node.death for p in parts if len(p) < min_cluster_size for point in p}
        if len(large) != 1:
            node.children = [condense(reach, min_cluster_size, p, node.death) for p in large]
            return node
        alive = large[0]


def excess_of_mass(node, allowed=True):
    below = [excess_of_mass(child) for child in node.children]
    total = math.fsum(stability for stability, _ in below)
    if allowed and node.stability >= total:
        return node.stability, [node]
    return total, [chosen for _, nodes in below for chosen in nodes]


def leaves(node):
    return [leaf for child in node.children for leaf in (leaves(child) if child.children else [child])]


def hdbscan(distances, min_samples, min_cluster_size, method="eom", halo=0.0, alpha=1.0):
    """Returns labels, probabilities and the selected nodes in label order."""
    root = condense(mutual_reachability(distances, min_samples, alpha)[1], min_cluster_size)
    chosen = leaves(root) if method == "leaf" else excess_of_mass(root, allowed=False)[1]
    labels, strengths = np.full(len(distances), -1), np.zeros(len(distances))
    for label, node in enumerate(chosen):
        end = max(level for level in [node.birth, node.death, *node.shed.values()] if level < math.inf)
        for point in node.points:
            level = node.shed.get(point, math.inf)
            if level - node.birth >= halo * (end - node.birth):
                labels[point], strengths[point] = label, 1 if level >= end else level / end
    return by_first_row(labels), strengths, [chosen[label] for label in dict.fromkeys(labels[labels >= 0])]


def clumps(n, dim, seed=0):
    """Continuous data: Gaussians of unequal spread on a uniform background."""
    rng = np.random.default_rng(seed)
    centres, spread = rng.uniform(0, 10, (8, dim)), rng.uniform(0.1, 0.6, (8, 1))
    which = rng.integers(8, size=n)
    points = centres[which] + rng.normal(size=(n, dim)) * spread[which]
    points[::7] = rng.uniform(0, 10, points[::7].shape)
    return points


@st.composite
def small_data(draw):
    """Continuous points, or lattices so coarse that they are full of ties and duplicates."""
    points = clumps(draw(st.integers(2, 120)), draw(st.integers(1, 5)), draw(st.integers(0, 2**16)))
    step = draw(st.sampled_from([0, 0.25, 1, 3]))
    return np.round(points / step) if step else points
