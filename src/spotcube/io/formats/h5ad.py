"""AnnData files. Only the matrix that is chosen is loaded, and none of the graphs, embeddings or images."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import anndata
import h5py
import numpy as np
import pandas as pd
from anndata.io import read_elem
from scipy import sparse

from spotcube.io import slots
from spotcube.io.counts import COUNTS_NAMES
from spotcube.io.datasets import check_format_version
from spotcube.io.files import check_size, damaged, parsing
from spotcube.io.matrices import from_dense
from spotcube.io.source import Claim, Expression, InputError, Matrix, Source

_KIND = "an .h5ad file"
_PEEK = 200_000
_COORDINATES = (slots.SPATIAL, "X_spatial", "coordinates")
_OBSM = (*_COORDINATES, slots.PROPORTIONS, slots.RNA_PROPORTIONS)
_PARTIAL_COUNTS = ("spliced", "unspliced", "ambiguous", "nascent", "mature")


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


def read_h5ad(file: h5py.File, path: Path) -> Source:
    """`file` must stay open for as long as the source is used."""
    with _anndata_reading():
        for place in ("X", "raw/X", "raw.X", *(f"layers/{name}" for name in file.get("layers", ()))):
            if place in file:
                _check_header(file[place])
        record = read_elem(file["uns"][slots.SPOTCUBE]) if slots.SPOTCUBE in file.get("uns", ()) else {}
    check_format_version(record, path)
    with _anndata_reading():
        return _read_old(path) if isinstance(file["obs"], h5py.Dataset) else _read_lazily(file, is_ours=bool(record))


def _check_header(node: h5py.Dataset | h5py.Group) -> None:
    if isinstance(node, h5py.Group):
        cells, genes = node.attrs.get("shape", node.attrs.get("h5sparse_shape"))
        check_size(int(cells), int(genes), node["data"].shape[0])
    elif node.ndim == 2:
        check_size(*node.shape)


def _read_lazily(file: h5py.File, is_ours: bool) -> Source:
    def elements(group: str, names: tuple[str, ...]) -> dict[str, Any]:
        return {name: read_elem(node) for name, node in file.get(group, {}).items() if is_ours or name in names}

    def matrix(name: str, node: Any, var: h5py.Group) -> Matrix:
        return _matrix(name, partial(_load, node, var), partial(_peek, node))

    matrices = [matrix("X", file["X"], file["var"])] if "X" in file and getattr(file["X"], "ndim", 2) == 2 else []
    if isinstance(file.get("raw"), h5py.Group) and "X" in file["raw"]:
        matrices.append(matrix("raw", file["raw/X"], file["raw/var"]))
    layers = _in_order(file.get("layers", {}))
    matrices += [_as_layer(matrix(name, node, file["var"])) for name, node in layers]
    return _source(read_elem(file["obs"]), matrices, elements("obsm", _OBSM), elements("uns", (slots.CELL_TYPE_NAMES,)))


def _read_old(path: Path) -> Source:
    """Before anndata 0.7 a table was one record array with its categories elsewhere, which only a whole read mends."""
    data = anndata.read_h5ad(path)

    def matrix(name: str, values: Any, var: pd.DataFrame) -> Matrix:
        return _matrix(name, lambda: Expression(_as_csr(values), var))

    matrices = [] if data.X is None else [matrix("X", data.X, data.var)]
    if data.raw is not None:
        matrices.append(matrix("raw", data.raw.X, data.raw.var))
    matrices += [_as_layer(matrix(name, values, data.var)) for name, values in _in_order(data.layers)]
    obsm = {name: value for name, value in data.obsm.items() if name in _OBSM}
    uns = {name: value for name, value in data.uns.items() if name == slots.CELL_TYPE_NAMES}
    return _source(data.obs, matrices, obsm, uns)


def _source(obs: pd.DataFrame, matrices: list[Matrix], obsm: dict[str, Any], uns: dict[str, Any]) -> Source:
    kept = {name: value for name, value in obsm.items() if name not in _COORDINATES}
    if found := [name for name in _COORDINATES if name in obsm]:
        kept[slots.SPATIAL] = obsm[found[0]]
    return Source(obs, matrices, kept, uns)


def _in_order(layers: Mapping[str, Any]) -> list[tuple[str, Any]]:
    return [(name, layers[name]) for name in sorted(filter(None, layers), key=str.lower)]


def _matrix(name: str, load: Callable[[], Expression], peek: Callable[[], np.ndarray] | None = None) -> Matrix:
    return Matrix(name, ".raw" if name == "raw" else name, Claim.MAIN, load, peek)


def _as_layer(matrix: Matrix) -> Matrix:
    name = matrix.name.lower()
    claim = Claim.NAMED if name in COUNTS_NAMES else Claim.DERIVED if name in _PARTIAL_COUNTS else Claim.OTHER
    return Matrix(matrix.name, f"the layer '{matrix.name}'", claim, matrix.load, matrix.peek)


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
