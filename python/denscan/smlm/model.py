"""The localizations of an experiment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from denscan.engine.types import Floats
from denscan.tables.table import Column

if TYPE_CHECKING:
    import pandas as pd

LENGTHS = ("x", "y", "z", "sigma_x", "sigma_y", "sigma_z")
EMITTER_COLUMNS = (
    *LENGTHS[:3],
    "photons",
    "bg",
    *LENGTHS[3:],
    "sigma_xy",
    "sigma_xz",
    "sigma_yz",
    "sigma_photons",
    "sigma_bg",
    "frame",
    "dataset",
    "track_id",
    "id",
)
DEFAULTS = {"frame": 1, "dataset": 1, "track_id": 0, "id": 0}


def positions_of(emitters: pd.DataFrame | Mapping[str, Column], use_3d: bool) -> Floats:
    if use_3d and "z" not in emitters:
        raise ValueError("use_3d=True needs a z column, and these localizations are 2-D")
    return np.column_stack([np.asarray(emitters[axis], np.float64) for axis in "xyz"[: 2 + use_3d]])


@dataclass(frozen=True, eq=False)
class Camera:
    """The pixel grid: N + 1 edges for N pixels along each axis, in µm, with 0 at the top-left corner."""

    pixel_edges_x: Floats
    pixel_edges_y: Floats

    @classmethod
    def regular(cls, width: int, height: int, pixel_size_nm: float) -> Self:
        """Return a camera of `width` × `height` square pixels."""
        return cls(np.arange(width + 1) * pixel_size_nm / 1000, np.arange(height + 1) * pixel_size_nm / 1000)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Camera)
            and np.array_equal(self.pixel_edges_x, other.pixel_edges_x)
            and np.array_equal(self.pixel_edges_y, other.pixel_edges_y)
        )


class SMLD:
    """Single-molecule localization data.

    Parameters
    ----------
    emitters : DataFrame
        One row per localization, with **lengths in µm**. It needs the columns ``x`` and ``y``. Absent ``frame`` and
        ``dataset`` columns are filled with 1, and ``track_id`` and ``id`` (the cluster, 0 for noise) with 0. The
        caller's DataFrame is left as it is.
    camera : Camera, optional
        Carried along; clustering never reads it.
    n_frames : int, optional
        By default the largest frame.
    n_datasets : int, optional
        By default the largest dataset number.
    metadata : dict, optional
        Anything else, under string keys.

    Examples
    --------
    >>> smld = SMLD(pd.DataFrame({"x": [0.10, 0.12], "y": [2.50, 2.51]}))
    >>> len(smld), smld.n_frames
    (2, 1)
    """

    def __init__(
        self,
        emitters: pd.DataFrame,
        camera: Camera | None = None,
        n_frames: int | None = None,
        n_datasets: int | None = None,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        import pandas as pd

        emitters = pd.DataFrame(emitters)
        for axis in "xy":
            if axis not in emitters:
                raise ValueError(f"the emitters have no column {axis!r}")
        positions = {axis: np.float64 for axis in "xyz" if axis in emitters and emitters[axis].dtype != np.float64}
        filled = {name: value for name, value in DEFAULTS.items() if name not in emitters}
        self.emitters: pd.DataFrame = (emitters.astype(positions) if positions else emitters).assign(**filled)
        self.camera = camera
        self.n_frames = int(self.integers("frame").max(initial=0)) if n_frames is None else n_frames
        self.n_datasets = int(self.integers("dataset").max(initial=1)) if n_datasets is None else n_datasets
        self.metadata = {} if metadata is None else dict(metadata)

    def columns(self, names: Sequence[str]) -> dict[str, Column]:
        """Return those of the standard columns that there are, as contiguous int64 or float64 arrays."""
        return {
            name: self.integers(name) if name in DEFAULTS else np.ascontiguousarray(self.emitters[name], np.float64)
            for name in names
            if name in DEFAULTS or name in self.emitters
        }

    def __len__(self) -> int:
        return len(self.emitters)

    def __repr__(self) -> str:
        axes = ", ".join(axis for axis in "xyz" if axis in self.emitters)
        return f"<SMLD of {len(self):,} rows in {axes}: n_frames={self.n_frames}, n_datasets={self.n_datasets}>"

    def positions(self, use_3d: bool = False) -> Floats:
        """Return x, y and, with `use_3d`, z in µm, a row per localization."""
        return positions_of(self.emitters, use_3d)

    def integers(self, name: str) -> Column:
        """Return the column ``frame``, ``dataset``, ``track_id`` or ``id`` as int64."""
        if name not in self.emitters:
            return np.full(len(self), DEFAULTS[name])
        values: Column = self.emitters[name].to_numpy()
        if values.dtype.kind not in "iu" and not (
            values.dtype.kind == "f" and (np.abs(values) < 2**53).all() and (values % 1 == 0).all()
        ):
            raise ValueError(f"the column {name!r} must hold whole numbers")
        return np.ascontiguousarray(values, np.int64)
