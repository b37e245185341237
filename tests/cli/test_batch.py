import errno
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from denscan import smlm

COMMAND = "smlm hdbscan in"


@pytest.fixture(autouse=True)
def inputs(run):
    for seed, name in enumerate(["a.csv", "b.csv", "day 2/a.csv"]):
        smlm.write(smlm.simulate(300, seed=seed), Path("in", name))
    Path("in/movie.tif").write_bytes(b"II*\0")


def contents(folder="clustered"):
    """Return the bytes of each output that a user sees, but for the summary, which holds times."""
    files = [path for path in Path(folder).rglob("*") if path.is_file() and ".denscan" not in path.parts]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files if path.name != "summary.csv"}


def stamps():
    return {name: Path("clustered", name).stat().st_mtime_ns for name in contents()}


def summary():
    return pd.read_csv("clustered/summary.csv", keep_default_na=False)


def test_a_folder_is_mirrored_and_a_bad_file_fails_alone(run):
    Path("in/bad.csv").write_text("x [nm],y [nm]\n1,2\n3\n")
    Path("in/empty.txt").touch()
    printed = run(COMMAND, status=1)
    assert "in/bad.csv: line 3 has 1 cell where the table has 2\n" in printed
    assert set(contents()) == {stem + end for stem in ("a", "b", "day 2/a") for end in (".csv", ".clusters.csv")}
    rows = summary()
    assert rows["status"].tolist() == ["done", "done", "failed", "failed", "done"]
    assert rows["error"][3] == "the file is empty"
    assert (int(rows["clusters"][0]), rows["rows"][0]) == (len(pd.read_csv("clustered/a.clusters.csv")), "300")
    assert "min_points=5" in rows["parameters"][0]


def test_the_same_command_skips_what_is_finished(run):
    run(COMMAND)
    before, rows = stamps(), summary()
    assert "3 already finished" in run(COMMAND)
    assert (stamps(), summary().equals(rows)) == (before, True)
    Path("clustered/b.csv").unlink()
    Path("clustered/a.csv").write_bytes(b"")
    assert "2 done, 1 already finished" in run(COMMAND)
    assert {name for name, stamp in stamps().items() if stamp != before[name]} == {"a.csv", "b.csv"}
    run("smlm hdbscan in/b.csv --plot")
    assert ("b.png" in contents(), len(summary())) == (True, 3)


def test_nothing_is_overwritten_unless_asked(run):
    run(f"{COMMAND} --plot")
    before = contents()
    assert run(f"{COMMAND} --min-points 9", status=1).count("--overwrite") == 3
    smlm.write(smlm.simulate(200), "in/a.csv", overwrite=True)
    assert "2 already finished, 1 failed" in run(COMMAND, status=1)
    assert contents() == before
    run(f"{COMMAND} --min-points 9 --overwrite")
    run(f"{COMMAND} --min-points 9 -o fresh")
    assert contents() == contents("fresh")


@pytest.mark.parametrize("name", ["a.csv", "a.clusters.csv", "summary.csv"])
def test_the_users_own_files_are_left_alone(run, name):
    Path("clustered").mkdir()
    Path("clustered", name).write_text("mine")
    run(COMMAND, status=1)
    assert Path("clustered", name).read_text() == "mine"


@pytest.mark.parametrize("line", ["in -o in", "in/a.csv -o link", "alias/a.csv -o in"])
def test_an_input_is_never_overwritten(run, line):
    before = contents("in")
    Path("link").symlink_to("in")
    Path("alias").mkdir()
    Path("alias/a.csv").symlink_to("../in/a.csv")
    assert "never overwritten" in run(f"smlm hdbscan {line} --overwrite", status=1)
    assert contents("in") == before


def test_inputs_of_one_name_get_outputs_of_their_own(run):
    for name in ("a.txt", "summary.csv", "a.clusters.csv"):
        shutil.copy("in/b.csv", Path("in", name))
    run("smlm hdbscan 'in/day 2/a.csv'")
    run("smlm hdbscan in/a.csv in/a.txt in/summary.csv in/a.clusters.csv in/a.csv --overwrite")
    rows = summary()
    assert len(rows) == 5
    assert len(contents()) == 10
    for row in rows.itertuples():
        assert pd.read_csv(Path("clustered", row.output)).iloc[:, :2].equals(pd.read_csv(row.input).iloc[:, :2])
    assert "2 already finished" in run("smlm hdbscan in/a.txt 'in/day 2/a.csv'")


def test_outputs_are_not_taken_for_inputs(run):
    run("smlm hdbscan . -o out")
    assert run("smlm hdbscan . -o out2").count("->") == 3


def test_names_stay_text(run):
    name = "=cmd|'$x^$'\x1b[2J\n\udce9净.csv"
    Path(name).write_text("@a,-b\n" + "1,2\n" * 5)
    printed = run("dbscan . --columns 0,1 --plot")
    assert "\x1b" not in printed
    assert summary()["output"][0].startswith("'=cmd")
    assert Path("clustered", name).with_suffix(".clusters.csv").read_text().startswith("cluster,count,'@a,'-b\n")


KILLED_AT = """
import os, signal, sys
from denscan.cli import main
left = int(sys.argv.pop())
def count(event, arguments):
    global left
    if event == "os.rename" and (left := left - 1) < 0:
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(count)
main()
"""


@pytest.mark.parametrize("renames", range(4))
@pytest.mark.parametrize("overwrite", [[], ["--overwrite"]])
def test_a_killed_run_leaves_nothing_partial_and_is_finished_by_the_next(run, renames, overwrite):
    run(f"{COMMAND} -o whole")
    if overwrite:
        run(f"{COMMAND} --min-points 9")
    old = contents()
    arguments = [*COMMAND.split(), *overwrite, "--n-jobs", "1", str(renames)]
    assert subprocess.run([sys.executable, "-c", KILLED_AT, *arguments], check=False).returncode == -signal.SIGKILL
    assert contents().items() <= contents("whole").items() | old.items()
    run(" ".join([COMMAND, *overwrite]))
    assert contents() == contents("whole")
    assert not list(Path("clustered").rglob("*.partial"))


def test_a_full_disk(run):
    smlm.write(smlm.simulate(5000), "in/large.csv")
    limited = "from resource import *; setrlimit(RLIMIT_FSIZE, (99_000,) * 2); from denscan.cli import main; main()"
    result = subprocess.run(
        [sys.executable, "-c", limited, *COMMAND.split()], capture_output=True, text=True, check=False
    )
    assert (result.returncode, result.stderr) == (1, f"in/large.csv: {os.strerror(errno.EFBIG)}\n")
    assert not [*Path("clustered").rglob("large*"), *Path("clustered").rglob("*.partial")]
    assert "1 done, 3 already finished" in run(COMMAND)


def test_a_record_of_format_1_is_resumed_and_a_later_one_refused(run):
    stat = Path("in/a.csv").stat()
    record = {
        "version": 1,
        "stem": "a",
        "input": str(Path("in/a.csv").absolute()),
        "sources": {"a.csv": [stat.st_size, stat.st_mtime_ns]},
        "command": "smlm hdbscan",
        "parameters": {"min_points": "5", "use_3d": "False"},
        "outputs": {"a.csv": 3},
        "summary": {"status": "done", "clusters": 77},
    }
    path = Path("clustered/.denscan/ca978112ca1bbdcafac231b3.json")
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps(record))
    Path("clustered/a.csv").write_text("old")
    assert "1 already finished" in run("smlm hdbscan in/a.csv")
    assert summary()["clusters"].tolist() == [77]
    path.write_text(json.dumps(record | {"outputs": {"../in/b.csv": 3}}))
    run("smlm hdbscan in/a.csv --overwrite")
    assert Path("in/b.csv").exists()
    path.write_text(json.dumps(record | {"version": 2}))
    assert "upgrade denscan" in run("smlm hdbscan in/a.csv", status=1)


@pytest.fixture
def many():
    for seed in range(20):
        shutil.copy("in/a.csv" if seed % 2 else "in/b.csv", f"in/{seed}.csv")


@pytest.mark.usefixtures("many")
@pytest.mark.parametrize("victim", ["None", "os.getpid()", "parent"])
def test_many_small_files_in_processes_of_which_one_is_killed(run, victim):
    code = (
        "import os, sys; from denscan.cli import main; parent = os.getpid()\n"
        "def strike(event, arguments):\n"
        "    if event == 'open' and str(arguments[0]).endswith('/15.csv') and os.getppid() == parent:\n"
        f"        {victim} and os.kill({victim}, 9)\n"
        "sys.addaudithook(strike); main()"
    )
    # Reading to the end of the output also waits for every process that holds it open.
    command = [sys.executable, "-c", code, *COMMAND.split(), "--n-jobs", "2"]
    status = subprocess.run(command, capture_output=True, timeout=60, check=False).returncode
    assert status == (-signal.SIGKILL if victim == "parent" else 0)
    assert ("23 already finished" in run(f"{COMMAND} --n-jobs 1")) == (status == 0)
    run(f"{COMMAND} --n-jobs 1 -o alone")
    assert contents() == contents("alone")
