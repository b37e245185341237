"""Trees of cuts through space, and the exchange that brings each row to the leaves that need it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from denscan.distributed.graph import Graph
from denscan.engine.types import Floats, Labels

# A task splits its rows this many levels deep. All at once, B blocks and T tiles would make B × T tasks.
_LEVELS_PER_STAGE = 4


@dataclass(frozen=True)
class Cut:
    """Rows with `row[column] < value` belong below, and the others above. None is a leaf."""

    column: int
    value: float
    below: Cut | None
    above: Cut | None


def balanced_cuts(sample: Floats, leaves: int, narrowest: float) -> Cut | None:
    """Cut the sample into parts of equal count, each across its widest side, unless that is under `narrowest`."""
    if leaves < 2 or len(sample) < 2:
        return None
    with np.errstate(over="ignore"):
        # The quartiles are blind to far outliers, and the range settles a tie.
        lowest, low, high, highest = np.quantile(sample, (0, 0.25, 0.75, 1), axis=0, method="lower")
        spans = highest - lowest
        column = int(np.lexsort((spans, high - low, spans > narrowest))[-1])
    if spans[column] <= narrowest:
        return None
    values = np.sort(sample[:, column])
    value = max(values[len(values) * (leaves // 2) // leaves], values[np.searchsorted(values, values[0], "right")])
    is_below = sample[:, column] < value
    share = min(max(round(leaves * is_below.mean()), 1), leaves - 1)
    below = balanced_cuts(sample[is_below], share, narrowest)
    return Cut(column, float(value), below, balanced_cuts(sample[~is_below], leaves - share, narrowest))


def cuts_at(column: int, values: Sequence[int]) -> Cut | None:
    if not values:
        return None
    middle = len(values) // 2
    return Cut(column, values[middle], cuts_at(column, values[:middle]), cuts_at(column, values[middle + 1 :]))


def boxes(cut: Cut | None, low: Floats, high: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Give the bounds of each leaf, in order."""
    if cut is None:
        yield low, high
        return
    on_axis = np.arange(len(low)) == cut.column
    yield from boxes(cut.below, low, np.where(on_axis, cut.value, high))
    yield from boxes(cut.above, np.where(on_axis, cut.value, low), high)


def exchange(graph: Graph, parts: list[Any], cut: Cut | None, halo: float = 0) -> list[Any]:
    """Take references to arrays of rows, and return for each leaf a reference to those within `halo` of it."""
    if cut is None:
        return [_joined(graph, parts)]
    top, branches = _top_levels(cut, _LEVELS_PER_STAGE)
    pieces = [graph.unpack(len(branches), _split, part, top, halo) for part in parts]
    leaves = []
    for branch, column in zip(branches, zip(*pieces, strict=True), strict=True):
        # Joining distant parts keeps the sizes even when the input is sorted.
        count = 1 if branch is None else math.ceil(len(parts) / len(branches))
        leaves += exchange(graph, [_joined(graph, list(column[k::count])) for k in range(count)], branch, halo)
    return leaves


def _top_levels(cut: Cut | None, levels: int) -> tuple[Cut | None, list[Cut | None]]:
    if cut is None or levels == 0:
        return None, [cut]
    (below, first), (above, second) = _top_levels(cut.below, levels - 1), _top_levels(cut.above, levels - 1)
    return Cut(cut.column, cut.value, below, above), first + second


def _joined(graph: Graph, parts: list[Any]) -> Any:
    return parts[0] if len(parts) == 1 else graph.call(np.concatenate, parts)


def _split(rows: Floats, tree: Cut | None, halo: float) -> list[Floats]:
    def descend(chosen: Labels, cut: Cut | None) -> list[Floats]:
        if cut is None:
            return [rows.take(chosen, axis=0)]
        values = rows[:, cut.column][chosen]
        is_below = values <= cut.value + halo if halo else values < cut.value
        below = descend(chosen.compress(is_below), cut.below)
        return below + descend(chosen.compress(values >= cut.value - halo), cut.above)

    return descend(np.arange(len(rows)), tree)
