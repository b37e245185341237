import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs

import denscan
from denscan import smlm

X = make_blobs(300, 3, centers=4, random_state=0)[0]


def labels_in(path):
    return pd.read_csv(path)["cluster"].to_numpy()


@pytest.mark.parametrize(
    ("line", "estimator", "parameters"),
    [
        (
            "hdbscan --min-cluster-size 20 --halo-trim-frac 0.3",
            "HDBSCAN",
            {"min_cluster_size": 20, "halo_trim_frac": 0.3},
        ),
        (
            "hdbscan --metric minkowski --p 3 --min-samples 3",
            "HDBSCAN",
            {"metric": "minkowski", "metric_params": {"p": 3}, "min_samples": 3},
        ),
        ("dbscan --eps 0.9", "DBSCAN", {"eps": 0.9}),
        ("dbscan --eps auto --metric manhattan", "DBSCAN", {"eps": "auto", "metric": "manhattan"}),
        ("optics --xi 0.02 --no-predecessor-correction", "OPTICS", {"xi": 0.02, "predecessor_correction": False}),
        ("optics --eps 0.9 --max-eps 2", "OPTICS", {"eps": 0.9, "max_eps": 2, "cluster_method": "dbscan"}),
        ("hierarchical --n-clusters 6", "AgglomerativeClustering", {"n_clusters": 6}),
        (
            "hierarchical --linkage average --distance-threshold 3",
            "AgglomerativeClustering",
            {"linkage": "average", "distance_threshold": 3, "n_clusters": None},
        ),
        ("shdbscan --min-cluster-size 15", "SHDBSCAN", {"min_cluster_size": 15, "random_state": 0}),
        (
            "sdbscan --eps 0.9 --metric euclidean --n-projections 64",
            "SDBSCAN",
            {"eps": 0.9, "metric": "euclidean", "n_projections": 64, "random_state": 0},
        ),
        ("soptics --min-samples 12", "SOPTICS", {"min_samples": 12, "random_state": 0}),
    ],
)
def test_each_command_gives_its_estimators_labels(run, line, estimator, parameters):
    pd.DataFrame(X, columns=list("abc")).assign(name="007", id=range(300)).to_csv("a.csv")
    assert "columns 'a', 'b', 'c'" in run(f"{line} a.csv")
    expected = getattr(denscan, estimator)(**parameters).fit_predict(X)
    assert expected.max() > 0
    lines = zip(Path("a.csv").read_text().splitlines(), ["cluster", *expected], strict=True)
    assert Path("clustered/a.csv").read_text().splitlines() == [f"{line},{label}" for line, label in lines]
    members = pd.DataFrame(X)[expected >= 0].groupby(expected[expected >= 0])
    table = pd.read_csv("clustered/a.clusters.csv")
    assert list(table) == ["cluster", "count", "a", "b", "c"]
    assert_allclose(table, np.column_stack([members.size().index, members.size(), members.mean()]))


@pytest.mark.parametrize(("line", "estimator"), [("hdbscan", "HDBSCAN"), ("dbscan", "DBSCAN"), ("optics", "OPTICS")])
def test_weights_and_chosen_columns(run, line, estimator):
    weights = np.arange(300) % 4
    pd.DataFrame(X, columns=["x", "y", "the z"]).assign(w=weights).to_csv("a.csv", index=False)
    run(f"{line} a.csv --columns 'The Z, 0' --sample-weight w")
    expected = getattr(denscan, estimator)().fit(X[:, [2, 0]], sample_weight=weights).labels_
    assert_array_equal(labels_in("clustered/a.csv"), expected)


def test_parquet_and_npy_keep_their_format(run):
    frame = pd.DataFrame(X, range(5, 305), list("xyz")).assign(cluster="mine", when=pd.Timestamp("2020-01-02"))
    frame.to_parquet("a.parquet")
    np.save("b.npy", X.astype(np.float32))
    np.save("c.npy", frame[list("xyz")].to_records(index=False))
    run("hdbscan a.parquet b.npy c.npy")
    expected = denscan.HDBSCAN().fit_predict(X)
    kept = frame.rename(columns={"cluster": "source_cluster"}).assign(cluster=expected)
    pd.testing.assert_frame_equal(pd.read_parquet("clustered/a.parquet"), kept)
    assert_array_equal(np.load("clustered/b.npy"), np.column_stack([X, expected]).astype(np.float32), strict=True)
    assert np.load("clustered/c.npy").tolist() == list(zip(*X.T, expected, strict=True))


@pytest.mark.parametrize(
    "line",
    [
        "dbscan --min-samples 2 --eps {}",
        "optics --min-samples 2 --eps {}",
        "sdbscan --min-samples 2 --eps {}",
        "hierarchical --linkage single --distance-threshold {}",
        "hierarchical --distance-threshold {}",
    ],
)
def test_latitude_and_longitude_are_measured_in_metres(run, line):
    # At 60° north, 0.002° of longitude are 111.2 m. These points straddle the date line.
    Path("a.csv").write_text("Longitude,speed,Latitude\n179.999,1,60\n-179.999,900,60\n10,1,10\n")
    run(f"{line.format(112)} a.csv -o joined --plot")
    run(f"{line.format(111)} a.csv -o apart")
    joined, apart = labels_in("joined/a.csv"), labels_in("apart/a.csv")
    assert 0 <= joined[0] == joined[1] != joined[2]
    assert apart[0] != apart[1] or apart[0] == -1
    centre = pd.read_csv("joined/a.clusters.csv").query("count == 2").iloc[0]
    assert_allclose([centre["Latitude"], abs(centre["Longitude"])], [60, 180])


def test_rows_without_a_position_and_tiny_tables(run):
    Path("a.csv").write_text("x,y\n" + "0,0\n" * 5 + "1,\ninf,2\n")
    Path("b.csv").write_text("x,y\n")
    Path("c.csv").write_text("x,y\n1,2\n")
    assert "2 of it without a position" in run("dbscan a.csv b.csv c.csv --plot")
    assert [labels_in(f"clustered/{name}.csv").tolist() for name in "abc"] == [[0] * 5 + [-1, -1], [], [-1]]
    run("hdbscan a.csv b.csv c.csv --overwrite")
    assert labels_in("clustered/a.csv")[-2:].tolist() == [-3, -2]


@pytest.mark.parametrize(
    ("line", "config"),
    [
        ("hdbscan --min-points 8 --use-3d", smlm.HDBSCANConfig(min_points=8, use_3d=True)),
        (
            "dbscan --eps-nm 20 --no-per-dataset --remove-unclustered",
            smlm.DBSCANConfig(20, per_dataset=False, remove_unclustered=True),
        ),
        ("optics --xi 0.1", smlm.OPTICSConfig(xi=0.1)),
        ("hierarchical --linkage ward --cut-nm 300", smlm.HierarchicalConfig("ward", 0.3)),
        ("hierarchical --linkage single --cut-nm 15", smlm.HierarchicalConfig("single", 15)),
    ],
)
@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_the_smlm_commands_equal_the_library(run, line, config, name):
    run(f"simulate {name} --n-locs 1500 --n-datasets 2 --use-3d")
    run(f"smlm {line} {name}")
    labelled, info = smlm.cluster(smlm.read(name), config)
    written = smlm.read(f"clustered/{name}")
    assert info.n_clusters > 2
    assert_array_equal(written.emitters[["x", "id", "true_id"]], labelled.emitters[["x", "id", "true_id"]])
    pd.testing.assert_frame_equal(pd.read_csv("clustered/a.clusters.csv"), smlm.cluster_table(labelled))


def test_every_real_format_in_one_batch(run, shared):
    pytest.importorskip("h5py")
    printed = run(f"smlm dbscan --eps-nm 100 {shlex.quote(str(shared))}/data/smlm/formats", status=1)
    summary = pd.read_csv("clustered/summary.csv")
    assert [Path(path).name for path in summary.query("status == 'failed'")["input"]] == ["rapidstorm_tracks.txt"]
    assert "19 done, 1 failed" in printed
    for row in summary.query("status == 'done'").itertuples():
        ids = smlm.read(Path("clustered", row.output)).emitters["id"]
        assert_array_equal(ids, smlm.cluster(smlm.read(row.input), smlm.DBSCANConfig(100))[0].emitters["id"])


def test_the_first_example_leaves_a_picture(run):
    run("simulate example.csv")
    run("smlm hdbscan example.csv --plot")
    colours = imread("clustered/example.png")[..., :3]
    assert (np.ptp(colours, axis=2) > 0.3).mean() > 0.005
    assert "exists" in run("simulate example.csv", status=1)


def test_a_localization_file_is_sent_to_the_smlm_command(run):
    name = "-it's $(here).csv"
    run(f"simulate --n-locs 50 -- {shlex.quote(name)}")
    suggested = run(f"hdbscan -- {shlex.quote(name)}", status=1).partition("run denscan ")[2]
    assert shlex.split(suggested) == ["smlm", "hdbscan", str(Path(name).absolute())]
    run(f"hdbscan --columns 'x [nm],y [nm]' -- {shlex.quote(name)}")


def test_inspect(run):
    Path("a.csv").write_text("x [um],y [um],channel\n" + "".join(f"{i},1,{'rg'[i // 15]}\n" for i in range(20)))
    Path("b.csv").write_text("lat,lon\n" + "".join(f"0,{i / 1000}\n" for i in range(20)))
    facts = dict(map(str.strip, line.split(":", 1)) for line in run("inspect a.csv").splitlines())
    assert (facts["format"], facts["rows"], facts["extent of x"]) == ("thunderstorm", "20", "0 to 19000 nm")
    assert ("'x [um]' in µm" in facts["units"], facts["datasets"]) == (True, "2, from the channels 'g', 'r'")
    line = np.arange(20.0)[:, None]
    assert float(facts["suggested eps"].split()[0]) == pytest.approx(1000 * denscan.suggest_eps(line[:15]), rel=1e-3)
    metres = float(run("inspect b.csv").partition("suggested eps:")[2].split()[0])
    assert metres == pytest.approx(111.195 * denscan.suggest_eps(line), rel=1e-3)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("hdbscan a.csv --min-cluster-size 1", "min_cluster_size must be"),
        ("dbscan a.csv --eps -1", "eps must be"),
        ("hierarchical a.csv", "exactly one of n_clusters and distance_threshold"),
        ("hdbscan a.csv --columns lat,q", "a.csv: there is no column 'q'"),
        ("hdbscan a.csv", "a.csv: line 2: 95 in column 'lat' is not a latitude"),
        ("hdbscan none.csv", "none.csv: No such file"),
        ("smlm hdbscan a.csv", "a.csv: not a known localization format"),
        ("smlm hdbscan a.csv --columns lat,lon --unit nm --use-3d", "a.csv: use_3d=True needs a z"),
        ("smlm dbscan a.csv --eps-nm 0", "eps_nm must be above 0"),
        ("inspect none.csv", "none.csv: No such file"),
        ("simulate b.csv --noise-fraction 2", "noise_fraction must be"),
    ],
)
def test_bad_input_gets_one_line(run, line, message):
    Path("a.csv").write_text("lat,lon\n95,1\n")
    [printed] = run(line, status=1).splitlines()
    assert message in printed


def test_a_job_on_text_imports_no_heavy_library(run):
    run("simulate a.csv --n-locs 100")
    code = (
        "import sys; from denscan.cli import main\n"
        "main(['smlm', 'hdbscan', 'a.csv'], standalone_mode=False)\n"
        "main(['dbscan', 'a.csv', '--columns', '0,1', '-o', 'b'], standalone_mode=False)\n"
        "print(sys.modules.keys() & {'pandas', 'pyarrow', 'scipy', 'sklearn', 'matplotlib', 'dask'})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()[-1] == "set()"


def test_only_the_table_commands_join_a_folder_of_parts(run):
    for dose in (1, 2):
        Path(f"in/dose={dose}").mkdir(parents=True)
        pd.DataFrame(X[:, :2], columns=["x [m]", "y [m]"]).to_parquet(f"in/dose={dose}/a.parquet")
    assert "600 rows" in run("dbscan in -o joined")
    assert len(pd.read_parquet("joined/in")) == 600
    assert run("smlm hdbscan in -o apart").count("300 rows") == 2
    Path("in/dose=1/b.csv").write_text("x,y\n1,2\n")
    assert "3 done" in run("dbscan in -o mixed")
