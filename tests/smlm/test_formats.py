"""Each format against values worked out from the raw bytes of real files, or from its definition."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from denscan import smlm

_ = None
# Rows, then x, y, z in nm and the frame of the first and of the last row.
SAMPLES = {
    "thunderstorm_2d.csv": (1000, (20718.527, 21925.144, _, 1), (37751.285, 25050.924, _, 25)),
    "thunderstorm_quoted_header.csv": (19, (1320.110, 26344.712, _, 2001), (16566.237, 1432.208, _, 2001)),
    "thunderstorm_cr.csv": (2, (5177.758, 5767.260, _, 1), (19380.532, 14945.740, _, 2)),
    "thunderstorm_3d_by_picasso.csv": (500, (1459.386, 11584.353, 509.808, 1), (8832.302, 1501.708, -1085.569, 83)),
    "picasso_2d.hdf5": (564, (730.344, 689.835, _, 12), (2013.307, 3316.411, _, 991)),
    "picasso_picked.hdf5": (2378, (1769.342, 1028.415, _, 33), (1993.758, 2260.200, _, 4933)),
    "picasso_3d.hdf5": (500, (1459.386, 11584.353, 509.808, 1), (8832.302, 1501.708, -1085.569, 83)),
    "nstorm.txt": (1000, (27417.5, 11787.3, _, 2), (27884.0, 19164.9, _, 6566)),
    "nstorm_cr.txt": (6, (21837.7, 26818.7, _, 2), (22805.6, 14087.2, _, 3)),
    "elyra.txt": (15, (15850.6, 23502.1, _, 1), (5369.8, 8439.4, _, 1)),
    "oni.csv": (14, (40918.949, 56104.691, _, 1549), (38854.145, 70050.383, _, 1)),
    "rapidstorm.txt": (14, (9657.4, 24533.5, _, 1), (10665.5, 19638.0, _, 1)),
    "rapidstorm_uncertainty.txt": (200, (7968.46, 8205.47, _, 1), (8016.06, 8232.07, _, 15)),
    "smap_dstorm_data.mat": (4884, (1459.386, 11584.353, 509.808, 1), (22796.486, 23706.922, -2139.861, 1001)),
    "smap_v5_by_picasso_sml.mat": (500, (1459.386, 11584.353, 509.808, 1), (8832.302, 1501.708, -1085.569, 83)),
    "decode.h5": (96, (-18.949, 16250.685, 111.926, 295), (-26.551, 16338.724, -27.075, 19553)),
    "shareloc_eiffel.smlm": (31464, (3092.630, 20595.383, _, 1), (10632.562, 20620.793, _, 273)),
    "shareloc_locan.smlm": (10, (1653.340, 8879.340, _, 1), (14215.5, 7666.730, _, 1)),
    "2D_aggregates.npy": (7583, (2811.690, -7089.0, _, 1), (1934.1, -9470.851, _, 1)),
    "3D_aggregates.npy": (12219, (1625.430, -4057.066, 165.264, 1), (1276.385, -2332.020, -244.186, 1)),
    "minflux_3d_iterations.npy": (100, (2845.459, -10384.061, 18.716, 1), (2654.047, -7563.210, 29.691, 1)),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_real_files_give_their_positions_and_frames(sample, name):
    rows, *ends = SAMPLES[name]
    emitters = smlm.read(sample(name)).emitters
    assert len(emitters) == rows
    for row, (*position, frame) in zip((0, -1), ends, strict=True):
        axes = [axis for axis, value in zip("xyz", position, strict=True) if value is not None]
        assert [axis for axis in "xyz" if axis in emitters] == axes
        assert_allclose(1000 * emitters[axes].iloc[row], position[: len(axes)], rtol=0, atol=0.005)
        assert emitters["frame"].iloc[row] == frame


@pytest.mark.parametrize("name", SAMPLES)
def test_real_files_survive_a_table_and_parquet(sample, name, tmp_path):
    config = smlm.DBSCANConfig(200, min_points=2, remove_unclustered=True)
    labelled, _ = smlm.cluster(smlm.read(sample(name)), config)
    table = pd.read_csv(smlm.write(labelled, tmp_path / "out.csv", format="csv"))
    assert list(table.columns[[0, 1, -1]]) == ["x [nm]", "y [nm]", "cluster_id"]
    assert_array_equal(table["cluster_id"], labelled.emitters["id"])
    again = smlm.read(tmp_path / "out.csv").emitters
    assert_allclose(again[["x", "y", "frame", "id"]], labelled.emitters[["x", "y", "frame", "id"]], rtol=1e-15)
    stored = smlm.read(smlm.write(labelled, tmp_path / "out.parquet"))
    pd.testing.assert_frame_equal(stored.emitters, labelled.emitters, check_exact=True)
    assert (stored.metadata, stored.camera) == (labelled.metadata, labelled.camera)


def test_channels_become_datasets_in_sorted_order(sample):
    nstorm, oni = smlm.read(sample("nstorm_cr.txt")), smlm.read(sample("oni.csv"))
    assert nstorm.metadata["channels"] == ["Alexa405/Alexa647", "Cy3/Alexa647", "Non Specific Activation"]
    assert np.bincount(nstorm.emitters["dataset"]).tolist() == [0, 3, 2, 1]
    assert (oni.metadata["channels"], oni.n_datasets) == ([0, 1], 2)
    assert np.bincount(oni.emitters["dataset"]).tolist() == [0, 9, 5]


def test_other_columns_keep_their_names(sample):
    first = smlm.read(sample("thunderstorm_2d.csv")).emitters.iloc[0]
    expected = {"source_id": 1, "id": 0, "sigma [nm]": 5.313, "sigma_y": 0.004774, "photons": 71.909, "bg": 105.111}
    assert first[list(expected)].to_dict() == pytest.approx(expected)
    assert smlm.read(sample("minflux_3d_iterations.npy")).emitters["track_id"].nunique() == 11


def test_picasso_metadata(sample):
    smld = smlm.read(sample("picasso_2d.hdf5"))
    assert (smld.metadata["pixel_size_nm"], smld.n_frames) == (130, 1000)
    assert_allclose(smld.camera.pixel_edges_x, np.arange(33) * 0.13)
    assert_allclose(smlm.read(sample("picasso_2d.hdf5"), pixel_size_nm=260).emitters["x"], 2 * smld.emitters["x"])


def test_rapidstorm_lines_may_end_in_spaces(sample, tmp_path):
    (tmp_path / "a.txt").write_bytes(sample("rapidstorm.txt").read_bytes().replace(b"\n", b"  \n"))
    assert_array_equal(smlm.read(tmp_path / "a.txt").positions(), smlm.read(sample("rapidstorm.txt")).positions())


def test_real_files_without_localizations(sample):
    assert len(smlm.read(sample("decode_empty.h5"))) == 0
    with pytest.raises(ValueError, match="track file"):
        smlm.read(sample("rapidstorm_tracks.txt"))


def picasso(path, **attributes):
    h5py = pytest.importorskip("h5py")
    locs = np.array([(0, 1, 2, 30), (4, 3, 4, 50)], [("frame", "u4"), ("x", "f4"), ("y", "f4"), ("z", "f4")])
    with h5py.File(path, "w") as file:
        file["locs"] = locs
        file.attrs.update(attributes)
    return path


def test_picasso_units(tmp_path):
    path = picasso(tmp_path / "a.hdf5")
    with pytest.raises(ValueError, match=r"no Pixelsize is in a\.yaml.*pixel_size_nm"):
        smlm.read(path)
    marker = tmp_path / "ran"
    (tmp_path / "a.yaml").write_text(
        f"Pixelsize: 1\nCamera.Pixelsize: 7\nx: !!python/object/apply:os.mkdir ['{marker}']\n---\nPixelsize: 100\n"
    )
    assert smlm.read(path).positions(True).tolist() == [[0.1, 0.2, 0.03], [0.3, 0.4, 0.05]]
    assert not marker.exists()
    assert smlm.read(picasso(path, picasso_format=np.bytes_("1.0"))).emitters["x"].tolist() == [0.001, 0.003]
    with pytest.raises(ValueError, match="newer"):
        smlm.read(picasso(path, picasso_format="2.0"))


def test_hdf5_links_to_other_files_are_not_followed(tmp_path):
    h5py = pytest.importorskip("h5py")
    other = picasso(tmp_path / "other.hdf5")
    with h5py.File(tmp_path / "a.hdf5", "w") as file:
        file["locs"] = h5py.ExternalLink(other, "locs")
    with pytest.raises(ValueError, match="links are not followed"):
        smlm.read(tmp_path / "a.hdf5", pixel_size_nm=100)


@pytest.mark.parametrize(
    ("text", "options", "format", "expected"),
    [
        ("ID,frame,xnm,ynm,znm,phot,bg,locprecnm \n1,3,10,20,0,5,6,7\n", {}, "smap", {"x": 0.01, "sigma_y": 0.007}),
        ("xnm,ynm,znm,frame,layer\n10,20,30,3,2\n", {}, "smap", {"z": 0.03, "dataset": 1, "layer": 2}),
        ("Channel Name\tX\tY\tXc\tYc\tZ\tZc\tZwc\nA\t1\t1\t10\t20\t1\t2\t30\n", {}, "nstorm", {"x": 0.01, "z": 0.03}),
        (
            "Channel,Frame,X (nm),Y (nm),X (pix),Y (pix),X precision (nm)\n0,0,10,20,1,2,5\n",
            {},
            "oni",
            {"x": 0.01, "frame": 1, "sigma_x": 0.005, "X (pix)": 1},
        ),
        (
            "First Frame\tPosition X [nm]\tPosition Y [nm]\tPosition Z [nm]\n2\t10\t20\t30\n\nVoxelSizeX : 0.1\n",
            {},
            "elyra",
            {"z": 0.03, "frame": 2},
        ),
        (
            '# DECODE EmitterSet\n# 1\n# {"xy_unit": "px", "px_size": [100, 200]}\nx,y,z,phot,frame_ix\n1,1,30,5,0\n',
            {},
            "decode",
            {"x": 0.1, "y": 0.2, "z": 0.03, "frame": 1},
        ),
        (
            '"x [um]"\t"y [px]"\t"intensity [ADU]"\n1\t2\t3\n',
            {"pixel_size_nm": 80},
            "thunderstorm",
            {"x": 1, "y": 0.16},
        ),
        ("x_nm,y_nm,Track ID\n1,2,7\n", {}, "table", {"track_id": 7}),
        ("X_NM;y (µm);Frame\n10;2;2001.0\n", {}, "table", {"x": 0.01, "y": 2, "frame": 2001}),
        ("x,y\n1,2\n", {"unit": "px", "pixel_size_nm": 100}, "table", {"y": 0.2}),
        (
            "a,b,t\n1,2,7\n",
            {"unit": "nm", "columns": {"x": "B", "y": 0, "frame": "t"}},
            "table",
            {"x": 0.002, "frame": 7},
        ),
        ("5,6,7\n", {"unit": "um", "columns": (2, 1)}, "table", {"x": 7, "y": 6, "0": 5}),
    ],
)
def test_text_variants(tmp_path, text, options, format, expected):
    (tmp_path / "data").write_bytes(text.encode())
    smld = smlm.read(tmp_path / "data", **options)
    assert (len(smld), smld.metadata["format"]) == (1, format)
    assert smld.emitters.iloc[0][list(expected)].to_dict() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("x,y\n1,2\n", "'x' has no unit"),
        ("x [mm],y [mm]\n1,2\n", "unknown unit 'mm'"),
        ("x [px],y [px]\n1,2\n", r"data-protocol\.txt: pass pixel_size_nm"),
        ("x_nm,x_um,y_nm\n1,2,3\n", "more than one column could be x"),
        ("x [nm],frame\n1,2\n", "no column is y"),
        ("1,2\n3,4\n", "no header"),
        ("x_nm,y_nm\n1,\n3,\n", "'y_nm' has no values"),
        ("x [nm],y [nm],frame\n1,2,1\n3,4,\n", "line 3: column 'frame' is empty"),
        ("First Frame\tPosition X [nm]\tPosition Y [nm]\n1\t1\t1\n\0\n2\t2\t2\n", "damaged"),
        (
            '# <localizations><field identifier="Position-0-0"/><field identifier="Position-1-0"/></localizations>',
            "unknown unit None",
        ),
    ],
)
def test_bad_text_names_the_file_and_the_cause(tmp_path, text, message):
    (tmp_path / "data.csv").write_text(text)
    with pytest.raises(ValueError, match=rf"data\.csv: .*{message}"):
        smlm.read(tmp_path / "data.csv")


def test_thunderstorm_takes_its_pixel_size_from_the_protocol(tmp_path):
    (tmp_path / "a.csv").write_text("x [px],y [px]\n1,2\n")
    (tmp_path / "a-protocol.txt").write_text(json.dumps({"cameraSettings": {"offset": 4, "pixelSize": 80.0}}))
    smld = smlm.read(tmp_path / "a.csv")
    assert smld.positions().tolist() == [[0.08, 0.16]]
    assert smlm.read(smlm.write(smld, tmp_path / "b.csv")).metadata["pixel_size_nm"] == 80


def test_flat_minflux_keeps_final_rows_and_voids_invalid_ones(tmp_path):
    kind = [("itr", "i4"), ("fnl", "?"), ("vld", "?"), ("tid", "i4"), ("loc", "f8", 3)]
    rows = [(0, False, True, 7, (9, 9, 0)), (1, True, True, 7, (1e-6, 2e-6, 0)), (1, True, False, 8, (3e-6, 4e-6, 0))]
    np.save(tmp_path / "a.npy", np.array(rows, kind))
    emitters = smlm.read(tmp_path / "a.npy").emitters
    assert_allclose(emitters[["x", "y", "track_id"]], [[1, 2, 7], [np.nan, np.nan, 8]])
    assert "z" not in emitters


def test_shareloc_tables_are_channels_with_offsets_and_units(tmp_path):
    layout = {"mode": "binary", "headers": ["x", "y"], "dtype": ["float32"] * 2, "shape": [1, 1], "units": ["um", ""]}
    entry = {"type": "table", "format": "f", "rows": 1, "name": "t.bin"}
    files = [entry | {"channel": "red", "offset": {"x": 10}}, {"type": "image"}, entry | {"channel": "blue"}]

    def read(files):
        with zipfile.ZipFile(tmp_path / "a.smlm", "w") as archive:
            archive.writestr("manifest.json", json.dumps({"formats": {"f": layout}, "files": files}))
            archive.writestr("t.bin", np.array([1, 500], "<f4").tobytes())
        return smlm.read(tmp_path / "a.smlm")

    assert read(files).emitters[["x", "y", "dataset"]].to_numpy().tolist() == [[11, 0.5, 2], [1, 0.5, 1]]
    with pytest.raises(ValueError, match="has 8 bytes"):
        read([entry | {"rows": 2}])


def test_split_smap_saves_are_refused(tmp_path):
    from scipy.io import savemat

    savemat(tmp_path / "a_sml.mat", {"lds": 1, "partnames": "b"})
    with pytest.raises(ValueError, match="split over several files"):
        smlm.read(tmp_path / "a_sml.mat")


def test_a_dataframe_keeps_its_index():
    frame = pd.DataFrame({"x_nm": [10, 20], "Y_nm": [30.0, 40.0], "id": ["a", "b"], "channel": ["r", "g"]}, [7, 3])
    emitters = smlm.read(frame).emitters
    assert emitters.loc[3, ["x", "y", "dataset", "source_id", "id"]].tolist() == [0.02, 0.04, 1, "b", 0]
