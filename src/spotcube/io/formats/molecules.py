"""Sums a long table of places, genes and counts into a matrix, a block at a time, in little memory beside it."""

import numpy as np
import pandas as pd
from scipy import sparse

from spotcube.io.files import check_size
from spotcube.io.matrices import CHUNK


class Numbering:
    """Numbers keys in the order in which they first come."""

    def __init__(self, dtype: type) -> None:
        self.keys = pd.Index([], dtype=dtype)

    def of(self, keys: np.ndarray) -> np.ndarray:
        codes, distinct = pd.factorize(keys)
        numbers = self.keys.get_indexer(distinct)
        if (is_new := numbers < 0).any():
            numbers[is_new] = len(self.keys) + np.arange(is_new.sum())
            self.keys = self.keys.append(pd.Index(distinct[is_new], dtype=self.keys.dtype))
        return numbers.astype(np.int32)[codes]


class Tally:
    def __init__(self) -> None:
        self._sum = sparse.csr_matrix((0, 0), dtype=np.int32)
        self._waiting: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        self._total = 0

    def add(self, rows: np.ndarray, columns: np.ndarray, counts: np.ndarray) -> None:
        self._total += int(counts.sum(dtype=np.int64))
        # No entry can exceed the sum of all.
        dtype = np.int32 if self._total <= np.iinfo(np.int32).max else np.int64
        self._waiting.append((rows, columns, counts.astype(dtype)))
        # Adding copies the sum, so blocks wait until they are worth it.
        if sum(len(block[0]) for block in self._waiting) > max(CHUNK, self._sum.nnz // 10):
            self._flush()

    def matrix(self) -> sparse.csr_matrix:
        self._flush()
        whole, self._sum = self._sum, sparse.csr_matrix((0, 0), dtype=np.int32)
        return whole

    def _flush(self) -> None:
        if not any(len(block[0]) for block in self._waiting):
            return
        rows, columns, counts = map(np.concatenate, zip(*self._waiting, strict=True))
        self._waiting = []
        shape = max(self._sum.shape[0], int(rows.max()) + 1), max(self._sum.shape[1], int(columns.max()) + 1)
        check_size(*shape, self._sum.nnz)
        self._sum.resize(shape)
        self._sum = self._sum + sparse.csr_matrix((counts, (rows, columns)), shape)
