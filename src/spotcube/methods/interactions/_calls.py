"""What the methods share: the slide's candidates as numbers, and arrays of scores as a table of calls."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from spotcube.io.datasets import depth
from spotcube.methods.interactions._contract import lr_pairs
from spotcube.numerics.profiles import type_codes


@dataclass(frozen=True)
class Candidates:
    """Everything that could be called. An array over them has the axes sender, receiver and pair."""

    types: list[str]
    # Each cell's place in `types`.
    codes: np.ndarray
    pairs: pd.DataFrame
    genes: pd.Index
    # Each pair's places in `genes`.
    ligands: np.ndarray
    receptors: np.ndarray

    @classmethod
    def of(cls, slide: AnnData) -> Self:
        (types, codes), pairs = type_codes(slide), lr_pairs(slide)
        genes = slide.var_names[slide.var_names.isin(pairs[["ligand", "receptor"]].to_numpy().ravel())]
        return cls(types, codes, pairs, genes, genes.get_indexer(pairs["ligand"]), genes.get_indexer(pairs["receptor"]))

    @property
    def members(self) -> list[np.ndarray]:
        """The cells of each type."""
        return [np.flatnonzero(self.codes == code) for code in range(len(self.types))]

    def blank(self) -> np.ndarray:
        """Scores with nothing called."""
        return np.full((len(self.types), len(self.types), len(self.pairs)), np.nan)

    def product(self, by_type: np.ndarray) -> np.ndarray:
        """The sender's value of the ligand times the receiver's of the receptor, from values of types by `genes`."""
        return by_type[:, None, self.ligands] * by_type[None, :, self.receptors]

    def calls(self, scores: np.ndarray) -> pd.DataFrame:
        """Those whose score is not NaN."""
        senders, receivers, rows = called = np.nonzero(~np.isnan(scores))
        types = np.array(self.types, dtype=object)
        return self.pairs.iloc[rows].assign(sender=types[senders], receiver=types[receivers], score=scores[called])


def scaled_counts(slide: AnnData, genes: pd.Index, total: float = 1e4) -> sparse.csr_matrix:
    """The counts of `genes`, as if each cell had `total` in all the slide's genes."""
    counts = sparse.csr_matrix(slide.X)[:, slide.var_names.get_indexer(genes)].astype(np.float64)
    counts.eliminate_zeros()
    counts.data = counts.data / np.repeat(depth(slide), np.diff(counts.indptr)) * total
    return counts


def log_counts(slide: AnnData, genes: pd.Index, total: float = 1e4) -> sparse.csr_matrix:
    return scaled_counts(slide, genes, total).log1p()


def expressing_share(values: sparse.csr_matrix) -> np.ndarray:
    return values.getnnz(axis=0) / values.shape[0]
