"""Many small inputs side by side. Much of such a job is Python, which threads would run one at a time."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import suppress


def each_in_processes[Item, Outcome](
    work: Callable[[Item], Outcome], items: Sequence[Item], processes: int
) -> Iterator[Outcome]:
    """Give `work(item)` in order. If a process is lost or cannot start, this ends early and leaves the rest undone."""
    # A forked process has nothing to import, but forking is safe only on Linux and without other threads.
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    context = multiprocessing.get_context("fork" if can_fork else "spawn")
    processes = min(processes, len(items))
    with suppress(BrokenExecutor, OSError), ProcessPoolExecutor(processes, context, _serve_parent) as pool:
        try:
            yield from pool.map(work, items, chunksize=1 + len(items) // (32 * processes))
        except BaseException:
            pool.terminate_workers()
            raise


def _serve_parent() -> None:
    """Leave Ctrl-C to the parent, and end with it however it ends."""

    def follow() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()
