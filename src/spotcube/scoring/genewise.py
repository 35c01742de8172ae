"""Agreement in each gene's pattern over a slide, whatever the gene's scale."""

import numpy as np
import pandas as pd

from spotcube.errors import UserError
from spotcube.scoring import rowwise
from spotcube.scoring.metric import Metric

GENE_METRICS = (
    Metric("corr", "Pearson correlation over the slide, averaged over genes", bounds=(-1, 1)),
    Metric("spearman", "Spearman correlation over the slide, averaged over genes", bounds=(-1, 1)),
    Metric("RMSE", "Root mean squared error of z-scores, averaged over genes", higher_is_better=False, bounds=(0, 2)),
    Metric("jsd", "Jensen-Shannon divergence over the slide, averaged over genes", higher_is_better=False),
)


def score_genes(truth: pd.DataFrame, prediction: pd.DataFrame) -> dict[str, float]:
    """Both are spots by genes, and are joined by id. A gene whose truth is constant is left out.

    A missing value scores as the mean of its gene's other predictions; `n_na` counts the spots that lack them all.
    """
    truth = truth.loc[:, truth.max() > truth.min()]
    if truth.empty:
        raise UserError("None of the genes to predict varies over the slide, so there is nothing to score.")
    prediction = prediction.reindex_like(truth)
    true, predicted = truth.to_numpy().T, prediction.fillna(prediction.mean()).fillna(0.0).to_numpy().T
    correlation = rowwise.pearson(true, predicted)
    return {
        "corr": float(correlation.mean()),
        "spearman": float(rowwise.spearman(true, predicted).mean()),
        # This is the RMSE of z-scores, and lets a constant, which has none, score as uncorrelated.
        "RMSE": float(np.sqrt(2 * (1 - correlation)).mean()),
        "jsd": float(rowwise.jensen_shannon(_spread(true), _spread(predicted)).mean()),
        "n_spots": len(truth),
        "n_genes": truth.shape[1],
        "n_na": int(prediction.isna().all(axis=1).sum()),
    }


def _spread(values: np.ndarray) -> np.ndarray:
    """Each row as a distribution; an even one if it has nothing above 0."""
    values = values.clip(min=0)
    values[~values.any(axis=1)] = 1
    return values / values.sum(axis=1, keepdims=True)
