"""What a deconvolution method receives, and what becomes of its answer.

A method gets a reference of integer counts with obs['celltype'] (and obs['sample'] if the user named one), and slides
with no truth and no empty spot, whose shared genes have the reference's names and order. It returns weights as a table
of spots by cell types. It may leave out spots that it cannot estimate, and types that it gives no weight.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

from spotcube.io.datasets import cell_types, depth, without_truth
from spotcube.io.predictions import read_prediction
from spotcube.io.results import read_proportions, write_proportions
from spotcube.methods.answers import refuse_strangers

method_input = without_truth
read_result = read_proportions
write_result = write_proportions

# Solvers leave values such as -1e-17; anything lower than this is a fault in the method.
_ROUNDING_ERROR = -1e-6


def checked_result(weights: pd.DataFrame, slide: AnnData, reference: AnnData) -> pd.DataFrame:
    """Join weights to the slide's spots and the reference's types by id. Each row then sums to 1 or is all NA."""
    types = cell_types(reference)
    refuse_strangers("spots", weights.index, slide.obs_names)
    refuse_strangers("cell types", weights.columns, types)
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
