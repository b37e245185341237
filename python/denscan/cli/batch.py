"""The batch runner, which serves every method."""

import os
import sys
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from denscan.cli.console import counted, one_line
from denscan.cli.inputs import Input, assign_stems, find_inputs
from denscan.cli.job import PICTURE_ENDING, TABLE_ENDING, Job, Threads
from denscan.cli.records import STATE, Record, key, load_records
from denscan.cli.summary import SUMMARY, Row, is_foreign, write_summary
from denscan.cli.task import Batch, Outcome
from denscan.engine.runtime import thread_count
from denscan.tables.atomic import remove

# Below this size a file cannot keep several threads busy, so such files run side by side.
_SMALL_FILE_BYTES = 8 << 20
_FEWEST_FOR_PROCESSES = 16


def run_batch(
    job: Job,
    files: Sequence[Path],
    *,
    output: Path,
    overwrite: bool,
    partitioned: bool,
    n_jobs: int | None,
    scheduler: str | None,
) -> bool:
    """Run the job on each file and report as it goes. Return whether all of them succeeded."""
    threads = thread_count(n_jobs)
    batch = Batch(job, output.resolve(), overwrite)
    records = load_records(batch.output)
    inputs = assign_stems(find_inputs(files, batch.output, Path.is_dir if partitioned else job.is_one_input), records)
    _protect_inputs(inputs, records, batch)
    if not overwrite and is_foreign(batch.output):
        raise ValueError(
            f"{output / SUMMARY} is not as denscan writes it: move it, pass --overwrite, or choose another -o"
        )
    settled = [outcome for item in inputs if (outcome := batch.finished(item, records.get(item.stem)))]
    skipped = {outcome.item for outcome in settled}
    pending = [item for item in inputs if item not in skipped]

    with ExitStack() as stack:
        client = None
        if scheduler is not None and pending:
            from denscan.distributed.connection import connect

            client = stack.enter_context(connect(scheduler, threads))
        (batch.output / STATE).mkdir(parents=True, exist_ok=True)
        # First, since the drafts of a killed run may be what fills the disk.
        _remove_drafts(batch.output, inputs)
        stack.callback(_remove_drafts, batch.output, inputs)
        stack.callback(lambda: write_summary(batch.output, _summary_rows(inputs, records, settled)))
        report = stack.enter_context(closing(_Report(len(pending), output)))
        verbose = len(pending) == 1 and sys.stderr.isatty()
        outcomes = _on_cluster(batch, pending, client) if client else _on_this_machine(batch, pending, threads, verbose)
        for outcome in stack.enter_context(closing(outcomes)):
            settled.append(outcome)
            report.add(outcome)
    failed = sum(outcome.row.get("status") == "failed" for outcome in settled)
    if len(inputs) > 1 or skipped:
        counts = {"done": len(pending) - failed, "already finished": len(skipped), "failed": failed}
        told = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        print(one_line(f"{told}: see {output / SUMMARY}"))
    return not failed


def _on_this_machine(batch: Batch, inputs: list[Input], threads: int, verbose: bool) -> Generator[Outcome]:
    small = [item for item in inputs if _is_small(item.path)] if threads > 1 else []
    done = set()
    if len(small) >= _FEWEST_FOR_PROCESSES:
        from denscan.cli.processes import each_in_processes

        for outcome in each_in_processes(partial(batch.process, threads=Threads(1)), small, threads):
            done.add(outcome.item)
            yield outcome
    yield from (batch.process(item, Threads(threads, verbose)) for item in inputs if item not in done)


def _is_small(path: Path) -> bool:
    return path.is_file() and path.stat().st_size < _SMALL_FILE_BYTES


def _on_cluster(batch: Batch, inputs: list[Input], client: Any) -> Generator[Outcome]:
    from denscan.distributed.connection import each_on_workers

    # A worker runs as many tasks at a time as it has threads, so each task takes one.
    whole = [item for item in inputs if not batch.job.spreads(item.path)]
    yield from each_on_workers(client, partial(batch.process, threads=Threads(1)), whole, batch.failure)
    yield from (batch.process(item, Threads(1, client=client)) for item in inputs if batch.job.spreads(item.path))


def _protect_inputs(inputs: Sequence[Input], records: dict[str, Record], batch: Batch) -> None:
    """Refuse a batch in which an output would take the place of an input."""
    for item in inputs:
        if item.path.is_dir() and batch.output.is_relative_to(item.path.resolve()):
            raise ValueError(f"{item.shown}: the output folder lies inside this data set: choose another -o")
    if not batch.output.exists():
        return
    real = {os.path.realpath(item.path): item for item in inputs}
    targets = [batch.output / SUMMARY]
    for item in inputs:
        base = batch.output / item.stem
        earlier = records[item.stem].outputs if item.stem in records else ()
        endings = (item.path.suffix, ".csv", TABLE_ENDING, PICTURE_ENDING)
        targets += map(base.with_name, [*earlier, *(base.name + ending for ending in endings)])
    for target in targets:
        if clash := real.get(os.path.realpath(target)):
            raise ValueError(
                f"{clash.shown}: an output would replace it, and inputs are never overwritten: choose another -o"
            )


def _summary_rows(inputs: Sequence[Input], records: dict[str, Record], outcomes: list[Outcome]) -> list[Row]:
    """Return a row per input of this run, after those of other inputs whose outputs are in the folder."""
    rows = {outcome.item.stem: outcome.row for outcome in outcomes}
    stems = dict.fromkeys(item.stem for item in inputs)
    others = [records[stem].summary for stem in sorted(records) if stem not in stems]
    return others + [rows.get(stem) or records[stem].summary for stem in stems if stem in rows or stem in records]


def _remove_drafts(output: Path, inputs: Sequence[Input]) -> None:
    """Remove what killed runs left of these inputs. Other drafts may belong to a run that is still going."""
    if leftovers := list((output / STATE).glob("*.partial")):
        keys = {key(item.stem) for item in inputs}
        for draft in leftovers:
            if draft.name.partition(".")[0] in keys:
                with suppress(OSError):
                    remove(draft)


class _Report:
    """A line per input, and on a terminal a bar under them."""

    def __init__(self, total: int, output: Path) -> None:
        self._output = output
        self._bar = None
        if total > 1 and sys.stderr.isatty():
            from tqdm import tqdm

            tqdm.monitor_interval = 0  # Its thread would be in the way of a fork.
            self._bar = tqdm(total=total, unit="file", leave=False)

    def add(self, outcome: Outcome) -> None:
        row = outcome.row
        if failed := row["status"] == "failed":
            text = row["error"]
        else:
            facts = [counted(row["rows"], "row"), counted(row["clusters"], "cluster"), f"{row['noise']:,} noise"]
            facts += [f"{row['nonfinite']:,} of it without a position"] * bool(row["nonfinite"])
            note = "; ".join(filter(None, (row["format"], row["note"])))
            text = f"{', '.join(facts)} ({note}) -> {self._output / row['output']}"
        line, stream = one_line(f"{outcome.item.shown}: {text}"), sys.stderr if failed else sys.stdout
        if self._bar is None:
            print(line, file=stream)
        else:
            self._bar.write(line, stream)
            self._bar.update()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
