"""SMAP's _sml.mat, in either of MATLAB's layouts."""

from collections.abc import Container
from pathlib import Path

import numpy as np

from denscan.smlm.formats.hdf5 import load, member, numeric_datasets, open_hdf5
from denscan.smlm.formats.named import IN_NM, SMAP
from denscan.smlm.formats.source import Source, named_fields
from denscan.tables.arrays import ArrayTable
from denscan.tables.limits import Refusal, parsing
from denscan.tables.table import Column


def read_smap(path: Path) -> Source:
    with path.open("rb") as file:
        is_hdf5 = file.read(10) == b"MATLAB 7.3"
    arrays = _hdf5_fields(path) if is_hdf5 else _level_5_fields(path)
    if "xnm" not in arrays:
        raise Refusal("the MAT file has no saveloc.loc.xnm, so it is not a SMAP localization file")
    table = ArrayTable({name: values.ravel() for name, values in arrays.items() if values.size == arrays["xnm"].size})
    return Source("smap_mat", table, named_fields(table, SMAP, IN_NM))


def _refuse_split(variables: Container[str]) -> None:
    if "lds" in variables and "partnames" in variables:
        raise Refusal("this SMAP save is split over several files: save it again as one (MAT version 7.3)")


def _hdf5_fields(path: Path) -> dict[str, Column]:
    with open_hdf5(path) as file:
        _refuse_split(list(file))
        datasets = numeric_datasets(member(file, "saveloc/loc") or {})
        arrays = load({name: item for name, item in datasets.items() if item.attrs.get("MATLAB_class") != b"char"})
        # MATLAB stores an empty array as its dimensions.
        return {name: np.empty(0) if "MATLAB_empty" in datasets[name].attrs else arrays[name] for name in arrays}


def _level_5_fields(path: Path) -> dict[str, Column]:
    from scipy.io import loadmat

    with parsing("MAT"):
        variables = loadmat(path, variable_names=["saveloc", "lds", "partnames"], appendmat=False)
        _refuse_split(variables)
        if "saveloc" not in variables:
            return {}
        loc = variables["saveloc"][0, 0]["loc"][0, 0]
        return {
            name: loc[name]
            for name in loc.dtype.names
            if isinstance(loc[name], np.ndarray) and loc[name].dtype.kind in "biuf"
        }
