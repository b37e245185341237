import enum
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from denscan._core import Runtime

class Spelling(enum.IntEnum):
    empty = 0
    missing = 1
    word = 2
    integer = 3
    identifier = 4
    real = 5
    point = 6
    comma = 7
    grouped = 8

def first_rows(text: bytes, start: int, separator: str, count: int, /) -> list[tuple[str, int, int, int]]: ...
def split_row(row: bytes, separator: str, raw: bool, /) -> list[bytes]: ...
def write_rows(
    columns: list[NDArray[Any] | list[bytes]], n: int, write: Callable[[memoryview], object], runtime: Runtime, /
) -> None: ...

class Rows:
    def __init__(self, text: bytes, body: int, separator: str, width: int, runtime: Runtime, /) -> None: ...
    def __len__(self) -> int: ...
    def line(self, row: int, /) -> int: ...
    def row(self, row: int, /) -> bytes: ...
    def numbers(self, columns: Sequence[int], runtime: Runtime, /) -> tuple[NDArray[np.float64], list[list[int]]]: ...
    def categories(self, column: int, runtime: Runtime, /) -> tuple[list[bytes], NDArray[np.int32]]: ...
    def write_labelled(
        self,
        labels: NDArray[np.int64],
        keep: NDArray[np.bool] | None,
        dropped: int | None,
        write: Callable[[memoryview], object],
        runtime: Runtime,
        /,
    ) -> None: ...
