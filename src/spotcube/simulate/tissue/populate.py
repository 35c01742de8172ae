"""Gives the places of a layout their cells."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from spotcube.io import slots
from spotcube.seeds import derive_seed
from spotcube.simulate.cells import SOURCE_CELL, CellSource
from spotcube.simulate.tissue.stacking import stack_rows

CELLS_PER_BLOCK = 20_000


def draw_blocks(layout: AnnData, source: CellSource, seed: int) -> Iterator[AnnData]:
    """Cells of the right types for the layout's rows, one run of rows after another."""
    # No smaller than the source, so that real cells are not reused while there are enough of them.
    size = max(CELLS_PER_BLOCK, int(source.type_counts.sum()))
    for start in range(0, layout.n_obs, size):
        labels = layout.obs[slots.CELL_TYPE].iloc[start : start + size]
        drawn = source.draw(labels.value_counts(sort=False).to_dict(), derive_seed(seed, "cells", start))
        rows = np.argsort(np.argsort(labels.cat.codes.to_numpy(), kind="stable"))
        drawn = AnnData(drawn.X[rows], obs=drawn.obs.iloc[rows])
        yield drawn


def populate(layout: AnnData, source: CellSource, seed: int) -> None:
    """Fill X and, for real cells, obs['source_cell']."""
    origins = []

    def matrices() -> Iterator[sparse.csr_matrix]:
        for block in draw_blocks(layout, source, seed):
            origins.append(block.obs.filter([SOURCE_CELL]))
            yield block.X

    layout.X = stack_rows(matrices(), layout.n_vars, np.int32 if source.values == "counts" else np.float32)
    for name, column in pd.concat(origins).items():
        layout.obs[name] = pd.Categorical(column.to_numpy(object))
