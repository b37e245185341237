"""Approximate neighbours from CEOs random projections: a source for every method, or a sparse graph."""

import math
from numbers import Integral, Real
from typing import Any, Literal

from numpy.typing import ArrayLike

from denscan import _core
from denscan._core import approximate
from denscan.engine.inputs import as_points, is_sparse
from denscan.engine.runtime import running
from denscan.engine.seeds import RandomState, as_seed
from denscan.engine.types import Floats, Points

METRICS = ("cosine", "euclidean", "manhattan", "chi2", "jensenshannon")
HISTOGRAM_METRICS = tuple(approximate.Divergence.__members__)
PROJECTIONS = tuple(approximate.Projection.__members__)
MOST_PROJECTIONS = 65_536
MOST_SPARSE_CELLS = 1_000_000_000


def _check_count(name: str, value: object, most: int = _core.max_points) -> None:
    if not isinstance(value, Integral) or not 1 <= int(value) <= most:
        raise ValueError(f"{name} must be an integer from 1 to {most:,}, got {value!r}")


def _check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, got {value!r}")


def _dense_points(X: Any) -> Points:
    if not is_sparse(X):
        return as_points(X)
    if X.shape[0] * X.shape[1] > MOST_SPARSE_CELLS:
        raise ValueError(
            f"random projections make a sparse matrix dense, which is limited to {MOST_SPARSE_CELLS:,} cells; got "
            f"shape {X.shape}. Reduce its columns first, for example with TruncatedSVD"
        )
    return as_points(X.toarray())


def ceos_source(
    X: ArrayLike,
    weights: Floats | None,
    runtime: _core.Runtime,
    *,
    min_samples: float,
    eps: float | Literal["auto"] = math.inf,
    metric: str = "cosine",
    n_projections: int | Literal["auto"] = "auto",
    top_vectors: int | None = None,
    top_points: int | None = None,
    projection: str = "auto",
    random_state: RandomState = None,
) -> approximate.ApproximateSource:
    """Return a connected source that holds each point's neighbours up to a weight of `min_samples`.

    `weights` is what `as_weights` returns. With DBSCAN's `eps` the source serves only that, since longer edges are
    left out. The other parameters are those of `ceos_graph`.
    """
    _check_choice("metric", metric, METRICS)
    _check_choice("projection", projection, PROJECTIONS)
    if eps != "auto" and not (isinstance(eps, Real) and eps > 0):
        raise ValueError(f"eps must be a positive number or 'auto', got {eps!r}")
    directions = None if n_projections == "auto" else n_projections
    if n_projections != "auto":
        _check_count("n_projections, unless 'auto',", n_projections, MOST_PROJECTIONS)
    for name, value in ("top_vectors", top_vectors), ("top_points", top_points):
        if value is not None:
            _check_count(name, value)
    if weights is not None and weights.min() < 0:
        raise ValueError("Negative values in data passed to sample_weight: only the exact DBSCAN takes them")
    points = _dense_points(X)
    if metric in HISTOGRAM_METRICS:
        rows = approximate.Input(points, approximate.Divergence[metric])
    else:
        rows = approximate.Input(_core.Space(points, _core.MetricKind[metric], 2, runtime))
    if eps == "auto":  # Its choice reads each point's distance to another, even if min_samples is 1.
        eps, min_samples = math.inf, max(min_samples, min(2, len(points)))
    shape = directions, top_vectors, top_points, approximate.Projection[projection]
    return approximate.ceos_source(
        rows, float(min_samples), weights, float(eps), *shape, as_seed(random_state), runtime
    )


def ceos_graph(
    X: ArrayLike,
    n_neighbors: int,
    *,
    metric: str = "cosine",
    n_projections: int | Literal["auto"] = "auto",
    top_vectors: int | None = None,
    top_points: int | None = None,
    projection: str = "auto",
    random_state: RandomState = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Any:
    """Return a graph of approximate nearest neighbours, for any estimator's `metric="precomputed"`.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        Finite values, not negative under "chi2" and "jensenshannon".
    n_neighbors : int
        Each row gets at least this many neighbours besides itself, so the graph serves any `min_samples` up to
        `n_neighbors + 1`.
    metric : {"cosine", "euclidean", "manhattan", "chi2", "jensenshannon"}, default="cosine"
        The last two scale each row to sum to 1. "chi2" is ½ Σ (x − y)² / (x + y); "jensenshannon" is SciPy's.
    n_projections : int or "auto", default="auto"
        "auto" adds projections and refinement until a sample shows nearly all true neighbours found. A number selects
        the published method, with that many random directions and no refinement.
    top_vectors : int, optional
        A point follows its 2 × `top_vectors` most extreme signed directions. By default 5, or 2 under "auto".
    top_points : int, optional
        How many of a direction's most extreme points its followers meet: by default 50, or the neighbours wanted if
        more. Under "auto", the size of the first buckets.
    projection : {"auto", "gaussian", "hadamard"}, default="auto"
        Dense Gaussian directions or fast Hadamard transforms; "auto" takes the cheaper for the dimension.
    random_state : int or RandomState, optional
        One seed gives one result, on any number of threads.
    n_jobs : int, optional
        Threads, by default all.
    verbose : bool, default=False
        Show progress on stderr.

    Returns
    -------
    scipy.sparse.csr_array of shape (n_samples, n_samples)
        True distances, symmetric and connected. Each row stores the point itself, then its neighbours from the nearest.
        Stored zeros are distances.
    """
    from scipy.sparse import csr_array

    _check_count("n_neighbors", n_neighbors)
    points = _dense_points(X)
    with running(n_jobs, verbose) as runtime:
        source = ceos_source(
            points,
            None,
            runtime,
            min_samples=min(n_neighbors + 1, len(points)),
            metric=metric,
            n_projections=n_projections,
            top_vectors=top_vectors,
            top_points=top_points,
            projection=projection,
            random_state=random_state,
        )
        return csr_array(source.sorted_rows(runtime), shape=(len(source), len(source)))
