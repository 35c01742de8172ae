"""Pictures of domains: the true ones beside those found."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.optimize import linear_sum_assignment

from spotcube.io import slots
from spotcube.report.blocks import Block, Maps
from spotcube.report.picker import TRUTH, positions_of

ANALYSES = ()


def slide_pictures(slide: AnnData, results: dict[str, pd.DataFrame]) -> list[Block]:
    labels = {source: table[slots.DOMAIN].reindex(slide.obs_names) for source, table in results.items()}
    if slots.REGION in slide.obs:
        labels = {TRUTH: slide.obs[slots.REGION], **labels}
    codes = {source: pd.factorize(own, sort=True)[0] for source, own in labels.items()}
    first = next(iter(codes.values()))
    tables = {source: pd.DataFrame({slots.DOMAIN: _like(own, first)}, slide.obs_names) for source, own in codes.items()}
    caption = f"Each domain has the colour of the one that it best matches in {next(iter(codes))}; grey is none."
    return [Maps(positions_of(slide), tables, "show", [slots.DOMAIN], "labels", caption)]


def _like(codes: np.ndarray, model: np.ndarray) -> np.ndarray:
    """Renumber domains so that as many spots as possible get their number in `model`. -1 becomes NaN."""
    overlap, both = np.zeros((max(codes.max(), model.max()) + 1,) * 2), (codes >= 0) & (model >= 0)
    np.add.at(overlap, (codes[both], model[both]), 1)
    return np.append(linear_sum_assignment(overlap, maximize=True)[1], np.nan)[codes]
