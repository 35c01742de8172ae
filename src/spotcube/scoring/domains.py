"""Scores of predicted against true domains, whatever either calls them."""

import pandas as pd
from anndata import AnnData

from spotcube.io import slots
from spotcube.io.datasets import depth
from spotcube.scoring.metric import Metric, Scorecard

SCORECARD = Scorecard(
    metrics=(
        Metric("ARI", "Adjusted Rand index", bounds=(-0.5, 1)),
        Metric("NMI", "Normalised mutual information"),
        Metric("homogeneity", "How far each found domain holds one true domain alone"),
        Metric("FMI", "Fowlkes-Mallows index"),
    ),
    headline=("ARI", "NMI", "homogeneity", "FMI"),
    tie_break="ARI",
    rank_score=("ARI", "NMI", "homogeneity", "FMI"),
)


def has_truth(slide: AnnData) -> bool:
    return slots.REGION in slide.obs


def score_slide(slide: AnnData, prediction: pd.DataFrame, new_labels: dict[str, str]) -> dict[str, float]:
    """On the spots that have counts and a true domain. Those that a method did not place form a domain of their own."""
    from sklearn import metrics

    truth = slide.obs[slots.REGION][depth(slide) > 0].dropna()
    true, found = pd.factorize(truth)[0], pd.factorize(prediction[slots.DOMAIN].reindex(truth.index))[0]
    return {
        "ARI": float(metrics.adjusted_rand_score(true, found)),
        "NMI": float(metrics.normalized_mutual_info_score(true, found)),
        "homogeneity": float(metrics.homogeneity_score(true, found)),
        "FMI": float(metrics.fowlkes_mallows_score(true, found)),
        "n_spots": len(true),
        "n_na": int((found < 0).sum()),
    }
