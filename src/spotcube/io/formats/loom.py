"""Loom files: dense matrices of genes by cells in HDF5, with a dataset for each column about them."""

from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

from spotcube.io import slots
from spotcube.io.archives import open_hdf5
from spotcube.io.columns import text_index
from spotcube.io.contents import Contents, Expression, InputError, Request
from spotcube.io.files import check_size, parsing
from spotcube.io.formats.annotated import as_layer, in_order, main_matrix, with_coordinates
from spotcube.io.formats.reader import Reader, suffix_of
from spotcube.io.matrices import from_dense

_KIND = "a .loom file"
_CELL_NAMES = ("CellID", "obs_names", "cell_names", "Cell", "colnames", "Barcode")
_GENE_NAMES = ("Gene", "var_names", "gene_names", "rownames", "Accession")


def _read(path: Path, request: Request) -> Contents:
    file = open_hdf5(path, request, _KIND)
    with parsing(_KIND):
        genes, cells = file["matrix"].shape
        check_size(cells, genes)
        obs, var = _table(file["col_attrs"], cells, _CELL_NAMES), _table(file["row_attrs"], genes, _GENE_NAMES)
        if isinstance(var.index, pd.RangeIndex):
            raise InputError("has no gene names. Save them as the row attribute `Gene`.")
        matrices = [main_matrix("X", partial(_load, file["matrix"], var))]
        layers = in_order(file.get("layers", {}))
        matrices += [as_layer(main_matrix(name, partial(_load, node, var)), {}) for name, node in layers]
        obsm = {name: node[:] for name, node in file["col_attrs"].items() if name in (slots.SPATIAL, "X_spatial")}
    return with_coordinates(Contents(obs, matrices, obsm))


def _table(group: h5py.Group, length: int, id_names: tuple[str, ...]) -> pd.DataFrame:
    columns = {
        name: node[:] if np.issubdtype(node.dtype, np.number) else text_index(node[:])
        for name, node in group.items()
        if getattr(node, "shape", None) == (length,) and not node.dtype.names
    }
    ids = next((text_index(columns.pop(name)) for name in id_names if name in columns), None)
    table = pd.DataFrame(columns, range(length))
    return table if ids is None else table.set_axis(ids)


def _load(node: h5py.Dataset, var: pd.DataFrame) -> Expression:
    with parsing(_KIND):
        return Expression(from_dense(node).T.tocsr(), var)


READER = Reader(lambda path: suffix_of(path) == ".loom", _read)
