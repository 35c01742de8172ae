"""AnnData files. Unless the whole is asked for, only the chosen matrix is loaded, and no graph, embedding or image."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import anndata
import h5py
import numpy as np
from anndata.io import read_elem
from scipy import sparse

from spotcube.io import slots
from spotcube.io.archives import open_hdf5
from spotcube.io.contents import Contents, Expression, InputError, Matrix, Request
from spotcube.io.datasets import check_format_version
from spotcube.io.files import check_size, damaged, parsing
from spotcube.io.formats.annotated import as_layer, in_order, main_matrix, needed, read_anndata, with_coordinates
from spotcube.io.formats.reader import HDF5_SUFFIXES, Reader, suffix_of
from spotcube.io.matrices import from_dense
from spotcube.io.text_tables import COMPRESSED

_KIND = "an .h5ad file"
_PEEK = 200_000


@contextmanager
def anndata_reading(kind: str = _KIND) -> Iterator[None]:
    with parsing(kind), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about old formats and repeated names, which are handled
        try:
            yield
        except (InputError, MemoryError, OSError):
            raise
        except Exception as error:  # anndata has no public type for an element that it cannot read
            raise damaged(f"{kind} that this anndata can read", error) from None


def _takes(path: Path) -> bool:
    suffix = suffix_of(path)
    if suffix not in HDF5_SUFFIXES or path.suffix.lower() in COMPRESSED:
        return suffix == ".h5ad"
    with parsing(f"an {suffix} file"), h5py.File(path, "r") as file:
        return "obs" in file and "var" in file


def _read(path: Path, request: Request) -> Contents:
    file = open_hdf5(path, request, _KIND)
    with anndata_reading():
        for place in ("X", "raw/X", "raw.X", *(f"layers/{name}" for name in file.get("layers", ()))):
            if place in file:
                check_header(file[place])
        record = read_elem(file["uns"][slots.SPOTCUBE]) if slots.SPOTCUBE in file.get("uns", ()) else {}
    check_format_version(record)
    with anndata_reading():
        # Before anndata 0.7 a table was one record array with its categories elsewhere: only a whole read mends it.
        if request.whole or isinstance(file["obs"], h5py.Dataset):
            return read_anndata(anndata.read_h5ad(file.filename))
        return _read_lazily(file, record)


def check_header(node: Any) -> None:
    """Of a matrix in HDF5 or in Zarr, where a sparse one is a group."""
    if not hasattr(node, "ndim"):
        cells, genes = node.attrs.get("shape", node.attrs.get("h5sparse_shape"))
        check_size(int(cells), int(genes), node["data"].shape[0])
    elif node.ndim == 2:
        check_size(*node.shape)


def _read_lazily(file: h5py.File, record: Mapping[str, Any]) -> Contents:
    def elements(group: str) -> dict[str, Any]:
        return {name: read_elem(node) for name, node in needed(group, file.get(group, {}), record).items()}

    def matrix(name: str, node: Any, var: h5py.Group) -> Matrix:
        return main_matrix(name, partial(_load, node, var), partial(_peek, node))

    matrices = [matrix("X", file["X"], file["var"])] if "X" in file and getattr(file["X"], "ndim", 2) == 2 else []
    if isinstance(file.get("raw"), h5py.Group) and "X" in file["raw"]:
        matrices.append(matrix("raw", file["raw/X"], file["raw/var"]))
    layers = in_order(file.get("layers", {}))
    matrices += [as_layer(matrix(name, node, file["var"]), record) for name, node in layers]
    return with_coordinates(Contents(read_elem(file["obs"]), matrices, elements("obsm"), elements("uns")))


def _peek(node: h5py.Dataset | h5py.Group) -> np.ndarray:
    with anndata_reading():
        values = node["data"][:_PEEK] if isinstance(node, h5py.Group) else node[: 1 + _PEEK // (node.shape[1] + 1)]
        return np.asarray(values, float).ravel()


def _load(node: h5py.Dataset | h5py.Group, var: h5py.Group) -> Expression:
    with anndata_reading():
        return Expression(_as_csr(read_elem(node) if isinstance(node, h5py.Group) else node), read_elem(var))


def _as_csr(values: Any) -> sparse.csr_matrix:
    if not sparse.issparse(values):
        return from_dense(values)
    values.check_format()  # SciPy's compiled code trusts the indices
    return sparse.csr_matrix(values)


READER = Reader(_takes, _read)
