"""Files that appear whole or not at all."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

type Writer = Callable[[Path], object]
"""Writes one file, or one folder, at the path that it is given."""


def remove(path: Path) -> None:
    if path.is_dir(follow_symlinks=False):
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def drafts(files: Mapping[Path, Writer], folder: Path, prefix: str) -> Iterator[dict[Path, Path]]:
    """Write each file under a passing name in `folder`, and give those names. An error removes them."""
    token = os.urandom(6).hex()
    written = {target: folder / f"{prefix}.{token}{i}.partial" for i, target in enumerate(files)}
    try:
        for target, write in files.items():
            write(written[target])
        yield written
    except BaseException:
        for draft in written.values():
            remove(draft)
        raise


def publish(files: Mapping[Path, Writer], *, overwrite: bool) -> None:
    """Write files that belong together, in one folder. The first appears last, once its companions are there."""
    for target in files:
        if not overwrite and target.exists(follow_symlinks=False):
            raise FileExistsError(f"{target} exists: choose another name, or pass overwrite=True (--overwrite)")
    folder = next(iter(files)).parent
    folder.mkdir(parents=True, exist_ok=True)
    with drafts(files, folder, ".denscan") as written:
        for target in reversed(written):
            written[target].replace(target)
