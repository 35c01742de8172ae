"""Where a map's spots lie."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from anndata import AnnData

from spotcube.io import slots


@dataclass(frozen=True)
class Places:
    ids: pd.Index
    points: np.ndarray
    """x runs right and y runs down, as the columns and rows of a tissue image do."""


def places_of(slide: AnnData, parts: pd.DataFrame | None = None) -> Places:
    """The slide's spots; or `parts` of them, a table by id with the columns `parent`, `x` and `y`.

    Spots without coordinates fill a square in their order.
    """
    if parts is not None:
        return Places(parts.index, parts[["x", "y"]].to_numpy(float))
    if slots.SPATIAL in slide.obsm:
        points = pd.DataFrame(np.asarray(slide.obsm[slots.SPATIAL], float)[:, :2], slide.obs_names).dropna()
        return Places(points.index, points.to_numpy())
    rows, columns = np.divmod(np.arange(slide.n_obs), np.ceil(np.sqrt(slide.n_obs)))
    return Places(slide.obs_names, np.c_[columns, rows])
