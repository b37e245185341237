"""Whole jobs: the command on localization files, and the stages of `denscan.smlm`."""

from collections.abc import Iterator

from bench.datasets import Dataset, smlm
from bench.files import SCRATCH, command, thunderstorm
from bench.harness import Entrant, Row, ours

_COMMAND = ("smlm", "hdbscan", "--min-points", 9, "--min-cluster-size", 20)
_SCRIPT = """
import sys, pandas, hdbscan_rs
table = pandas.read_csv(sys.argv[1])
table["cluster_id"] = hdbscan_rs.HDBSCAN(min_cluster_size=20, min_samples=10).fit_predict(
    table[["x [nm]", "y [nm]"]].to_numpy().copy("C")
)
table.to_csv(sys.argv[2], index=False)
"""
_SMLD = """
import pandas as pd
from denscan import smlm
config = smlm.HDBSCANConfig(min_points=9, min_cluster_size=20)
emitters = pd.DataFrame(X, columns=list("xyz"[: X.shape[1]]))
smld = smlm.SMLD(emitters)
"""
_IN_DATASETS = """
from bench.datasets import smlm as points
parts = [points(500 + i % 50)[:500] for i in range(2000)]
smld = smlm.SMLD(pd.DataFrame(np.vstack(parts), columns=["x", "y"]).assign(dataset=np.arange(10**6) // 500 + 1))
"""


def rows() -> Iterator[Row]:
    million = Dataset(smlm, 1_000_000)
    large = thunderstorm(1, 1_000_000) / "0000.csv"
    script = f"subprocess.run([sys.executable, '-c', {_SCRIPT!r}, {str(large)!r}, next(folders)], check=True)"
    yield Row(
        "the command, ThunderSTORM CSV of 1e6 rows",
        million,
        ours(command(*_COMMAND, large), SCRATCH),
        [Entrant("pandas + hdbscan-rs + to_csv", SCRATCH, script, target=5)],
    )
    for words in ("dbscan", "--eps-nm", 20), ("optics",), ("hierarchical", "--linkage", "ward", "--n-clusters", 10_000):
        yield Row(f"the same with {words[0]}", million, ours(command("smlm", *words, large), SCRATCH))
    yield Row("the command, one file of 100 rows", million, ours(command(*_COMMAND, thunderstorm(1, 100)), SCRATCH))
    yield Row(
        "the command, 1,000 files of 1,000 rows",
        million,
        ours(command(*_COMMAND, thunderstorm(1000, 1000)), SCRATCH),
        [ours(command(*_COMMAND, large), SCRATCH, name="denscan, one file of 1e6")],
    )
    yield Row(
        "smlm.cluster, 2,000 datasets of 500",
        million,
        ours("smlm.cluster(smld, config)", f"import sys; sys.path.append('.')\n{_SMLD}{_IN_DATASETS}"),
        [ours("smlm.cluster(smld, config)", _SMLD, name="denscan, one dataset of 1e6", target=1 / 1.2)],
    )
    yield Row(
        "smlm.read, CSV of 1e6 rows",
        million,
        ours(f"smlm.read({str(large)!r})", _SMLD),
        [Entrant("pandas.read_csv", "import pandas", f"pandas.read_csv({str(large)!r})")],
    )
    for dim in (2, 3):
        labelled = f"{_SMLD}\nsmld, _ = smlm.cluster(smld, smlm.HDBSCANConfig(min_points=9, use_3d={dim == 3}))"
        yield Row(
            f"cluster_table, 1e6 in {dim}-D", Dataset(smlm, 1_000_000, dim), ours("smlm.cluster_table(smld)", labelled)
        )
    picture = "import io; from matplotlib.figure import Figure; labels = np.arange(len(X)) % 100_000 - 30_000"
    draw = "denscan.plot.clusters(X, labels, ax=Figure().subplots()).figure.savefig(io.BytesIO())"
    yield Row("plot.clusters to PNG, 1e7", Dataset(smlm, 10_000_000), ours(draw, picture))
