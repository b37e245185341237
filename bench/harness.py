"""Runs each entrant of a row in a process of its own and formats the result as a Markdown table row."""

import json
import math
import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.datasets import Dataset

HEADER = "| Input | denscan, s | B/point | Peer | Peer, s | Ratio | Target |\n|---|--:|--:|---|--:|--:|--:|"


@dataclass(frozen=True)
class Entrant:
    """Python code to time. Both parts see `np`, the row's array `X` and its file `path`."""

    name: str
    setup: str
    statement: str
    target: float | None = None
    """How many times faster denscan should be."""
    needs_denscan: bool = False
    """Otherwise it runs under the interpreter in DENSCAN_BENCH_PEERS, since some peers lack wheels for ours."""
    patience: float | None = None
    """Seconds after which it is stopped."""


@dataclass(frozen=True)
class Row:
    title: str
    data: Dataset
    ours: Entrant
    peers: Sequence[Entrant] = ()


@dataclass(frozen=True)
class Measurement:
    seconds: float
    bytes_per_point: float
    note: str
    """What the statement left in the variable `note`."""


def ours(statement: str, setup: str = "", *, name: str = "denscan", target: float | None = None) -> Entrant:
    return Entrant(name, f"import denscan; denscan.HDBSCAN\n{setup}", statement, target, needs_denscan=True)


def measure(entrant: Entrant, data: Dataset) -> Measurement:
    python = sys.executable if entrant.needs_denscan else os.environ.get("DENSCAN_BENCH_PEERS", sys.executable)
    worker = Path(__file__).with_name("worker.py")
    command = [python, "-P", str(worker), str(data.path()), entrant.setup, entrant.statement]
    try:
        output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, timeout=entrant.patience).stdout
    except subprocess.TimeoutExpired as stopped:
        return Measurement(stopped.timeout, math.nan, "stopped unfinished")
    return Measurement(**json.loads(output.splitlines()[-1]))


def report(row: Row, *, with_peers: bool) -> str:
    own = measure(row.ours, row.data)
    title = f"{row.title} ({own.note})" if own.note else row.title
    start = f"| {title} | {own.seconds:.3g} | {own.bytes_per_point:.0f} |"
    lines = []
    for peer in row.peers if with_peers else ():
        theirs = measure(peer, row.data)
        name = f"{peer.name} ({theirs.note})" if theirs.note else peer.name
        ratio = theirs.seconds / own.seconds
        target = "" if peer.target is None else f"{peer.target:.3g}×" + (" (short)" if ratio < peer.target else "")
        lines.append(f"{start} {name} | {theirs.seconds:.3g} | {ratio:,.{0 if ratio >= 100 else 2}f}× | {target} |")
        start = "| | | |"
    return "\n".join(lines) or f"{start} | | | |"
