"""Real clusters of worker processes, on loopback."""

import os
import signal
import socket
import threading
import time
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import pandas as pd
import psutil
import pytest
from click.testing import CliRunner
from numpy.testing import assert_array_equal, assert_equal
from sklearn.cluster import DBSCAN

from denscan import smlm
from denscan.cli import main
from denscan.distributed import dbscan
from denscan.distributed.connection import connect, each_on_workers
from denscan.distributed.cuts import balanced_cuts, exchange
from denscan.distributed.graph import Graph

rng = np.random.default_rng(0)


@pytest.fixture(scope="module")
def client():
    with connect("local", 2) as client:
        yield client


def run(*words, status=0):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and ".denscan" not in path.parts]
    found = {path.relative_to(folder): path.read_bytes() for path in files if path.name != "summary.csv"}
    return found, pd.read_csv(folder / "summary.csv").drop(columns="seconds").to_csv()


def spirals(n):
    turn = np.sqrt(rng.random(n)) * 25
    arms = (turn * np.exp(1j * (turn + np.pi * rng.integers(2, size=n)))).view(float).reshape(-1, 2)
    return rng.permutation(np.vstack([arms + rng.normal(0, 0.1, (n, 2)), rng.uniform(-25, 25, (n // 20, 2))]))


CASES = {
    "spirals": (spirals(8000), {"eps": 0.6}),
    "contested borders": (rng.random((3000, 2)), {"eps": 0.022, "min_samples": 6}),
    "lattice, at exactly eps": (rng.integers(70, size=(3000, 2)), {"eps": 1, "min_samples": 4}),
    "sorted line": (np.sort(rng.random((2000, 1)), axis=0), {"eps": 0.001, "min_samples": 4}),
    "far float32": (
        (rng.random((2000, 3)) * 50 + 1e6).astype(np.float32),
        {"eps": 4, "metric": "manhattan", "min_samples": 3},
    ),
    "heavy tails": (rng.standard_cauchy((3000, 2)), {"eps": 0.1, "metric": "minkowski", "p": 3}),
    "heaps": (rng.permutation(np.vstack([rng.random((1500, 2)), np.full((1500, 2), 0.5)])), {"eps": 0.03}),
    "identical": (np.ones((500, 2)), {"min_samples": 500}),
    "one huge radius": (rng.random((500, 2)), {"eps": 5}),
    "every point a core": (rng.random((900, 2)), {"eps": 0.02, "min_samples": 1}),
    "only noise": (rng.random((900, 2)), {"eps": 1e-6}),
    "globe": (rng.uniform(-1, 1, (3000, 2)) * (np.pi / 2, np.pi), {"eps": 0.07, "metric": "haversine"}),
}


def expected_labels(X, parameters):
    algorithm = "ball_tree" if parameters.get("metric") == "haversine" else "kd_tree"
    return DBSCAN(**parameters, algorithm=algorithm).fit_predict(X.astype(float))


@pytest.mark.parametrize("case", CASES)
def test_tiles_give_scikit_learns_labels(case):
    X, parameters = CASES[case]
    labels = dbscan(da.from_array(X, (len(X) // 5 + 1, 1)), **parameters, tile_size=len(X) // 23)
    assert len(labels.chunks[0]) == 5
    assert_array_equal(labels.compute(scheduler="sync"), expected_labels(X, parameters))


def test_tiles_on_workers_with_empty_and_unknown_chunks(client):
    X, parameters = CASES["spirals"]
    array, kept = da.from_array(X, (1200, 2)), np.arange(len(X)) // 2400 != 1
    with dask.config.set(scheduler=client):
        labels = dbscan(array[da.from_array(kept, 1200)], **parameters).compute()
    assert_array_equal(labels, expected_labels(X[kept], parameters))


def test_skewed_points_are_shared_evenly():
    X = np.vstack([rng.normal(0, 1e-3, (38_000, 2)), rng.standard_cauchy((2000, 2)) * 1e3])
    graph = Graph()
    tiles = exchange(graph, [X], balanced_cuts(rng.choice(X, 8000), 20, 1e-6), 1e-6)
    sizes = [len(tile) for tile in dask.get(graph.tasks, [tile.key for tile in tiles])]
    assert (len(sizes), max(sizes) < 1.25 * 2000) == (20, True)


@pytest.mark.parametrize(
    ("X", "parameters", "message"),
    [
        (np.ones(5), {}, "2-D"),
        (np.ones((0, 2)), {}, "at least one row"),
        (np.array([[1.0], [2], [3], [np.nan]]), {}, "NaN or infinity in row 3"),
        (np.ones((5, 2)), {"eps": 0}, "eps"),
        (np.ones((5, 2)), {"min_samples": 0}, "min_samples"),
        (np.ones((5, 2)), {"metric": "cosine"}, "metric"),
        (np.ones((5, 2)), {"tile_size": 0}, "tile_size"),
    ],
)
def test_bad_arguments(X, parameters, message):
    with pytest.raises(ValueError, match=message):
        dbscan(da.from_array(X, 2), **parameters)


@pytest.mark.parametrize("config", [smlm.HDBSCANConfig(), smlm.DBSCANConfig(20, per_dataset=False)], ids=str)
@pytest.mark.parametrize("n", [0, 4000])
def test_datasets_on_workers(client, config, n):
    smld = smlm.SMLD(smlm.simulate(n, n_datasets=13).emitters.sample(frac=1, random_state=0))
    smld.emitters.iloc[::100, 0] = np.nan
    (here, info), (there, remote) = smlm.cluster(smld, config), smlm.cluster(smld, config, client=client)
    pd.testing.assert_frame_equal(there.emitters, here.emitters)
    assert_equal(there.metadata, here.metadata)
    assert_equal(vars(remote) | {"elapsed_s": 0}, vars(info) | {"elapsed_s": 0})


def kill_a_worker_when(client, condition):
    """Kill one of this cluster's own worker processes. Its nanny starts another."""
    client.wait_for_workers(2)
    pid = next(iter(client.run(os.getpid).values()))

    def watch():
        deadline = time.monotonic() + 30
        while not condition() and time.monotonic() < deadline:
            time.sleep(0.005)
        os.kill(pid, signal.SIGKILL)

    thread = threading.Thread(target=watch)
    thread.start()
    return thread


def test_a_batch_survives_a_bad_file_and_a_killed_worker(client, tmp_path):
    for seed in range(12):
        smlm.write(smlm.simulate(8000, seed=seed), tmp_path / f"in/{seed}.csv")
    (tmp_path / "in/bad.csv").write_text("x [nm],y [nm]\n1,two\n")
    command = ["smlm", "hdbscan", tmp_path / "in", "-o"]
    run(*command, tmp_path / "here", status=1)
    killer = kill_a_worker_when(client, lambda: any(tmp_path.glob("there/.denscan/*.partial")))
    printed = run(*command, tmp_path / "there", "--scheduler", client.scheduler.address, status=1)
    killer.join()
    assert (printed.count("->"), "12 done, 1 failed" in printed) == (12, True)
    assert contents(tmp_path / "there") == contents(tmp_path / "here")
    assert not list(tmp_path.rglob("*.partial"))
    assert "12 already finished" in run(*command, tmp_path / "there", "--scheduler", client.scheduler.address, status=1)


@pytest.mark.parametrize(("names", "eps"), [("xy", 0.6), (("lat", "lon"), 66_000)])
def test_a_partitioned_data_set_survives_a_killed_worker(client, tmp_path, names, eps):
    frame = pd.DataFrame(CASES["spirals"][0], columns=list(names)).assign(tag="007")
    frame.iloc[5, 0] = np.nan
    (tmp_path / "points").mkdir()
    parts = [f"points/part.{k}.parquet" for k in range(7, 13)]
    for k, part in enumerate(parts):
        frame[1400 * k : 1400 * (k + 1)].to_parquet(tmp_path / part)
    command = ["dbscan", tmp_path / "points", "--eps", eps, "--plot", "-o"]
    run(*command, tmp_path / "here")
    killer = kill_a_worker_when(client, lambda: "getitem" in str(dict(client.has_what())))
    run(*command, tmp_path / "there", "--scheduler", client.scheduler.address)
    killer.join()
    assert contents(tmp_path / "there") == contents(tmp_path / "here")
    written = pd.concat(pd.read_parquet(tmp_path / "there" / part) for part in parts)
    pd.testing.assert_frame_equal(written.drop(columns="cluster"), frame)
    if names == "xy":
        assert_array_equal(
            written["cluster"].drop(5), expected_labels(frame[["x", "y"]].dropna().to_numpy(), {"eps": eps})
        )


def test_a_task_that_is_lost_for_good_fails_alone(client):
    outcomes = each_on_workers(client, lambda n: 12 // n, [1, 0, 3], lambda n, error: type(error).__name__)
    assert set(outcomes) == {12, 4, "ZeroDivisionError"}


def test_a_local_cluster_listens_on_loopback_alone(client):
    processes = [psutil.Process(), *map(psutil.Process, client.run(os.getpid).values())]
    sockets = [connection for process in processes for connection in process.net_connections()]
    assert {connection.laddr.ip for connection in sockets if connection.status == "LISTEN"} == {"127.0.0.1"}


def test_an_unreachable_scheduler(tmp_path, monkeypatch):
    monkeypatch.setattr("denscan.distributed.connection._CONNECT_SECONDS", 0.3)
    Path(tmp_path / "a.csv").write_text("x,y\n1,2\n")
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        printed = run("dbscan", tmp_path / "a.csv", "-o", tmp_path / "out", "--scheduler", address, status=1)
    assert printed == f"Error: no Dask scheduler answered at {address} within 0.3 s\n"
    assert not (tmp_path / "out").exists()
