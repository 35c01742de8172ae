"""Which reader a path goes to."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
from anndata import AnnData

from spotcube.errors import listing
from spotcube.io.contents import Contents, InputError, Request
from spotcube.io.files import check_file, parsing, reading
from spotcube.io.formats import tenx
from spotcube.io.formats.annotated import read_anndata
from spotcube.io.formats.h5ad import read_h5ad
from spotcube.io.formats.text_matrix import read_text_matrix
from spotcube.io.text_tables import COMPRESSED, TABLE_SUFFIXES

HDF5_SUFFIXES = (".h5ad", ".h5", ".hdf5")
SUFFIXES = (*HDF5_SUFFIXES, ".rds", ".mtx", *TABLE_SUFFIXES)


def split_name(path: Path) -> tuple[str, str]:
    """The name without its format's suffixes, and the format's suffix in lower case, or "" for an unknown one."""
    bare = Path(path.stem if path.suffix.lower() in COMPRESSED else path.name)
    return (bare.stem, bare.suffix.lower()) if bare.suffix.lower() in SUFFIXES else (bare.name, "")


def subject(given: Path | str | AnnData) -> str:
    """What messages call an input."""
    return f"the AnnData of {given.n_obs:,} by {given.n_vars:,}" if isinstance(given, AnnData) else str(given)


def files_of(path: Path, request: Request) -> list[Path]:
    with reading(path):
        file = tenx.find_matrix(path, request) if path.is_dir() else path
        return [file, *(tenx.companions(file) if split_name(file)[1] in (".mtx", ".h5", ".hdf5") else [])]


@contextmanager
def open_contents(given: Path | str | AnnData, request: Request) -> Iterator[Contents]:
    """An InputError raised in the block is given the input's name."""
    if isinstance(given, AnnData):
        with reading(subject(given)):
            yield read_anndata(given)
        return
    with reading(path := Path(given)):
        file = tenx.find_matrix(path, request) if path.is_dir() else path
    with reading(file):
        check_file(file)
        suffix = split_name(file)[1]
        if suffix in HDF5_SUFFIXES:
            with _open_hdf5(file, suffix) as hdf5:
                yield _read_hdf5(hdf5, file, request)
        elif suffix == ".rds":
            from spotcube.io.formats.rds import read_rds  # rdata is slow to import

            yield read_rds(file)
        elif suffix == ".mtx":
            yield tenx.read_mtx(file)
        elif suffix in TABLE_SUFFIXES:
            yield read_text_matrix(file, request.table, request.columns)
        else:
            raise InputError(f"is not of a format that spotcube reads: {listing(SUFFIXES, 20)}, or a 10x folder.")


def _open_hdf5(path: Path, suffix: str) -> h5py.File:
    if path.suffix.lower() in COMPRESSED:
        raise InputError(f"is compressed, and {suffix} files are read in place. Unpack it first.")
    with parsing(f"an {suffix} file"):
        return h5py.File(path, "r")


def _read_hdf5(file: h5py.File, path: Path, request: Request) -> Contents:
    with parsing("an .h5ad or a 10x .h5 file"):
        is_anndata = "obs" in file and "var" in file
        if not is_anndata and not tenx.is_tenx(file):
            raise InputError(f"holds no counts: it is neither AnnData nor a 10x matrix, but has {listing(file)}.")
    return read_h5ad(file, path, request.whole) if is_anndata else tenx.read_h5(file, path)
