"""Changes to a CSR matrix that need little memory beside it. They reuse its arrays, so it must be ours to change."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from anndata.abc import CSCDataset, CSRDataset
from scipy import sparse

CHUNK = 1 << 20
_INT32_MAX = np.iinfo(np.int32).max


def chunks(length: int, size: int = CHUNK) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, length, size))


def in_memory(matrix: Any) -> Any:
    """A sparse matrix of a backed AnnData, loaded. Any other is returned as it is."""
    return matrix.to_memory() if isinstance(matrix, CSRDataset | CSCDataset) else matrix


def from_dense(dense: Any) -> sparse.csr_matrix:
    """From an array in memory or on disk, a block of rows at a time."""
    rows, columns = dense.shape
    if not rows or not columns:
        return sparse.csr_matrix((rows, columns))
    # SciPy has neither half floats nor the other byte order.
    dtype = np.promote_types(dense.dtype, np.int16)
    height = max(1, 4 * CHUNK // columns)
    if on_disk := getattr(dense, "chunks", None):
        height = -(-height // on_disk[0]) * on_disk[0]  # or each compressed chunk is unpacked several times
    blocks = [sparse.csr_matrix(np.asarray(dense[block], dtype)) for block in chunks(rows, height)]
    return sparse.vstack(blocks, format="csr")


def to_integers(matrix: sparse.csr_matrix) -> sparse.csr_matrix:
    """Round to the smaller of int32 and int64 that holds the values."""
    values = matrix.data
    dtype = np.dtype(np.int64 if values.size and int(values.max()) > _INT32_MAX else np.int32)
    if values.dtype != dtype:
        in_place = values.itemsize == dtype.itemsize and values.flags.writeable
        matrix.data = values.view(dtype) if in_place else np.empty(values.size, dtype)
        for part in chunks(values.size):
            matrix.data[part] = np.rint(values[part]) if values.dtype.kind == "f" else values[part]
    return matrix


def row_block(matrix: sparse.csr_matrix, rows: slice) -> sparse.csr_matrix:
    """As `matrix[rows]`, several times as fast, but it may share the matrix's arrays."""
    matrix = matrix.tocsr()
    starts = matrix.indptr[rows.start : rows.stop + 1]
    entries = slice(starts[0], starts[-1])
    arrays = matrix.data[entries], matrix.indices[entries], starts - starts[0]
    return sparse.csr_matrix(arrays, (len(starts) - 1, matrix.shape[1]))


def keep_rows(matrix: sparse.csr_matrix, keep: np.ndarray) -> sparse.csr_matrix:
    if keep.all():
        return matrix
    lengths = np.diff(matrix.indptr)
    kept = np.repeat(keep, lengths)
    end = 0
    for part in chunks(kept.size):
        start, end = end, end + int(kept[part].sum())
        for array in (matrix.data, matrix.indices):
            array[start:end] = array[: kept.size][part][kept[part]]
    starts = np.concatenate([[0], np.cumsum(lengths[keep])])
    return sparse.csr_matrix((matrix.data[:end], matrix.indices[:end], starts), (len(starts) - 1, matrix.shape[1]))


def sum_columns(matrix: sparse.csr_matrix, targets: np.ndarray, width: int) -> sparse.csr_matrix:
    """Move each column to its target, adding up those that share one."""
    values = matrix.data
    if values.dtype.kind in "iu" and values.size:
        largest_sum = int(values.max()) * int(np.bincount(targets).max())
        if largest_sum > np.iinfo(values.dtype).max:
            values = values.astype(np.int64)
    for part in chunks(matrix.indices.size):
        matrix.indices[part] = targets[matrix.indices[part]]
    summed = sparse.csr_matrix((values, matrix.indices, matrix.indptr), (matrix.shape[0], width))
    summed.sum_duplicates()
    return summed


def row_totals(matrix: sparse.csr_matrix) -> np.ndarray:
    """As `matrix.sum(axis=1)`, which would first copy all the values to a wider type."""
    totals = np.zeros(matrix.shape[0])
    for block in chunks(matrix.shape[0], max(1, CHUNK * matrix.shape[0] // max(matrix.nnz, 1))):
        bounds = matrix.indptr[block.start : block.stop + 1]
        filled = np.flatnonzero(np.diff(bounds))
        values = matrix.data[bounds[0] : bounds[-1]]
        totals[block][filled] = np.add.reduceat(values, bounds[filled] - bounds[0], dtype=np.float64)
    return totals
