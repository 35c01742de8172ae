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
from spotcube.io.contents import Contents, Expression, InputError, Matrix
from spotcube.io.datasets import check_format_version
from spotcube.io.files import check_size, damaged, parsing
from spotcube.io.formats.annotated import as_layer, in_order, main_matrix, needed, read_anndata, with_coordinates
from spotcube.io.matrices import from_dense

_KIND = "an .h5ad file"
_PEEK = 200_000


@contextmanager
def _anndata_reading() -> Iterator[None]:
    with parsing(_KIND), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about old formats and repeated names, which are handled
        try:
            yield
        except (InputError, MemoryError, OSError):
            raise
        except Exception as error:  # anndata has no public type for an element that it cannot read
            raise damaged(f"{_KIND} that this anndata can read", error) from None


def read_h5ad(file: h5py.File, path: Path, whole: bool) -> Contents:
    """`file` must stay open for as long as the contents is used."""
    with _anndata_reading():
        for place in ("X", "raw/X", "raw.X", *(f"layers/{name}" for name in file.get("layers", ()))):
            if place in file:
                _check_header(file[place])
        record = read_elem(file["uns"][slots.SPOTCUBE]) if slots.SPOTCUBE in file.get("uns", ()) else {}
    check_format_version(record)
    with _anndata_reading():
        # Before anndata 0.7 a table was one record array with its categories elsewhere: only a whole read mends it.
        if whole or isinstance(file["obs"], h5py.Dataset):
            return read_anndata(anndata.read_h5ad(path))
        return _read_lazily(file, record)


def _check_header(node: h5py.Dataset | h5py.Group) -> None:
    if isinstance(node, h5py.Group):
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
    with _anndata_reading():
        values = node["data"][:_PEEK] if isinstance(node, h5py.Group) else node[: 1 + _PEEK // (node.shape[1] + 1)]
        return np.asarray(values, float).ravel()


def _load(node: h5py.Dataset | h5py.Group, var: h5py.Group) -> Expression:
    with _anndata_reading():
        return Expression(_as_csr(read_elem(node) if isinstance(node, h5py.Group) else node), read_elem(var))


def _as_csr(values: Any) -> sparse.csr_matrix:
    if not sparse.issparse(values):
        return from_dense(values)
    values.check_format()  # SciPy's compiled code trusts the indices
    return sparse.csr_matrix(values)
