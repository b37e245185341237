"""A stand-in for learned embeddings, at sizes for which there is no public set at hand."""

import numpy as np

from bench.datasets import Array


def manifold(n: int, dim: int) -> Array:
    """200 overlapping topics in 12 hidden dimensions, bent into `dim` float32 columns by random waves."""
    rng = np.random.default_rng(dim)
    centres, spreads = rng.normal(size=(200, 12)), rng.uniform(0.15, 0.5, (200, 1))
    frequencies, phases = rng.normal(0, 0.4, (12, dim)), rng.uniform(0, 2 * np.pi, dim)
    topic = rng.choice(200, n, p=rng.dirichlet(np.full(200, 2.0)))
    hidden = centres[topic] + spreads[topic] * rng.normal(size=(n, 12))
    return np.cos(hidden @ frequencies + phases, dtype=np.float32)
