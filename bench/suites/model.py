from collections.abc import Iterator

from bench.datasets import Dataset, blobs, fashion, smlm
from bench.harness import Entrant, Row, ours

# The even rows train, and the odd rows are new.
SPLIT = "train, new = X[::2].copy(), X[1::2].copy()"
OURS = f"{SPLIT}; model = denscan.HDBSCAN(20, 10).fit(train)"
THEIRS = f"import hdbscan; {SPLIT}; model = hdbscan.HDBSCAN(20, 9, prediction_data=True).fit(train)"


def row(title: str, data: Dataset, statement: str, theirs: str) -> Row:
    """Each repeat starts from a model without its index, which the hdbscan package builds during the fit."""
    fresh = ours(statement.replace("model", "copy.copy(model)"), f"import copy; {OURS}")
    return Row(title, data, fresh, [Entrant("hdbscan", THEIRS, theirs, 10)])


def rows() -> Iterator[Row]:
    predict = "model.predict(new, return_strength=True)", "hdbscan.approximate_predict(model, new)"
    yield row("predict 1e5, smlm 1e5×2", Dataset(smlm, 200_000, 2), *predict)
    yield row("predict 1e5, blobs 1e5×5", Dataset(blobs, 200_000, 5), *predict)
    yield row("predict 5e3, fashion 5e3×50", Dataset(fashion, 10_000, 50), *predict)
    yield row("predict 2e3, fashion 2e3×784", Dataset(fashion, 4000), *predict)
    own = "model.membership_vectors()", "hdbscan.all_points_membership_vectors(model)"
    new = "model.membership_vectors(new)", "hdbscan.membership_vector(model, new)"
    for title, data in ("smlm 1e4×2", Dataset(smlm, 20_000, 2)), ("blobs 1e4×16", Dataset(blobs, 20_000, 16)):
        yield row(f"membership_vectors(), {title}", data, *own)
        yield row(f"membership_vectors(1e4), {title}", data, *new)
    fit = ours("denscan.HDBSCAN(20, 10).fit(X)", name="denscan's fit", target=4)
    for title, data in ("smlm 1e6×2", Dataset(smlm, 10**6, 2)), ("blobs 1e5×5", Dataset(blobs, 100_000, 5)):
        for change in "min_cluster_size=50", "cluster_selection_method='leaf'":
            recut = ours(f"model.recut({change})", "model = denscan.HDBSCAN(20, 10).fit(X)")
            yield Row(f"recut({change}), {title}", data, recut, [fit])
