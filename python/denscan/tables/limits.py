"""What a file may ask for, and what a damaged one gets."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from denscan._core import max_points

MAX_COLUMNS = 1_000_000
MAX_UNPACKED_BYTES = 64 << 30


class Refusal(ValueError):
    """A reader's own verdict on a file, which `parsing` lets through."""


def check_size(*, rows: int = 0, columns: int = 0, unpacked: int = 0) -> None:
    """Refuse a table by the size that it declares, before anything is unpacked or allocated."""
    if rows > max_points:
        raise Refusal(f"the table has {rows:,} rows, and the limit is {max_points:,}")
    if columns > MAX_COLUMNS:
        raise Refusal(f"the table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}")
    if unpacked > MAX_UNPACKED_BYTES:
        raise Refusal(f"the table takes {unpacked / 2**30:,.1f} GiB, and the limit is {MAX_UNPACKED_BYTES >> 30} GiB")
    if hasattr(os, "sysconf") and unpacked > (memory := os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")):
        raise Refusal(f"the table takes {unpacked / 2**30:,.1f} GiB, and this machine has {memory / 2**30:,.1f} GiB")


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """Turn whatever a library raises on a damaged file into a ValueError that says so."""
    try:
        yield
    except Refusal, ImportError, PermissionError:
        raise
    except Exception as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error) or type(error).__name__
        raise Refusal(f"not a readable {kind} file, perhaps damaged or cut short: {cause}") from error
