"""Stacks sparse rows without holding every value twice."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse


def stack_rows(parts: Iterable[sparse.csr_matrix], n_columns: int, dtype: type) -> sparse.csr_matrix:
    """As `sparse.vstack`, but the result grows in place, so each part can be freed before the next is made."""
    values: np.ndarray = np.empty(0, dtype)
    columns = np.empty(0, np.int32)
    lengths = [np.zeros(1, np.int64)]
    for part in parts:
        for array, more in ((values, part.data), (columns, part.indices)):
            start = len(array)
            array.resize(start + len(more), refcheck=False)
            array[start:] = more
        lengths.append(np.diff(part.indptr))
    starts = np.cumsum(np.concatenate(lengths))
    return sparse.csr_matrix((values, columns, starts), (len(starts) - 1, n_columns))
