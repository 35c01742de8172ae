"""The one description of a set of maps. `maps.draw_maps` makes a figure of it, and `picker.packed` a part of a page."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from spotcube.report.map_places import Places
from spotcube.report.style import PALETTE

TRUTH = "truth"


@dataclass(frozen=True)
class Maps:
    """A map for each source, such as the truth or a method, and each feature, such as a cell type or a gene."""

    places: Places
    tables: dict[str, pd.DataFrame]
    """Spots by features, for each source. They are joined to `places` by id. A page opens on the first two."""
    feature_kind: str
    features: list[str]
    scale: Literal["share", "fixed", "own", "domains"]
    """How values become colours.

    share: shares of a spot, on one scale for all sources.
    fixed: from 0 to the source's entry in `tops`, or else to 1.
    own: from each map's own low to its high.
    domains: labels, each with the colour of the one that it best matches in the first source.
    """
    caption: str = ""
    tops: dict[str, float] = field(default_factory=dict)


def on_scale(maps: Maps, source: str) -> pd.DataFrame:
    """From 0 to 1, or places in the palette."""
    if maps.scale == "domains":
        first, own = (
            pd.factorize(table[maps.features[0]].reindex(maps.places.ids), sort=True)[0]
            for table in (next(iter(maps.tables.values())), maps.tables[source])
        )
        return pd.DataFrame({maps.features[0]: _like(own, first) % len(PALETTE)})
    table = maps.tables[source].reindex(columns=maps.features, fill_value=0 if maps.scale == "share" else np.nan)
    table = table.reindex(maps.places.ids).astype(float).reset_index(drop=True)
    if maps.scale == "own":
        low, high = table.min(), table.quantile(0.99)
        high = high.where(high > low, table.max())
        table = (table - low) / (high - low).replace(0, 1)
    return (table / maps.tops.get(source, 1)).clip(0, 1)


def _like(codes: np.ndarray, model: np.ndarray) -> np.ndarray:
    """Renumber domains so that as many spots as possible get their number in `model`. -1 becomes NaN."""
    overlap, both = np.zeros((max(codes.max(), model.max()) + 1,) * 2), (codes >= 0) & (model >= 0)
    np.add.at(overlap, (codes[both], model[both]), 1)
    return np.append(linear_sum_assignment(overlap, maximize=True)[1], np.nan)[codes]
