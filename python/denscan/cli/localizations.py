"""The job of ``denscan smlm``."""

from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal, override

from denscan._settings import Settings, setting
from denscan.cli.job import PICTURE_ENDING, TABLE_ENDING, Counts, Job, Result, Threads, draw, ending
from denscan.engine.runtime import running
from denscan.smlm.clustering import find_clusters, with_clusters
from denscan.smlm.config import Config, HDBSCANConfig
from denscan.smlm.formats import open_source
from denscan.smlm.formats.source import Hints
from denscan.smlm.model import positions_of
from denscan.smlm.statistics import measure
from denscan.smlm.writing import labelled_files, stored_files
from denscan.tables.csv import write_csv


@dataclass(frozen=True)
class Reading(Settings):
    """`Hints` as they are typed."""

    pixel_size_nm: float | None = setting("For positions in pixels; it wins over the file's own.", None)
    unit: str | None = setting("nm, um, m or px, for columns whose names give no unit.", None)
    columns: str | None = setting(
        "The columns of x,y[,z], or pairs such as x=A,y=B,frame=T; positions count from 0.", None
    )
    decimal: Literal[".", ","] | None = setting("The decimal mark, where commas could also separate thousands.", None)

    def hints(self) -> Hints:
        columns: dict[str, str] | None = None
        if self.columns is not None:
            items = [item.strip() for item in self.columns.split(",")]
            if all("=" in item for item in items):
                columns = {key.strip().lower(): name.strip() for key, _, name in (i.partition("=") for i in items)}
            else:
                self._require("columns", len(items) in (2, 3), "two or three columns, or pairs such as x=A,y=B")
                columns = dict(zip("xyz", items, strict=False))
        return Hints(self.pixel_size_nm, self.unit, columns, self.decimal)


@dataclass(frozen=True)
class LocalizationJob(Job):
    config: Config
    hints: Hints

    @property
    @override
    def command(self) -> str:
        return f"smlm {self.config.algorithm}"

    @override
    def parameters(self) -> dict[str, Any]:
        return self.config.describe() | asdict(self.hints)

    @override
    def run(self, path: Path, base: Path, threads: Threads) -> Result:
        config = self.config
        with running(threads.n_jobs) as runtime, running(threads.n_jobs, threads.verbose) as watched:
            source = open_source(path, self.hints, runtime)
            emitters = source.emitters(("x", "y", "z", "frame", "dataset", "photons"))
            positions = positions_of(emitters, config.use_3d)
            groups = emitters["dataset"] if config.per_dataset else None
            found = find_clusters(positions, groups, config, watched)
        table = measure(positions, groups, found.ids, emitters["frame"], emitters.get("photons"), runtime)
        if isinstance(config, HDBSCANConfig):
            table |= {"persistence": found.persistence, "lambda_birth": found.birth}

        keep = found.ids > 0 if config.remove_unclustered else None
        target = ending(base, path.suffix if source.writes_back else ".csv")
        if source.smld is None:
            files = labelled_files(source, path, target, found.ids, keep, config.describe(), runtime)
        else:
            files = stored_files(with_clusters(source.smld, found, config), source, target, keep)
        files[ending(base, TABLE_ENDING)] = partial(write_csv, columns=table, runtime=runtime)
        counts = Counts(len(positions), len(found.sizes), len(positions) - int(found.sizes.sum()), found.n_nonfinite)
        if self.plot:
            from denscan.plot._clusters import localization_labels

            labels = localization_labels(found.ids, groups)
            picture = partial(
                draw, points=positions, labels=labels, name=path.name, counts=counts, unit="µm", y_down=True
            )
            files[ending(base, PICTURE_ENDING)] = picture
        datasets = len(source.channels or ()) if config.per_dataset else 1
        note = f"{datasets} datasets" if datasets > 1 else ""
        return Result(files, source.format, counts, note, list(source.sidecars.values()))
