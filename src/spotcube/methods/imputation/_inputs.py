"""What the methods work on: matrices without names, in a form that every one of them can take."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from spotcube.errors import UserError
from spotcube.io import slots
from spotcube.io.datasets import target_genes
from spotcube.io.matrices import row_totals
from spotcube.methods.base import Context
from spotcube.methods.packaged import contained
from spotcube.numerics.expression import log_normalise

_FEWEST = 3


@dataclass(frozen=True)
class Inputs:
    """Counts of cells by genes. `measured` are the reference's columns that the slide has, in the slide's order."""

    reference: sparse.csr_matrix
    slide: sparse.csr_matrix
    measured: np.ndarray
    targets: np.ndarray
    coordinates: np.ndarray | None = None

    @cached_property
    def _logged(self) -> sparse.csr_matrix:
        return log_normalise(self.reference)

    @property
    def slide_depth(self) -> float:
        return float(np.median(row_totals(self.slide)))

    def reference_logs(self, columns: np.ndarray) -> np.ndarray:
        """Log-normalised over all the reference's genes, which is the truth's scale."""
        return self._logged[:, columns].toarray().astype(float)

    def slide_logs(self) -> np.ndarray:
        """Log-normalised to the slide's median depth, as the authors of SpaGE do, since a panel has few counts."""
        counts = self.slide.toarray()
        return np.log1p(counts * (self.slide_depth / counts.sum(axis=1, keepdims=True)))

    def variable_genes(self, count: int, besides: np.ndarray | None = None) -> np.ndarray:
        """The reference's columns whose logs have the most variance."""
        logs = self._logged.astype(float)
        variances = np.ravel(logs.power(2).mean(axis=0)) - np.ravel(logs.mean(axis=0)) ** 2
        order = np.argsort(-variances, kind="stable")
        return np.sort(order[~np.isin(order, [] if besides is None else besides)][:count])

    def transfer(self, weights: np.ndarray | sparse.csr_matrix) -> np.ndarray:
        """The target genes, from weights of the slide's cells by the reference's."""
        return weights @ self.reference_logs(self.targets)


class Imputer:
    """Serves `impute(inputs, settings, context, seed)`, which gives the slide's cells by the target genes.

    Every method here learns from the slide and the reference together, so nothing is fitted ahead.
    """

    def __init__(
        self,
        impute: Callable[[Inputs, Any, Context, int], np.ndarray],
        reference: AnnData,
        genes: pd.Index,
        settings: Any,
        context: Context,
    ) -> None:
        self.impute, self.reference, self.settings, self.context = impute, reference, settings, context
        self.genes = genes[_has_counts(reference[:, genes])]

    def predict(self, slide: AnnData, seed: int) -> pd.DataFrame:
        targets, names = target_genes(slide), self.reference.var_names
        genes = self.genes[_has_counts(slide[:, self.genes])]
        slide = slide[_has_counts(slide[:, genes], axis=1), genes]
        if min(*slide.shape, self.reference.n_obs) < _FEWEST:
            raise UserError(
                f"Imputation needs {_FEWEST} shared genes with counts, and as many cells on each side. There are "
                f"{slide.n_vars} genes, {slide.n_obs} cells on the slide and {self.reference.n_obs} in the reference."
            )
        inputs = Inputs(
            sparse.csr_matrix(self.reference.X),
            sparse.csr_matrix(slide.X),
            names.get_indexer(genes),
            names.get_indexer(targets),
            np.asarray(slide.obsm[slots.SPATIAL], float) if slots.SPATIAL in slide.obsm else None,
        )
        with contained(self.context):
            return pd.DataFrame(self.impute(inputs, self.settings, self.context, seed), slide.obs_names, targets)


def _has_counts(data: AnnData, axis: int = 0) -> np.ndarray:
    return np.ravel(data.X.sum(axis=axis)) > 0


def neighbour_weights(weights: np.ndarray, neighbours: np.ndarray, n_reference: int) -> sparse.csr_matrix:
    """From each cell's list of reference cells and their weights, the matrix that `Inputs.transfer` takes."""
    starts = np.arange(len(neighbours) + 1) * neighbours.shape[1]
    return sparse.csr_matrix((weights.ravel(), neighbours.ravel(), starts), (len(neighbours), n_reference))
