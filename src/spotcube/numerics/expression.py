"""The scale on which cells are compared, for the simulator and for the scores of its fidelity."""

import numpy as np
from scipy import sparse

TARGET_DEPTH = 1e4
# What Giotto scales each cell to instead.
GIOTTO_DEPTH = 6000


def holds_counts(matrix: sparse.csr_matrix) -> bool:
    return matrix.dtype.kind in "iu" or bool((matrix.data == np.rint(matrix.data)).all())


def log_normalise(counts: sparse.csr_matrix) -> sparse.csr_matrix:
    """log(1 + counts per 10,000). An empty cell stays empty."""
    scaled = sparse.csr_matrix(counts, dtype=np.float32, copy=True)
    depths = np.asarray(scaled.sum(axis=1)).ravel()
    scaled.data *= np.repeat(TARGET_DEPTH / np.maximum(depths, 1), np.diff(scaled.indptr))
    np.log1p(scaled.data, out=scaled.data)
    return scaled


def on_log_scale(matrix: sparse.csr_matrix) -> sparse.csr_matrix:
    """Counts are log-normalised; other values are taken to be so already."""
    matrix = sparse.csr_matrix(matrix)
    return log_normalise(matrix) if holds_counts(matrix) else matrix.astype(np.float32, copy=False)


def log_moments(counts: sparse.csr_matrix) -> tuple[np.ndarray, np.ndarray]:
    """Each gene's mean and standard deviation on that scale."""
    values = log_normalise(counts).astype(float)
    mean, square = (np.asarray(each.mean(axis=0)).ravel() for each in (values, values.power(2)))
    return mean, np.sqrt((square - mean**2).clip(min=0))
