import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from scipy.spatial import ConvexHull
from scipy.spatial.distance import cdist

from denscan import smlm


def measured(nm, **columns):
    nm = np.asarray(nm, float)
    emitters = pd.DataFrame(nm / 1000 + 40, columns=list("xyz"[: nm.shape[1]])).assign(id=1, **columns)
    return smlm.cluster_table(smlm.SMLD(emitters), smlm.DBSCANConfig(1, use_3d=nm.shape[1] == 3)).iloc[0]


def test_a_square_and_a_cube():
    square = {"rg_nm": 63.246, "sd_major_nm": 44.721, "sd_minor_nm": 44.721, "hull_area_nm2": 1e4}
    square |= {"hull_perimeter_nm": 400, "diameter_nm": 112.838, "density_per_um2": 500, "n_frames": 1, "frame_sd": 0}
    row = measured([*itertools.product([0, 100], repeat=2), (50, 50)])
    assert row[list(square)].to_dict() == pytest.approx(square, rel=1e-5)
    assert np.isnan(row["nearest_cluster_nm"])
    cube = {"rg_nm": 86.603, "hull_volume_nm3": 1e6, "diameter_nm": 124.070, "density_per_um3": 8000}
    assert measured(list(itertools.product([0, 100], repeat=3)))[list(cube)].to_dict() == pytest.approx(cube, rel=1e-5)


def test_flat_clusters():
    line = measured(np.outer([0, 1, 7, 10], [3, 4]), photons=np.nan)
    assert line[["hull_area_nm2", "diameter_nm"]].tolist() == [0, 0]
    assert line["hull_perimeter_nm"] == pytest.approx(100)
    assert line[["density_per_um2", "photons_total", "photons_mean"]].isna().all()
    assert measured([(0.1, 0.2, 0.3)] * 7)[["rg_nm", "hull_perimeter_nm", "hull_volume_nm3"]].tolist() == [0, 0, 0]
    assert measured(np.random.default_rng(0).normal(size=(30, 2)) @ [[1, 2, 3], [3, -1, 2]])["hull_volume_nm3"] == 0


@given(arrays(np.int8, st.tuples(st.integers(1, 60), st.just(3)), elements=st.integers(-2, 2), fill=st.nothing()))
def test_hulls_of_lattice_points_equal_qhull(points):
    row = measured(points)
    for name, part in (("hull_volume_nm3", points), ("hull_area_nm2", points[:, :2])):
        is_flat = np.linalg.matrix_rank(part - part[0]) < part.shape[1]
        assert row[name] == pytest.approx(0 if is_flat else ConvexHull(part).volume, rel=1e-8, abs=0)


def test_a_hull_with_every_point_on_it():
    points = np.random.default_rng(0).normal(size=(5000, 3))
    points *= 100 / np.linalg.norm(points, axis=1, keepdims=True)
    assert measured(points)["hull_volume_nm3"] == pytest.approx(ConvexHull(points).volume, rel=1e-9)


@pytest.mark.parametrize(("use_3d", "per_dataset"), [(False, True), (True, True), (True, False)])
def test_the_table_equals_pandas_and_scipy(use_3d, per_dataset):
    smld = smlm.simulate(4000, n_datasets=2, use_3d=True, n_frames=40)
    smld.emitters = smld.emitters.sample(frac=1, random_state=0)
    smld.emitters.loc[::9, "photons"] = np.inf
    labelled, info = smlm.cluster(smld, smlm.HDBSCANConfig(min_points=8, use_3d=use_3d, per_dataset=per_dataset))
    members = labelled.emitters.query("id > 0").eval(f"dataset = dataset * {int(per_dataset)}")
    axes, rows = list("xyz"[: 2 + use_3d]), []
    for (dataset, id), group in members.groupby(["dataset", "id"]):
        nm, frames, photons = 1000 * group[axes].to_numpy(), group["frame"], group["photons"][np.isfinite]
        flat, hull, spread = ConvexHull(nm[:, :2]), ConvexHull(nm), np.linalg.eigvalsh(np.cov(nm.T, bias=True)) ** 0.5
        size = [hull.volume, (6 * hull.volume / np.pi) ** (1 / 3)] if use_3d else [2 * (hull.volume / np.pi) ** 0.5]
        rows.append(
            [dataset, id, len(nm), *nm.mean(axis=0), nm.var(axis=0).sum() ** 0.5, spread[-1], spread[0]]  # noqa: RUF005
            + [flat.volume, flat.area, *size, len(nm) / hull.volume * 1000 ** len(axes)]
            + [frames.min(), frames.max(), np.ptp(frames) + 1, frames.nunique(), frames.mean(), frames.std(ddof=0)]
            + [photons.sum(), photons.mean()]
        )
    expected, table = np.array(rows), smlm.cluster_table(labelled)
    assert_allclose(table.iloc[:, :-3], expected, rtol=1e-8)
    centres = expected[:, 3 : 3 + len(axes)]
    gaps = np.where(
        (expected[:, :1] == expected[:, 0]) & ~np.eye(len(rows), dtype=bool), cdist(centres, centres), np.inf
    )
    assert_allclose(table["nearest_cluster_nm"], gaps.min(axis=1))
    assert table["n_locs"].tolist() == info.cluster_sizes.tolist()
    assert table["persistence"].tolist() == labelled.metadata["hdbscan_cluster_persistence"].tolist()
