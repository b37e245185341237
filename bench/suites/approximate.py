"""The approximate methods. `python -m bench.agreement` measures how close they come to the exact ones."""

from collections.abc import Iterator

from bench.datasets import Dataset, blobs, fashion
from bench.embeddings import manifold
from bench.harness import Entrant, Row, ours
from bench.text import text

RECALL = "; note = f'recall {model.recall_:.3f}'"


def hierarchy(name: str, options: str = "", *, label: str = "denscan", target: float | None = None) -> Entrant:
    statement = f"model = denscan.{name}(20, 10, random_state=0, {options}).fit(X)"
    return ours(statement + (RECALL if name == "SHDBSCAN" else ""), name=label, target=target)


def exact(metric: str) -> Entrant:
    return hierarchy("HDBSCAN", f"metric={metric!r}", label="exact")


def rows() -> Iterator[Row]:
    images = Dataset(fashion, 70_000)
    evoc = Entrant("EVoC", "import evoc; evoc.EVoC().fit_predict(X[:3000])", "evoc.EVoC().fit_predict(X)", 2)
    yield Row("SHDBSCAN, fashion 7e4", images, hierarchy("SHDBSCAN"), [evoc, exact("cosine")])
    yield Row("SHDBSCAN, text 2e4", Dataset(text, 20_000), hierarchy("SHDBSCAN"), [exact("cosine")])

    density = "DBSCAN(0.05, min_samples=50, metric='cosine'"
    peers = [
        Entrant("scikit-learn", "from sklearn.cluster import DBSCAN", f"{density}).fit(X)", 40),
        ours(f"denscan.{density}).fit(X)", name="exact"),
    ]
    published = "n_projections=1024, top_vectors=5, top_points=50"
    for title, options, others in ("published", published, peers), ("defaults", "", peers[1:]):
        entrant = ours(f"model = denscan.S{density}, random_state=0, {options}).fit(X){RECALL}")
        yield Row(f"SDBSCAN {title}, fashion 7e4", images, entrant, others)

    for metric in "euclidean", "manhattan", "chi2", "jensenshannon":
        twin = [exact(metric)] if metric in ("euclidean", "manhattan") else []
        yield Row(f"{metric}, fashion 2e4", Dataset(fashion, 20_000), hierarchy("SHDBSCAN", f"metric={metric!r}"), twin)

    for make in blobs, manifold:
        for power in 5, 6:
            yield Row(f"scaling, {make.__name__} 1e{power}×128", Dataset(make, 10**power, 128), hierarchy("SHDBSCAN"))

    slower = hierarchy("HDBSCAN", "algorithm='hnsw'", label="hnsw", target=3)
    fast = hierarchy("HDBSCAN", "algorithm='fast_hnsw'")
    yield Row("fast_hnsw, blobs 2e5×64", Dataset(blobs, 200_000, 64), fast, [slower, exact("euclidean")])

    small_world = hierarchy("HDBSCAN", "metric='cosine', algorithm='fast_hnsw'", label="fast_hnsw")
    for make, n, dim in (
        (fashion, 10_000, 784),
        (blobs, 100_000, 8),
        (blobs, 100_000, 128),
        (manifold, 30_000, 128),
        (manifold, 100_000, 128),
        (manifold, 300_000, 128),
    ):
        others = [exact("cosine"), small_world] if make is manifold else [exact("cosine")]
        yield Row(f"crossover, {make.__name__} {n:,}×{dim}", Dataset(make, n, dim), hierarchy("SHDBSCAN"), others)
