"""Threads and progress for one call into the core."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from denscan import _core


def thread_count(n_jobs: int | None) -> int:
    """Return the threads that `n_jobs` stands for: None and -1 are all cores, -2 is all but one, and so on."""
    if n_jobs == 0:
        raise ValueError("n_jobs must be None or a non-zero integer, got 0")
    if n_jobs is not None and n_jobs > 0:
        return min(int(n_jobs), 1024)
    return max(1, (os.process_cpu_count() or 1) + 1 + int(n_jobs or -1))


@contextmanager
def running(n_jobs: int | None = None, verbose: bool = False) -> Iterator[_core.Runtime]:
    """Give the runtime that the core's functions take. With `verbose` it draws each stage's progress on stderr."""
    if not verbose:
        yield _core.Runtime(thread_count(n_jobs), None)
        return
    from tqdm import tqdm

    with tqdm(total=1.0, desc="starting", bar_format="{desc}: {percentage:3.0f}%|{bar}| {elapsed}") as bar:

        def show(stage: str, fraction: float) -> None:
            bar.n = fraction
            bar.set_description_str(stage)

        yield _core.Runtime(thread_count(n_jobs), show)
        show("done", 1.0)
