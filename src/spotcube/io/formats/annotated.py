"""An AnnData in memory. Whatever is taken from it is copied, since the user's object is never changed."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from spotcube.io import slots
from spotcube.io.contents import Claim, Contents, Expression, Matrix
from spotcube.io.counts import COUNTS_NAMES
from spotcube.io.datasets import check_format_version
from spotcube.io.files import check_size
from spotcube.io.matrices import from_dense, in_memory
from spotcube.io.whole import carried

_COORDINATES = (slots.SPATIAL, "X_spatial", "coordinates")
_NEEDED = {"obsm": (*_COORDINATES, slots.PROPORTIONS, slots.RNA_PROPORTIONS), "uns": (slots.CELL_TYPE_NAMES,)}
_PARTIAL_COUNTS = ("spliced", "unspliced", "ambiguous", "nascent", "mature")


def read_anndata(data: AnnData) -> Contents:
    def matrix(name: str, values: Any, var: pd.DataFrame) -> Matrix:
        return main_matrix(name, partial(_load, values, var))

    check_format_version(record := data.uns.get(slots.SPOTCUBE, {}))
    matrices = []
    with suppress(KeyError):  # a backed object whose file has no X
        if (values := data.X) is not None:
            matrices.append(matrix("X", values, data.var))
    if data.raw is not None:
        matrices.append(matrix("raw", data.raw.X, data.raw.var))
    matrices += [as_layer(matrix(name, values, data.var), record) for name, values in in_order(data.layers)]
    obsm, uns = (
        {name: _copied(value) for name, value in needed(group, getattr(data, group), record).items()}
        for group in ("obsm", "uns")
    )
    return with_coordinates(Contents(data.obs.copy(), matrices, obsm, uns, original=data))


def needed(group: str, elements: Mapping[str, Any], record: Mapping[str, Any]) -> dict[str, Any]:
    """The entries of obsm or uns that a run uses. `record` is uns['spotcube'], which our own datasets have."""
    names = [name for name in elements if name not in carried(record, group)] if record else _NEEDED[group]
    return {name: elements[name] for name in names if name in elements}


def with_coordinates(contents: Contents) -> Contents:
    if found := [contents.obsm.pop(name) for name in _COORDINATES if name in contents.obsm]:
        contents.obsm[slots.SPATIAL] = found[0]
    return contents


def in_order(layers: Mapping[str, Any]) -> list[tuple[str, Any]]:
    return [(name, layers[name]) for name in sorted(filter(None, layers), key=str.lower)]


def main_matrix(name: str, load: Callable[[], Expression], peek: Callable[[], np.ndarray] | None = None) -> Matrix:
    return Matrix(name, ".raw" if name == "raw" else name, Claim.MAIN, load, peek)


def as_layer(matrix: Matrix, record: Mapping[str, Any]) -> Matrix:
    name = matrix.name.lower()
    # A layer that was passed over once must not displace the counts that were chosen then.
    is_named = name in COUNTS_NAMES and matrix.name not in carried(record, "layers")
    claim = Claim.NAMED if is_named else Claim.DERIVED if name in _PARTIAL_COUNTS else Claim.OTHER
    return Matrix(matrix.name, f"the layer '{matrix.name}'", claim, matrix.load, matrix.peek)


def _load(values: Any, var: pd.DataFrame) -> Expression:
    values = in_memory(values)
    cells, genes = values.shape
    check_size(cells, genes, values.nnz if sparse.issparse(values) else None)
    return Expression(
        sparse.csr_matrix(values, copy=True) if sparse.issparse(values) else from_dense(values), var.copy()
    )


def _copied(value: Any) -> Any:
    """Also without its tie to the object that it is a view of."""
    if isinstance(value, np.ndarray):
        return np.array(value)
    return value.copy() if isinstance(value, pd.DataFrame) or sparse.issparse(value) else deepcopy(value)
