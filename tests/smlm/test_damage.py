"""Damaged copies of good files give a ValueError that names the file, or the undamaged positions.

A changed digit or float is a different valid file, which no reader can tell. So where bytes are overwritten in a format
without checksums, the claim is only that the reader survives.
"""

import runpy
import shutil
import signal

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import savemat

from denscan import smlm
from denscan.smlm.formats import isolation

TEXT = ["thunderstorm_quoted_header.csv", "nstorm_cr.txt", "elyra.txt", "oni.csv", "rapidstorm.txt"]
CHECKED = ["shareloc_locan.smlm", "stored.parquet"]
BINARY = ["picasso_3d.hdf5", "decode.h5", "smap_v5_by_picasso_sml.mat", "minflux_3d_iterations.npy", *CHECKED]


@pytest.fixture
def good(sample, tmp_path, name):
    if name == "stored.parquet":
        return smlm.write(smlm.simulate(40), tmp_path / name)
    return shutil.copyfile(sample(name), tmp_path / name)


def positions_or_none(path, data):
    path.write_bytes(data)
    try:
        return smlm.read(path).positions()
    except ValueError as error:
        message = str(error)
    assert message.startswith(f"{path}: ")
    return None


@pytest.mark.parametrize("name", TEXT + BINARY)
def test_a_file_cut_short(good, name):
    data, expected = good.read_bytes(), smlm.read(good).positions()
    for length in np.random.default_rng(0).integers(len(data), size=40):
        found = positions_or_none(good, data[:length])
        if found is not None:
            # Text that is cut in a row's last cell is a shorter valid file.
            assert_array_equal(found, expected[: len(found)] if name in TEXT else expected)


@pytest.mark.parametrize("name", TEXT + BINARY)
def test_a_file_with_changed_bytes(good, name):
    data, expected = good.read_bytes(), smlm.read(good).positions()
    rng, refused = np.random.default_rng(1), 0
    for trial in range(60):
        damaged = np.frombuffer(data, np.uint8).copy()
        places = rng.integers(min(len(data), 2000) if trial % 2 else len(data), size=4)
        damaged[places] = rng.integers(256, size=4)
        found = positions_or_none(good, damaged.tobytes())
        refused += found is None
        if found is not None and name in CHECKED:
            assert_array_equal(found, expected)
    assert refused


def test_a_mat_file_on_which_scipy_crashes(tmp_path):
    path = tmp_path / "a_sml.mat"
    savemat(path, {"saveloc": {"loc": {"xnm": np.arange(9.0), "ynm": np.arange(9.0)}}})
    data = path.read_bytes()
    # The tag of nine doubles gets a type that does not exist.
    assert positions_or_none(path, data.replace(b"\x09\0\0\0\x48\0\0\0", b"\x09\x7f\0\0\x48\0\0\0")) is None
    assert len(positions_or_none(path, data)) == 9


@pytest.mark.parametrize("fault", [f"import signal; signal.raise_signal({signal.SIGSEGV})", "while True: pass"])
def test_a_reader_that_crashes_or_spins(tmp_path, monkeypatch, fault):
    monkeypatch.setattr(isolation, "_SECONDS", 0.2)
    (tmp_path / "reader.py").write_text(fault)
    with pytest.raises(ValueError, match="crashed or did not finish"):
        isolation.isolated(runpy.run_path, tmp_path / "reader.py")
