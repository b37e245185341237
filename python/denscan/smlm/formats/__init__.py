"""The localization formats, told apart by content."""

from pathlib import Path

from denscan._core import Runtime
from denscan._extras import require
from denscan.smlm.formats import minflux
from denscan.smlm.formats.decode import read_decode
from denscan.smlm.formats.hdf5 import member, open_hdf5
from denscan.smlm.formats.isolation import isolated
from denscan.smlm.formats.named import has_length_units, interpret, recognise
from denscan.smlm.formats.picasso import read_picasso
from denscan.smlm.formats.shareloc import has_manifest, read_shareloc
from denscan.smlm.formats.smap import read_smap
from denscan.smlm.formats.source import Hints, Source
from denscan.smlm.formats.text import has_vendor_header, read_text_source
from denscan.tables.arrays import load_npy, npy_table
from denscan.tables.limits import Refusal
from denscan.tables.opening import container, open_table
from denscan.tables.table import Table


def open_source(path: Path, hints: Hints, runtime: Runtime) -> Source:
    match container(path):
        case "text":
            return read_text_source(path, hints, runtime)
        case "hdf5":
            require("h5py", extra="hdf5")
            return isolated(_read_hdf5, path, hints)
        case "mat":
            return isolated(read_smap, path)
        case "zip":
            return read_shareloc(path)
        case "npy":
            array = load_npy(path)
            if set(array.dtype.names or ()) >= minflux.MARKS:
                return minflux.read_minflux(array)
            return interpret(npy_table(array), hints, path)
        case _:
            from denscan.smlm.formats import stored

            table = open_table(path, runtime)
            return stored.open_stored(table) or interpret(table, hints, path)


def is_localization_file(path: Path) -> bool:
    """Say whether the file is one that only `open_source` can read."""
    match container(path):
        case "text":
            return has_vendor_header(path)
        case "zip":
            return has_manifest(path)
        case kind:
            return kind in ("hdf5", "mat")


def holds_localizations(table: Table) -> bool:
    # ThunderSTORM's kind of name also serves map coordinates, as in "x [m]".
    by_vendor = recognise(table.titles) not in (None, "thunderstorm")
    return by_vendor or has_length_units(table) or table.positions.keys() >= minflux.MARKS


def _read_hdf5(path: Path, hints: Hints) -> Source:
    with open_hdf5(path) as file:
        if member(file, "locs") is not None:
            return read_picasso(path, file, hints)
        if member(file, "data/xyz") is not None and member(file, "meta") is not None:
            return read_decode(file, hints)
        if member(file, "groups") is not None:
            raise Refusal("this Picasso file has only /groups, and no localizations")
        raise Refusal("the HDF5 file has neither Picasso's /locs nor DECODE's /data/xyz")
