"""Finds the types that take the cells of tissue which the reference lacks, and the genes that mark that tissue."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from spotcube.methods.fitting import Pair
from spotcube.numerics.count_fit import as_shares
from spotcube.numerics.profiles import type_means

# Correlations between a type's share and the unexplained share. Types that vary much from cell to cell reach the
# lower one with a complete reference too, so there it must also exceed what simulated spots give.
_SUSPECT, _CLEAR, _EXCESS = 0.6, 0.8, 0.15
# A close correlation with next to nothing is no sign. This is the least slope.
_LEAST_RISE = 0.015
_WORST_SPOTS = 0.15
_MARKERS = 8


def following(shares: pd.DataFrame, unexplained: pd.Series) -> pd.Series:
    """How closely each type follows what the reference cannot explain."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return shares.corrwith(unexplained).fillna(0)


def absorbing_types(shares: pd.DataFrame, unexplained: pd.Series, simulate: Callable[[], pd.Series]) -> list[str]:
    """`simulate` gives `following` for spots that are made of the reference's own cells."""
    on_slide = following(shares, unexplained)
    suspects = on_slide[(on_slide >= _SUSPECT) & (on_slide * unexplained.std() >= _LEAST_RISE * shares.std())]
    if (suspects < _CLEAR).any():
        suspects = suspects[(suspects >= _CLEAR) | (suspects - simulate()[suspects.index] >= _EXCESS)]
    return list(suspects.index)


def missing_markers(pair: Pair, shares: pd.DataFrame, unexplained: pd.Series) -> list[str]:
    """The genes that rise in the least explained spots, by more than those spots' types account for.

    Spots are compared with other spots, so that a gene which the platform merely captures well does not count.
    """
    assert pair.reference is not None
    profiles = type_means(pair.reference).loc[pair.genes, shares.columns].to_numpy().T
    profiles = profiles + 0.01 * profiles.mean(axis=0) + 1e-9
    groups = (unexplained >= unexplained.quantile(1 - _WORST_SPOTS), unexplained <= unexplained.median())
    worst, best = (
        np.asarray(pair.slide[group.index[group], pair.genes].X.sum(axis=0, dtype=float)).ravel() for group in groups
    )
    foretold_worst, foretold_best = (as_shares(shares[group].mean().to_numpy() @ profiles) for group in groups)
    expected = worst.sum() * as_shares(best + 1) * (foretold_worst / foretold_best).clip(min=1)
    excess = pd.Series(np.log((worst + 1) / (expected + 1)) * np.log1p(worst), pair.genes)
    return list(excess[worst > 1.5 * expected + 3 * np.sqrt(expected)].nlargest(_MARKERS).index)
