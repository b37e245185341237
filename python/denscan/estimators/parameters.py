"""Rules for parameter values."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.metrics.pairwise import _VALID_METRICS
from sklearn.neighbors import BallTree
from sklearn.utils._param_validation import InvalidParameterError


@dataclass(frozen=True)
class Rule:
    """The values that `accepts` is true for. `a | b` allows either."""

    description: str
    accepts: Callable[[Any], bool]

    def __or__(self, other: Rule) -> Rule:
        return Rule(f"{self.description} or {other.description}", lambda x: self.accepts(x) or other.accepts(x))


def integer(low: float = -math.inf) -> Rule:
    description = "an int" if low == -math.inf else f"an int in the range [{low}, inf)"
    return Rule(description, lambda x: isinstance(x, int | Integral) and low <= int(x) < 2**63)


def real(low: float, high: float = math.inf, ends: str = "[)") -> Rule:
    """Numbers from `low` to `high`; a square bracket in `ends` includes that end."""

    def accepts(x: Any) -> bool:
        if not isinstance(x, float | Real):
            return False
        return low < float(x) < high or (x == low and ends[0] == "[") or (x == high and ends[1] == "]")

    return Rule(f"a float in the range {ends[0]}{low}, {high}{ends[1]}", accepts)


def one_of(*names: str) -> Rule:
    return Rule(f"a str among {{{', '.join(map(repr, names))}}}", lambda x: isinstance(x, str) and x in names)


NONE = Rule("None", lambda x: x is None)
BOOLEAN = Rule("a bool", lambda x: isinstance(x, bool | np.bool_))
CALLABLE = Rule("a callable", callable)
METRIC = one_of(*sorted({*_VALID_METRICS, *BallTree.valid_metrics, "precomputed"})) | CALLABLE
METRIC_PARAMS = Rule("a dict", lambda x: isinstance(x, dict)) | NONE
ALGORITHM = one_of("auto", "brute", "kd_tree", "ball_tree")
N_JOBS = Rule("a non-zero int", lambda x: isinstance(x, int | Integral) and x != 0) | NONE
VERBOSE = BOOLEAN | integer(0)
RANDOM_STATE = NONE | integer(0) | Rule("a RandomState", lambda x: isinstance(x, np.random.RandomState))


def check_parameters(owner: str, values: Mapping[str, Any], rules: Mapping[str, Rule]) -> None:
    """Raise scikit-learn's kind of ValueError, in its words, for the first value that breaks its rule."""
    for name, rule in rules.items():
        if name in values and not rule.accepts(values[name]):
            raise InvalidParameterError(
                f"The {name!r} parameter of {owner} must be {rule.description}. Got {values[name]!r} instead."
            )
