"""Clustering past one machine, on Dask. It needs the `dask` extra."""

from denscan._extras import require

require("distributed", extra="dask")

from denscan.distributed.tiled import dbscan  # noqa: E402

__all__ = ["dbscan"]
