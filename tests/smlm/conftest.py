import zipfile

import pytest

ZIPPED = {".mat": "smap_v73.mat.zip", ".npy": "minflux_aggregates.npy.zip"}


@pytest.fixture
def sample(shared, tmp_path):
    """Gives the path of a real localization file."""

    def find(name):
        path = shared / "data/smlm/formats" / name
        if path.suffix in (".hdf5", ".h5") or name == "smap_dstorm_data.mat":
            pytest.importorskip("h5py")
        if path.exists():
            return path
        with zipfile.ZipFile(path.with_name(ZIPPED[path.suffix])) as archive:
            return type(path)(archive.extract(name, tmp_path))

    return find
