"""Scores of predicted against true cell-type shares, under Spotless' names."""

import numpy as np
import pandas as pd
from anndata import AnnData

from spotcube.errors import UserError, listing
from spotcube.io import slots
from spotcube.io.datasets import depth, truth_table
from spotcube.scoring import detection, rowwise
from spotcube.scoring.metric import Metric, Scorecard

SCORECARD = Scorecard(
    metrics=(
        Metric("corr", "Pearson correlation across types, averaged over spots", bounds=(-1, 1)),
        Metric("RMSE", "Root mean squared error across types, averaged over spots", higher_is_better=False),
        Metric("accuracy", "Share of spot and type pairs whose presence is called rightly"),
        Metric("balanced_accuracy", "Mean of sensitivity and specificity"),
        Metric("sensitivity", "Share of present types that are called present"),
        Metric("specificity", "Share of absent types that are called absent"),
        Metric("precision", "Share of types called present that are present"),
        Metric("F1", "Harmonic mean of precision and sensitivity"),
        Metric("F2", "The same, favouring sensitivity"),
        Metric("prc", "Area under the precision-recall curve for presence"),
        Metric("roc", "Area under the ROC curve for presence"),
        Metric("jsd", "Jensen-Shannon divergence in bits, averaged over spots", higher_is_better=False),
        Metric("spearman", "Spearman correlation across types, averaged over spots", bounds=(-1, 1)),
    ),
    headline=("RMSE", "prc", "jsd"),
    tie_break="jsd",
    rank_score=("corr", "spearman", "RMSE", "jsd"),
)

_PRESENCE_DECIMALS = 2
# Leaves room for shares that were saved with two decimals.
_LARGEST_ROW_SUM = 1.1
_SOLVER_NOISE = -1e-3


def has_truth(slide: AnnData) -> bool:
    return slots.PROPORTIONS in slide.obsm


def score_slide(slide: AnnData, prediction: pd.DataFrame, new_labels: dict[str, str]) -> dict[str, float]:
    return score(scored_truth(slide), prediction, new_labels)


def scored_truth(slide: AnnData) -> pd.DataFrame:
    """The truth of the spots that have counts. No method can know the others."""
    truth = truth_table(slide)
    if truth is None:
        raise UserError("The slide holds no truth.")
    return truth[depth(slide) > 0]


def score(truth: pd.DataFrame, prediction: pd.DataFrame, new_labels: dict[str, str] | None = None) -> dict[str, float]:
    """Every metric, then `n_spots` (those scored) and `n_na` (those that scored as a uniform guess).

    Both tables are spots by cell types and are joined by id. A type that one lacks has share 0 there.
    `new_labels` merges types in both.
    """
    if new_labels:
        truth, prediction = merge_types(truth, new_labels), merge_types(prediction, new_labels)
    true_table, predicted_table, unanswered = align(truth, prediction)
    true, predicted = true_table.to_numpy(), predicted_table.to_numpy()
    present, pooled = true.ravel() > 0, predicted.ravel()
    scores = {
        "corr": rowwise.pearson(true, predicted).mean(),
        "RMSE": rowwise.rmse(true, predicted).mean(),
        **detection.confusion_scores(present, pooled.round(_PRESENCE_DECIMALS) > 0),
        "prc": detection.precision_recall_area(present, pooled),
        "roc": detection.roc_area(present, pooled),
        "jsd": rowwise.jensen_shannon(true, predicted).mean(),
        "spearman": rowwise.spearman(true, predicted).mean(),
    }
    return {**{name: float(value) for name, value in scores.items()}, "n_spots": len(true), "n_na": unanswered}


def align(truth: pd.DataFrame, prediction: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame, int]:
    """The two tables on the spots that hold cells and on all types, and how many spots had no estimate."""
    truth = truth[np.nansum(truth.to_numpy(float), axis=1) > 0]
    if truth.empty:
        raise UserError("No spot has both counts and cells in its truth, so there is nothing to score.")
    prediction = prediction.reindex(truth.index)
    _check_shares(prediction)
    unanswered, prediction = _unanswered(prediction), filled(prediction)
    types = truth.columns.union(prediction.columns)
    truth, prediction = (table.reindex(columns=types, fill_value=0.0).astype(float) for table in (truth, prediction))
    return truth, prediction, int(unanswered.sum())


def filled(prediction: pd.DataFrame) -> pd.DataFrame:
    """With a uniform guess for each spot that has no estimate."""
    values = np.where(_unanswered(prediction)[:, None], 1 / prediction.shape[1], prediction.to_numpy(float))
    return pd.DataFrame(values, prediction.index, prediction.columns)


def _unanswered(prediction: pd.DataFrame) -> np.ndarray:
    return ~(prediction.to_numpy(float).sum(axis=1) > 0)


def merge_types(shares: pd.DataFrame, new_labels: dict[str, str]) -> pd.DataFrame:
    """Sum the columns that get the same new label; the others keep their own."""
    groups = [new_labels.get(label, label) for label in shares.columns]
    return shares.T.groupby(np.array(groups, dtype=object)).sum(min_count=1).T


def _check_shares(prediction: pd.DataFrame) -> None:
    values = prediction.to_numpy(float)
    faults = {
        "negative values": (values < _SOLVER_NOISE).any(axis=1),
        "a sum above 1; divide percentages or abundances by each spot's total": (
            np.nansum(values, axis=1) > _LARGEST_ROW_SUM
        ),
    }
    for fault, spots in faults.items():
        if spots.any():
            raise UserError(
                f"The prediction is not in shares: spots {listing(prediction.index[spots], 3)} have {fault}."
            )
