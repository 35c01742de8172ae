"""Summaries of a reference by cell type, and slides in chunks. Neither matrix is ever made dense as a whole."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from spotcube.io import slots
from spotcube.io.datasets import cell_types, depth
from spotcube.io.matrices import row_block

# 16 MB as float64
CHUNK_ENTRIES = 2_000_000


def type_codes(reference: AnnData) -> tuple[list[str], np.ndarray]:
    """The cell types, and each cell's position among them."""
    types = cell_types(reference)
    return types, pd.Index(types).get_indexer(reference.obs[slots.CELL_TYPE].astype(str))


def group_sums(
    values: sparse.csr_matrix, codes: np.ndarray, groups: int, scale: np.ndarray | None = None
) -> sparse.csr_matrix:
    """Add up the rows of each group, each row times its `scale`."""
    factors = np.ones(len(codes)) if scale is None else scale
    return sparse.csr_matrix((factors, (codes, np.arange(len(codes)))), shape=(groups, len(codes))) @ values


def group_means(
    values: sparse.csr_matrix, codes: np.ndarray, groups: int, scale: np.ndarray | None = None
) -> np.ndarray:
    """Each group's mean row, as a dense array of groups by columns."""
    return group_sums(values, codes, groups, scale).toarray() / np.bincount(codes, minlength=groups)[:, None]


def type_means(reference: AnnData, scale: np.ndarray | None = None) -> pd.DataFrame:
    """Genes by cell types: the mean count, with each cell's counts times its `scale`."""
    types, codes = type_codes(reference)
    return pd.DataFrame(group_means(reference.X, codes, len(types), scale).T, index=reference.var_names, columns=types)


def gene_totals(data: AnnData, selected: np.ndarray | None = None) -> pd.Series:
    """Each gene's counts, summed over the cells or spots in the mask `selected`, or over all."""
    factors = np.ones(data.n_obs) if selected is None else selected.astype(float)
    parts = (factors[rows] @ row_block(data.X, rows) for rows in _sparse_chunks(data))
    return pd.Series(sum(parts), index=data.var_names)


def spot_totals(slide: AnnData, genes: pd.Index) -> np.ndarray:
    """Each spot's counts, summed over `genes`."""
    factors = slide.var_names.isin(genes).astype(float)
    if factors.all():
        return depth(slide)
    return np.concatenate([row_block(slide.X, rows) @ factors for rows in _sparse_chunks(slide)])


def _sparse_chunks(data: AnnData) -> Iterator[slice]:
    """A product with floats would otherwise copy all the counts."""
    return row_chunks(data.n_obs, data.X.nnz // max(data.n_obs, 1))


def row_chunks(count: int, width: int, entries: int | None = None) -> Iterator[slice]:
    """Slices of `count` rows, each with at most about `entries` values when a row holds `width`."""
    step = max(1, (entries or CHUNK_ENTRIES) // max(width, 1))
    return (slice(first, min(first + step, count)) for first in range(0, count, step))


def spot_chunks(slide: AnnData, genes: pd.Index, entries: int | None = None) -> Iterator[tuple[slice, np.ndarray]]:
    """The slide's counts of `genes`, as dense float arrays of a few spots each, with the rows that they fill."""
    columns = slide.var_names.get_indexer(genes)
    if (columns < 0).any():
        raise KeyError(f"the slide lacks the gene {genes[columns < 0][0]}")
    for rows in row_chunks(slide.n_obs, len(genes), entries):
        yield rows, row_block(slide.X, rows)[:, columns].astype(np.float64).toarray()
