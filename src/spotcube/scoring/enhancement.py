"""Scores of predicted against true subspots: each marker gene across them, and the composition of each."""

import pandas as pd
from anndata import AnnData

from spotcube.io import slots
from spotcube.io.datasets import target_genes
from spotcube.scoring import deconvolution, rowwise
from spotcube.scoring.genewise import GENE_METRICS, score_genes
from spotcube.scoring.metric import Metric, Scorecard

SCORECARD = Scorecard(
    metrics=(
        *GENE_METRICS,
        Metric("composition_corr", "Pearson correlation across types, averaged over subspots", bounds=(-1, 1)),
    ),
    # Not every method estimates composition, so that does not rank them.
    headline=("corr",),
    tie_break="corr",
    rank_score=("corr", "spearman", "RMSE", "jsd"),
    also_shown=("composition_corr",),
)


def has_truth(slide: AnnData) -> bool:
    return slots.SUBSPOT_EXPRESSION in slide.uns


def truth(slide: AnnData) -> pd.DataFrame:
    """In the form of a result, with NaN for the subspots that hold no cell."""
    ids, types = slide.uns[slots.SUBSPOTS][slots.SPOT].astype(str), slide.uns[slots.CELL_TYPE_NAMES]
    genes = pd.DataFrame(slide.uns[slots.SUBSPOT_EXPRESSION], ids, slots.GENE_PREFIX + target_genes(slide), float)
    return genes.join(pd.DataFrame(slide.uns[slots.SUBSPOT_PROPORTIONS], ids, types).add_prefix(slots.TYPE_PREFIX))


def score_slide(slide: AnnData, prediction: pd.DataFrame, new_labels: dict[str, str]) -> dict[str, float]:
    true = truth(slide).dropna()
    scores = score_genes(part(true, slots.GENE_PREFIX), part(prediction, slots.GENE_PREFIX))
    if not (composition := part(prediction, slots.TYPE_PREFIX)).empty:
        shares = composition.clip(lower=0).pipe(lambda weights: weights.div(weights.sum(axis=1), axis=0))
        true_shares, shares, _ = deconvolution.align(part(true, slots.TYPE_PREFIX), shares)
        scores["composition_corr"] = float(rowwise.pearson(true_shares.to_numpy(), shares.to_numpy()).mean())
    return scores


def part(table: pd.DataFrame, prefix: str) -> pd.DataFrame:
    """The genes or the cell types of a result, by their own names."""
    return table.loc[:, table.columns.str.startswith(prefix)].rename(columns=lambda name: name.removeprefix(prefix))
