"""Spotless' overall score: several metrics made into one, and several criteria into one order."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

# Stands in for a perfect 0, which has no reciprocal.
_TINY = 1e-12


@dataclass(frozen=True)
class Criterion:
    name: str
    scores: pd.Series
    """By method, from 0 to 1, higher being better; NaN where the method failed."""
    weight: float = 1.0


def combined_score(table: pd.DataFrame, higher_is_better: Mapping[str, bool]) -> pd.Series:
    """Per row, the geometric mean of the metrics, each inverted if need be and scaled from 0 to 1 over the rows."""
    values = table[list(higher_is_better)].astype(float).dropna(axis=1, how="all")
    for name in values:
        if not higher_is_better[name]:
            values[name] = 1 / values[name].clip(lower=_TINY)
    spread = values.max() - values.min()
    # Where all rows agree, none is worse than the best.
    scaled = 1 - (values.max() - values) / spread.mask(spread == 0, 1)
    return scaled.prod(axis=1, skipna=False, min_count=1) ** (1 / max(scaled.shape[1], 1))


def overall_order(criteria: list[Criterion], methods: list[str]) -> pd.DataFrame:
    """Methods by criteria, best first, with `mean_rank`: the weighted mean of each one's ranks."""
    scores = pd.DataFrame({criterion.name: criterion.scores.reindex(methods) for criterion in criteria})
    ranks = scores.rank(ascending=False, method="min").fillna(len(methods))
    mean_rank = np.average(ranks, axis=1, weights=[criterion.weight for criterion in criteria])
    return scores.assign(mean_rank=mean_rank).sort_values("mean_rank", kind="stable")
