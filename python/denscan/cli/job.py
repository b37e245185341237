"""What the batch runner asks of a method."""

import threading
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from denscan._extras import require
from denscan.cli.console import counted, one_line
from denscan.engine.types import Labels, Points
from denscan.tables.atomic import Writer
from denscan.tables.folders import PARQUET_SUFFIXES

TABLE_ENDING = ".clusters.csv"
PICTURE_ENDING = ".png"

_drawing = threading.Lock()


class Threads(NamedTuple):
    n_jobs: int | None
    verbose: bool = False
    client: Any = None
    """A Dask client, for a job that spreads one input over the workers."""


class Counts(NamedTuple):
    rows: int
    clusters: int
    noise: int
    nonfinite: int
    """Part of the noise."""


@dataclass
class Result:
    files: dict[Path, Writer]
    """The labelled file first."""
    format: str
    counts: Counts
    note: str
    """What the job chose by itself: the columns, a radius."""
    sidecars: list[Path] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Job(ABC):
    """A method with its settings. It is sent to Dask's workers as it is."""

    plot: bool

    @property
    @abstractmethod
    def command(self) -> str: ...

    @abstractmethod
    def parameters(self) -> dict[str, Any]:
        """Return all that the outputs depend on."""

    @abstractmethod
    def run(self, path: Path, base: Path, threads: Threads) -> Result:
        """Cluster the file. Its outputs are named `base` and an ending."""

    def is_one_input(self, folder: Path) -> bool:
        """Say whether the folder is a partitioned data set, and not a batch."""
        return folder.suffix.lower() in PARQUET_SUFFIXES

    def spreads(self, path: Path) -> bool:
        """Say whether this one input is shared out among Dask's workers."""
        return False


def ending(base: Path, text: str) -> Path:
    return base.with_name(base.name + text)


def draw(
    path: Path,
    points: Points,
    labels: Labels,
    *,
    name: str,
    counts: Counts,
    unit: str | None = None,
    axis_names: list[str] | None = None,
    y_down: bool = False,
) -> None:
    from denscan.plot import clusters

    # matplotlib's caches are shared between threads.
    with _drawing:
        figure = require("matplotlib.figure", extra="plot").Figure(figsize=(8, 8), dpi=150)
        ax = figure.add_axes((0.11, 0.08, 0.86, 0.86))
        clusters(points, labels, unit=unit, ax=ax).yaxis.set_inverted(y_down)
        for text, set_label in zip(axis_names or (), (ax.set_xlabel, ax.set_ylabel), strict=False):
            set_label(_drawable(text), parse_math=False)
        ax.set_title(f"{_drawable(name)}: {counted(counts.clusters, 'cluster')}", parse_math=False)
        figure.savefig(path, format="png", pil_kwargs={"compress_level": 3})


def _drawable(text: str) -> str:
    """Return the text with the characters that the font lacks spelled out, not drawn as boxes."""
    fonts = require("matplotlib.font_manager", extra="plot")
    font = fonts.get_font(fonts.findfont(fonts.FontProperties()))
    return "".join(c if font.get_char_index(ord(c)) else ascii(c)[1:-1] for c in one_line(text[:80]))
