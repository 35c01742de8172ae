"""Scores of predicted against measured expression, gene by gene across cells."""

import numpy as np
import pandas as pd
from anndata import AnnData

from spotcube.io import slots
from spotcube.io.datasets import depth, target_genes
from spotcube.scoring.genewise import GENE_METRICS, score_genes
from spotcube.scoring.metric import Scorecard

SCORECARD = Scorecard(
    metrics=GENE_METRICS,
    # On sparse counts JSD rewards blur: a constant beats real methods on it.
    headline=("corr", "spearman"),
    also_shown=("jsd",),
    tie_break="corr",
    rank_score=("corr", "spearman", "RMSE", "jsd"),
)


def has_truth(slide: AnnData) -> bool:
    return slots.EXPRESSION in slide.obsm


def truth(slide: AnnData) -> pd.DataFrame:
    return pd.DataFrame(np.asarray(slide.obsm[slots.EXPRESSION], float), slide.obs_names, target_genes(slide))


def score_slide(slide: AnnData, prediction: pd.DataFrame, new_labels: dict[str, str]) -> dict[str, float]:
    """Cells with no count in the measured genes are left out, since no method can know them."""
    return score_genes(truth(slide)[depth(slide) > 0], prediction)
