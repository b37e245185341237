"""What the estimators share."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from denscan.engine.inputs import as_points, is_sparse
from denscan.estimators.parameters import Rule, check_parameters


class NoCoordinatesError(ValueError, AttributeError):
    """Also an AttributeError, so that `hasattr(model, "exemplars_")` and tools that list attributes work."""

    def __init__(self, message: str = "this needs coordinates, but the model was fitted on precomputed distances"):
        super().__init__(message)


class Clusterer(ClusterMixin, BaseEstimator):
    _rules: ClassVar[Mapping[str, Rule]]
    metric: Any

    def _validate_params(self) -> None:
        check_parameters(type(self).__name__, vars(self), self._rules)

    def _begin_fit(self, X: Any, *, finite: bool = True) -> Any:
        """Check the parameters, forget any earlier fit, and return `X` as an array of floats or a CSR matrix."""
        self._validate_params()
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        # scikit-learn's checks cost more than a small fit. The core finds non-finite values by itself.
        if type(X) is np.ndarray and X.dtype.kind == "f" and X.ndim == 2 and X.size and self.metric != "precomputed":
            self.n_features_in_ = X.shape[1]
            return as_points(X)
        finite = finite and self.metric != "precomputed"  # An infinite distance is no neighbour.
        X = validate_data(self, X, accept_sparse="csr", dtype=[np.float64, np.float32], ensure_all_finite=finite)
        return X if is_sparse(X) else as_points(X)

    def _new_rows(self, X: Any, *, finite: bool = True) -> Any:
        """Check rows for a fitted model, and return them as `_begin_fit` does."""
        check_is_fitted(self)
        X = validate_data(
            self, X, reset=False, accept_sparse="csr", dtype=[np.float64, np.float32], ensure_all_finite=finite
        )
        return X if is_sparse(X) else as_points(X)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out `_indexes_`, where a model keeps the search structures that it builds on first use."""
        state: dict[str, Any] = super().__getstate__()
        return state | {"_indexes_": {}} if "_indexes_" in state else state

    def __sklearn_is_fitted__(self) -> bool:
        return "labels_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags
