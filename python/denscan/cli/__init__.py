"""The ``denscan`` command. It imports pandas, matplotlib or Dask only for a job that needs them."""

import io
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, override

import click

from denscan import __version__
from denscan._extras import require
from denscan._settings import Settings
from denscan.cli.batch import run_batch
from denscan.cli.console import cause, counted, one_line
from denscan.cli.features import TableReading
from denscan.cli.job import Job
from denscan.cli.localizations import LocalizationJob, Reading
from denscan.cli.methods import METHODS, Method
from denscan.cli.options import options_of, take
from denscan.cli.table_job import TableJob
from denscan.engine.runtime import running
from denscan.smlm import write
from denscan.smlm.config import CONFIGS, Config, HierarchicalConfig
from denscan.smlm.simulation import Simulation

_PATH = click.Path(path_type=Path, readable=False)


class _Main(click.Group):
    """Ends with one line and the status 1 where a traceback would tell the user nothing more."""

    @override
    def invoke(self, ctx: click.Context) -> Any:
        # A file's name may hold what the terminal's encoding lacks.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (ValueError, OSError, MemoryError, ImportError) as error:
            place = f"{error.filename}: " if isinstance(error, OSError) and error.filename else ""
            raise click.ClickException(one_line(place + cause(error))) from error


@click.group(cls=_Main, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(__version__, prog_name="denscan")
def main() -> None:
    """Exact, fast density-based clustering of tables (CSV, Parquet, NPY) and localization files."""


@main.group()
def smlm() -> None:
    """Cluster localization files: ThunderSTORM, Picasso, N-STORM, Elyra, ONI, SMAP and others."""


def _batch_command(
    settings: type[Settings], options: list[click.Parameter], make_job: Callable[[dict[str, Any]], Job]
) -> click.Command:
    def run(**values: Any) -> None:
        job = make_job(values)
        if job.plot:
            require("matplotlib", extra="plot")
        if not run_batch(job, **values):
            sys.exit(1)

    shared = [
        click.Argument(["files"], nargs=-1, required=True, type=_PATH),
        click.Option(["-o", "--output"], type=_PATH, default="clustered", show_default=True, help="The output folder."),
        click.Option(["--plot"], is_flag=True, help="Also draw each input's clusters as a PNG."),
        click.Option(["--overwrite"], is_flag=True, help="Do every input again, and replace its outputs."),
        click.Option(["--partitioned"], is_flag=True, help="Read each folder as one partitioned Parquet data set."),
        click.Option(
            ["--n-jobs"], type=int, help="Threads, or the workers of --scheduler local; by default all cores."
        ),
        click.Option(["--scheduler"], metavar="ADDRESS", help="Run on this Dask cluster; 'local' starts one."),
    ]
    headline = (settings.__doc__ or "").partition("\n")[0]
    help = f"{headline}\n\nFILES are files or folders. The same command again finishes what is left."
    return click.Command(settings.algorithm, params=[*options, *shared], callback=run, help=help, short_help=headline)


def _table_job(method: type[Method], values: dict[str, Any]) -> Job:
    return TableJob(take(method, values), take(TableReading, values), plot=values.pop("plot"))


def _localization_job(config: type[Config], values: dict[str, Any]) -> Job:
    if (cut_nm := values.pop("cut_nm", None)) is not None:
        if values["cut_threshold"] is not None:
            raise ValueError("give only one of --cut-nm and --cut-threshold")
        values["cut_threshold"] = cut_nm / 1000 if values["linkage"] == "ward" else cut_nm
    return LocalizationJob(take(config, values), take(Reading, values).hints(), plot=values.pop("plot"))


for _method in METHODS:
    _options = [*options_of(_method), *options_of(TableReading)]
    main.add_command(_batch_command(_method, _options, partial(_table_job, _method)))
for _config in CONFIGS:
    _options = [*options_of(_config), *options_of(Reading)]
    if _config is HierarchicalConfig:
        _options.insert(
            1, click.Option(["--cut-nm"], type=float, help="Keep merges up to this height, in nm for every linkage.")
        )
    smlm.add_command(_batch_command(_config, _options, partial(_localization_job, _config)))


@main.command(params=options_of(Reading))
@click.argument("file", type=_PATH)
@click.option(
    "--min-points",
    "--min-samples",
    type=click.IntRange(1),
    default=5,
    show_default=True,
    help="The neighbourhood size to suggest a radius for.",
)
def inspect(file: Path, min_points: int, **values: Any) -> None:
    """Show a file's format, columns, units, rows and extent, and suggest a radius."""
    from denscan.cli.inspection import inspect_file

    with running() as runtime:
        try:
            for name, value in inspect_file(file, take(Reading, values), min_points, runtime):
                print(one_line(f"{name + ':':<15} {value}"))
        except ValueError as error:
            raise ValueError(f"{file}: {error}") from error


@main.command(params=options_of(Simulation))
@click.argument("file", type=_PATH)
@click.option("--overwrite", is_flag=True, help="Replace the file if it exists.")
def simulate(file: Path, overwrite: bool, **values: Any) -> None:
    """Write made-up localizations, with the truth in the column true_id, as .csv or .parquet."""
    smld = take(Simulation, values).run()
    write(smld, file, overwrite=overwrite)
    clusters = len(set(smld.emitters["true_id"].unique()) - {0})
    print(one_line(f"{file}: {counted(len(smld), 'localization')}, {counted(clusters, 'cluster')}"))
