"""What a deconvolution method receives, and what becomes of its answer.

A method gets a reference of integer counts with obs['celltype'] (and obs['sample'] if the user named one), and slides
with no truth and no empty spot, whose shared genes have the reference's names and order. It returns weights as a table
of spots by cell types. It may leave out spots that it cannot estimate, and types that it gives no weight.
"""

import numpy as np
import pandas as pd
from anndata import AnnData

from spotcube.errors import listing
from spotcube.io.datasets import depth, without_truth
from spotcube.methods.base import Model

# Solvers leave values such as -1e-17; anything lower than this is a fault in the method.
_ROUNDING_ERROR = -1e-6


def predict_proportions(model: Model, slide: AnnData, types: list[str], seed: int) -> pd.DataFrame:
    """One row per spot of `slide`, which sums to 1 or is all NA."""
    return as_proportions(model.predict(method_input(slide), seed), slide, types)


def method_input(slide: AnnData) -> AnnData:
    blind = without_truth(slide)
    has_counts = depth(blind) > 0
    return blind if has_counts.all() else blind[has_counts].copy()


def as_proportions(weights: pd.DataFrame, slide: AnnData, types: list[str]) -> pd.DataFrame:
    """Join a method's weights to the slide's spots and the reference's types by id, and scale each row to 1."""
    for kind, given, known in (("spots", weights.index, slide.obs_names), ("cell types", weights.columns, types)):
        if len(strangers := given.difference(known)):
            raise ValueError(f"the method returned {kind} that it was not given: {listing(strangers)}")
    table = weights.reindex(columns=types, fill_value=0.0).reindex(slide.obs_names).astype(float)
    if (table < _ROUNDING_ERROR).any(axis=None):
        raise ValueError(f"the method returned negative weights, down to {table.min(axis=None):.3g}")
    table = table.clip(lower=0.0) + 0.0  # adding zero turns -0.0 into 0.0
    total = table.sum(axis=1, skipna=False)
    estimated = np.isfinite(total) & (total > 0) & (depth(slide) > 0)
    if not estimated.any():
        raise ValueError("the method estimated no spot")
    return table.div(total.where(estimated), axis=0)
