"""One input of a batch, from its file to its outputs. The same code runs in this process and on Dask's workers."""

import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from denscan import __version__
from denscan.cli.console import cause
from denscan.cli.inputs import Input
from denscan.cli.job import PICTURE_ENDING, TABLE_ENDING, Job, Threads, ending
from denscan.cli.records import STATE, Record, fingerprint, key, load_record
from denscan.cli.summary import Row
from denscan.tables.atomic import drafts, remove


class Outcome(NamedTuple):
    item: Input
    row: Row
    skipped: bool = False


@dataclass(frozen=True)
class Batch:
    job: Job
    output: Path
    overwrite: bool

    @cached_property
    def parameters(self) -> dict[str, str]:
        """The job's settings as text, in which infinity needs no special JSON."""
        return {name: str(value) for name, value in self.job.parameters().items() if name != "algorithm"}

    @cached_property
    def _settings_row(self) -> Row:
        given = " ".join(f"{name}={value}" for name, value in self.parameters.items() if value != "None")
        return {"command": self.job.command, "parameters": given, "version": __version__}

    def failure(self, item: Input, error: BaseException) -> Outcome:
        return Outcome(item, {"input": str(item.path), "status": "failed", **self._settings_row, "error": cause(error)})

    def finished(self, item: Input, record: Record | None) -> Outcome | None:
        """Return the earlier outcome, if this command has already made all of the input's outputs."""
        if self.overwrite or not record or not record.describes(item.path, self.job.command, self.parameters):
            return None
        base = self.output / item.stem
        if self.job.plot and base.name + PICTURE_ENDING not in record.outputs:
            return None
        if all(_is_there(base.with_name(name), size) for name, size in record.outputs.items()):
            return Outcome(item, record.summary | {"input": str(item.path)}, skipped=True)
        return None

    def process(self, item: Input, threads: Threads) -> Outcome:
        """Whatever goes wrong is this input's failure alone."""
        try:
            # A task that Dask repeats after the loss of a worker may find its own outputs.
            record = load_record(self.output, item.stem)
            return self.finished(item, record) or Outcome(item, self._run(item, record, threads))
        except Exception as error:  # noqa: BLE001
            return self.failure(item, error)

    def _run(self, item: Input, record: Record | None, threads: Threads) -> Row:
        start = time.perf_counter()
        base = self.output / item.stem
        sources = {item.path.name: fingerprint(item.path)}
        resumed = not self.overwrite and record and record.describes(item.path, self.job.command, self.parameters)
        known = record.outputs if record and resumed else {}
        self._refuse_to_replace([ending(base, TABLE_ENDING)], known)

        result = self.job.run(item.path, base, threads)
        sources |= {sidecar.name: fingerprint(sidecar) for sidecar in result.sidecars}
        for target in result.files:
            if target.exists() and any(target.samefile(source) for source in (item.path, *result.sidecars)):
                raise FileExistsError(f"{target} is an input, and those are never overwritten: choose another -o")
        self._refuse_to_replace(list(result.files), known)
        # The same settings give the same bytes, so what a killed run did finish can stay.
        files = {t: write for t, write in result.files.items() if not (t.name in known and _is_there(t, known[t.name]))}
        with drafts(files, self.output / STATE, key(item.stem)) as written:
            row = {
                "input": str(item.path),
                "output": next(iter(result.files)).relative_to(self.output).as_posix(),
                "status": "done",
                "format": result.format,
                **result.counts._asdict(),
                "note": result.note,
                **self._settings_row,
                "seconds": round(time.perf_counter() - start, 3),
            }
            outputs = known | {target.name: fingerprint(draft)[0] for target, draft in written.items()}
            if self.overwrite:
                # Were the old outputs to outlast a kill, the new record would vouch for them.
                for name in {*outputs, *(record.outputs if record else ())}:
                    remove(base.with_name(name))
            Record(item.stem, str(item.path), sources, self.job.command, self.parameters, outputs, row).save(
                self.output
            )
            if "/" in item.stem:
                base.parent.mkdir(parents=True, exist_ok=True)
            for target in reversed(written):
                written[target].replace(target)
        return row

    def _refuse_to_replace(self, targets: list[Path], known: dict[str, int]) -> None:
        for target in targets:
            if not self.overwrite and target.name not in known and target.exists(follow_symlinks=False):
                raise FileExistsError(
                    f"{target} exists, from another input or other settings: pass --overwrite, or choose another -o"
                )


def _is_there(path: Path, size: int) -> bool:
    """An output that the user has edited counts. One that a power cut left empty does not."""
    try:
        return size == 0 or path.stat().st_size > 0 or path.is_dir()
    except FileNotFoundError:
        return False
