"""Reaching a cluster, and handing it independent tasks."""

import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import dask
from distributed import Client, LocalCluster, as_completed

_CONNECT_SECONDS = 5


@contextmanager
def local_cluster(workers: int, memory_limit: str | None = None) -> Iterator[Any]:
    """Give a cluster on loopback, whose workers are processes of one thread.

    By default they have no memory limit, since an equal share would fail a large file that one process can do.
    """
    # To stay under a limit, Dask has freed memory returned to the system at once. That slows every task.
    trimming = {} if memory_limit else {"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None}
    with (
        dask.config.set(trimming),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            memory_limit=memory_limit or 0,
            host="127.0.0.1",
            dashboard_address=None,
            # Without a dashboard the scheduler still serves HTTP, by default on port 8787.
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.ERROR,
        ) as cluster,
    ):
        yield cluster


@contextmanager
def connect(address: str, local_workers: int) -> Iterator[Any]:
    """Give a client of the scheduler at `address`. "local" starts one."""
    with ExitStack() as stack:
        if address == "local":
            address = stack.enter_context(local_cluster(local_workers)).scheduler_address
        try:
            client = stack.enter_context(Client(address, timeout=_CONNECT_SECONDS, set_as_default=False))
        except OSError as error:
            raise ConnectionError(f"no Dask scheduler answered at {address} within {_CONNECT_SECONDS} s") from error
        except (ValueError, TypeError) as error:
            raise ValueError(f"{address!r} is no scheduler address such as tcp://HOST:8786: {error}") from error
        if not client.nthreads():
            print(f"waiting for a worker to join {address}", file=sys.stderr)
        yield client


def each_on_workers[Item, Outcome](
    client: Any,
    work: Callable[[Item], Outcome],
    items: Sequence[Item],
    failure: Callable[[Item, BaseException], Outcome],
) -> Iterator[Outcome]:
    """Give `work(item)` as each finishes. An item whose task is lost for good gives `failure(item, error)`."""
    futures = dict(zip(client.map(_call, items, work=work, key="denscan", pure=False), items, strict=True))
    try:
        for ready in as_completed(futures, loop=client.loop).batches():
            try:
                yield from client.gather(ready)
            except Exception:  # noqa: BLE001 - each is asked for its own.
                yield from (_outcome(future, futures[future], failure) for future in ready)
    finally:
        if client.status == "running":
            client.cancel([future for future in futures if not future.done()])


def _call[Item, Outcome](item: Item, work: Callable[[Item], Outcome]) -> Outcome:
    return work(item)


def _outcome[Item, Outcome](future: Any, item: Item, failure: Callable[[Item, BaseException], Outcome]) -> Outcome:
    try:
        return future.result()  # type: ignore[no-any-return]
    except Exception as error:  # noqa: BLE001
        return failure(item, error)
