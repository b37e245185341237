"""Dask on loopback: a batch on one and two workers, and a tiled DBSCAN beside one process."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench.datasets import CACHE, Dataset, smlm
from bench.files import SCRATCH, thunderstorm
from bench.harness import Row, ours

_PARTS, _PART_ROWS = 40, 500_000
_MEMORY_LIMIT = "500MB"

# The cluster outlives the job, as one on other machines does. The command runs in this process, where Dask is loaded.
_CLUSTER = """
import atexit, contextlib, io
from distributed import Client
from denscan.cli import main
from denscan.distributed.connection import local_cluster
stack = contextlib.ExitStack()
atexit.register(stack.close)
cluster = stack.enter_context(local_cluster({workers}, {memory!r}))
client = stack.enter_context(Client(cluster))
client.run(exec, "import denscan.cli.tiled, denscan.distributed.connection, pandas, scipy.sparse.csgraph")
workers = set(client.nthreads())
"""
_RUN = """
with contextlib.redirect_stdout(io.StringIO()):
    main([*{words!r}, '-o', (folder := next(folders)), *{more}], standalone_mode=False)
shutil.rmtree(folder)
"""
_PEAK = "int(open('/proc/self/status').read().partition('VmHWM:')[2].split()[0]) * 1024 // 10**6"
_WORKER_PEAK = f"""
assert set(client.nthreads()) == workers, "a worker was restarted"
note = f"peak {{max(client.run(eval, {_PEAK!r}).values())}} MB a worker"
"""


def partitioned() -> Path:
    """Return a data set in which, as in time order, each part has points from all over the field."""
    folder = CACHE / f"smlm-{_PARTS}x{_PART_ROWS}.parquet"
    if not folder.exists():
        import pandas as pd

        partial = folder.with_suffix(".partial")
        partial.mkdir(parents=True, exist_ok=True)
        for k, part in enumerate(np.split(smlm(_PARTS * _PART_ROWS), _PARTS)):
            pd.DataFrame(part, columns=["x", "y"]).to_parquet(partial / f"part.{k}.parquet")
        partial.rename(folder)
    return folder


def rows() -> Iterator[Row]:
    def on_cluster(words: list[str], workers: int, memory: str | None = None, then: str = "") -> tuple[str, str]:
        statement = _RUN.format(words=words, more="['--scheduler', cluster.scheduler_address]")
        return statement + then, SCRATCH + _CLUSTER.format(workers=workers, memory=memory)

    def in_process(words: list[str], then: str = "") -> tuple[str, str]:
        return _RUN.format(
            words=words, more=[]
        ) + then, f"{SCRATCH}\nimport contextlib, io; from denscan.cli import main"

    unused = Dataset(smlm, 1_000_000)
    batch = ["smlm", "hdbscan", str(thunderstorm(24, 250_000)), "--min-points", "9", "--min-cluster-size", "20"]
    yield Row(
        "batch of 24 files of 250,000, two workers",
        unused,
        ours(*on_cluster(batch, 2)),
        [ours(*on_cluster(batch, 1), name="one worker", target=1.7), ours(*in_process(batch), name="no Dask")],
    )
    tiled = ["dbscan", str(partitioned()), "--eps", "0.02", "--min-samples", "10"]
    yield Row(
        f"tiled DBSCAN of 2e7, two workers capped at {_MEMORY_LIMIT}",
        unused,
        ours(*on_cluster(tiled, 2, _MEMORY_LIMIT, _WORKER_PEAK)),
        [ours(*in_process(tiled, f'\nnote = f"peak {{{_PEAK}}} MB"'), name="one process")],
    )
