"""What can be said of each spot of a real slide without any truth."""

from collections.abc import Iterable
from itertools import combinations

import numpy as np
import pandas as pd
from anndata import AnnData

from spotcube.io.datasets import depth
from spotcube.numerics.mixtures import dense_chunks, fit_mixture

# Beyond Poisson noise, a count is taken to vary by this much of its squared mean.
_OVERDISPERSION = 0.3
# One stray count of a gene that is never expected must not pass for a missing type.
_LEAST_VARIANCE = 0.05
_LARGEST_Z = 6


def fit_residual(slide: AnnData, reference: AnnData) -> pd.Series:
    """By how many standard deviations a spot exceeds its best mixture of the reference's types; NaN if it is empty.

    A type that the reference lacks leaves genes of which the whole slide has too much. So has a platform that captures
    them better, but then in all spots alike. Each gene's residual is therefore taken after the platform correction, and
    weighted by the size of that correction. The slide's median spot has 0.
    """
    genes = reference.var_names[reference.var_names.isin(slide.var_names)]
    spots = slide[:, genes]
    spots = spots[depth(spots) > 0].copy()
    mixture = fit_mixture(reference[:, genes].copy(), spots.X)
    weights = np.log(mixture.efficiency).clip(min=0) ** 2
    excess = np.flatnonzero(weights)
    amounts = mixture.amounts(spots.X)
    residuals: list[float] = []
    for counts in dense_chunks(spots.X[:, excess]):
        expected = amounts[len(residuals) : len(residuals) + len(counts)] @ mixture.profiles[:, excess]
        z = (counts - expected) / np.sqrt(expected + _OVERDISPERSION * expected**2 + _LEAST_VARIANCE)
        residuals.extend(z.clip(-_LARGEST_Z, _LARGEST_Z) @ weights[excess] / (np.linalg.norm(weights) or 1))
    return pd.Series(np.array(residuals) - np.median(residuals), spots.obs_names).reindex(slide.obs_names)


def agreement(results: Iterable[pd.DataFrame]) -> pd.Series:
    """The share of a spot that two methods give to the same types, averaged over the pairs that both estimate it."""
    overlaps = [1 - (first - second).abs().sum(axis=1, skipna=False) / 2 for first, second in combinations(results, 2)]
    return pd.concat(overlaps, axis=1).mean(axis=1) if overlaps else pd.Series(dtype=float)
