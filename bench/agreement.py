"""How close the approximate methods come to their exact twins: `python -m bench.agreement [REGEX]`."""

import re
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_mutual_info_score

import denscan
from bench.datasets import Array, Dataset, blobs, fashion
from bench.embeddings import manifold
from bench.text import text
from denscan.engine.ceos import HISTOGRAM_METRICS, METRICS

HEADER = "| Input | Recall | Tree weight | AMI, HDBSCAN | AMI, DBSCAN | AMI, OPTICS |\n|---|--:|--:|--:|--:|--:|"


def cases() -> Iterator[tuple[str, Dataset, dict[str, Any]]]:
    yield "fashion 7e4", Dataset(fashion, 70_000), {}
    yield "fashion 7e4, published", Dataset(fashion, 70_000), {"n_projections": 1024}
    yield "text 2e4", Dataset(text, 20_000), {}
    yield "text 2e4, top_points=256", Dataset(text, 20_000), {"top_points": 256}
    yield "blobs 1e5×128", Dataset(blobs, 100_000, 128), {}
    yield "manifold 1e5×128", Dataset(manifold, 100_000, 128), {}
    for metric in METRICS:
        yield f"fashion 2e4, {metric}", Dataset(fashion, 20_000), {"metric": metric}
    for algorithm in "hnsw", "fast_hnsw":
        yield f"text 2e4, {algorithm}", Dataset(text, 20_000), {"algorithm": algorithm}
        yield f"fashion 7e4, {algorithm}", Dataset(fashion, 70_000), {"algorithm": algorithm}
        yield f"blobs 2e5×64, {algorithm}", Dataset(blobs, 200_000, 64), {"algorithm": algorithm, "metric": "euclidean"}
    yield "blobs 2e5×64, knn_graph", Dataset(blobs, 200_000, 64), {"mst": "knn_graph", "metric": "euclidean"}


def compare(X: Array, options: dict[str, Any]) -> list[str]:
    options = {"metric": "cosine", "random_state": 0} | options
    metric, reference = options["metric"], X
    if metric in HISTOGRAM_METRICS:  # The exact methods lack these: compare all pairs, and keep very long lists.
        metric, reference = "precomputed", denscan.ceos_graph(X, 100, top_points=len(X), **options)
    projected = not options.keys() & {"algorithm", "mst"}
    exact = denscan.HDBSCAN(20, 10, metric=metric).fit(reference)
    model = (denscan.SHDBSCAN if projected else denscan.HDBSCAN)(20, 10, **options).fit(X)
    excess = model.minimum_spanning_tree_[:, 2].sum() / exact.minimum_spanning_tree_[:, 2].sum() - 1
    pairs = [(exact.labels_, model.labels_)]
    if projected:
        eps = float(np.median(exact.core_distances_))
        for twin, approximate, shared in (
            (denscan.DBSCAN, denscan.SDBSCAN, {"eps": eps, "min_samples": 10}),
            (denscan.OPTICS, denscan.SOPTICS, {"min_samples": 10}),
        ):
            truth = twin(metric=metric, **shared).fit_predict(reference)
            pairs.append((truth, approximate(**shared, **options).fit_predict(X)))
    scores = [f"{adjusted_mutual_info_score(*pair):.3f}" for pair in pairs]
    return [f"{model.recall_:.3f}" if projected else "", f"{excess:+.2%}", *scores, *[""] * (3 - len(scores))]


if __name__ == "__main__":
    print(HEADER)
    for title, data, options in cases():
        if re.search("".join(sys.argv[1:]), title):
            print("|", " | ".join([title, *compare(data.load(), options)]), "|", flush=True)
