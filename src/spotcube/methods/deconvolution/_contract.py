"""What a deconvolution method receives, and what becomes of its answer.

A method gets a reference of integer counts with obs['celltype'] (and obs['sample'] if the user named one), and slides
with no truth and no empty spot, whose shared genes have the reference's names and order. It returns weights as a table
of spots by cell types. It may leave out spots that it cannot estimate, and types that it gives no weight.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

from spotcube.errors import listing
from spotcube.io.datasets import cell_types, depth, without_truth
from spotcube.io.predictions import read_prediction
from spotcube.io.results import read_proportions, write_proportions

read_result = read_proportions
write_result = write_proportions

# Solvers leave values such as -1e-17; anything lower than this is a fault in the method.
_ROUNDING_ERROR = -1e-6


def method_input(slide: AnnData) -> AnnData:
    blind = without_truth(slide)
    has_counts = depth(blind) > 0
    return blind if has_counts.all() else blind[has_counts].copy()


def checked_result(weights: pd.DataFrame, slide: AnnData, reference: AnnData) -> pd.DataFrame:
    """Join weights to the slide's spots and the reference's types by id. Each row then sums to 1 or is all NA."""
    types = cell_types(reference)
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


def read_answer(path: Path, slide: AnnData, reference: AnnData) -> pd.DataFrame:
    """The weights that a user's own method wrote, in any form that `spotcube score` takes."""
    expected = pd.DataFrame(0.0, method_input(slide).obs_names, cell_types(reference))
    return read_prediction(path, expected, any_scale=True)
