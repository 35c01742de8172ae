"""How much a ranking owes to the slides that happened to be drawn."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from spotcube.scoring.metric import Scorecard
from spotcube.scoring.ranking import DECIMALS, failures, losses

FEWEST_SLIDES = 5
COLUMNS = ["best_rank", "worst_rank", "cannot_tell_from"]

_DRAWS = 1000
# On each side of a 95% interval.
_TAIL = 0.025


def rank_intervals(
    metrics: pd.DataFrame, card: Scorecard, splits: pd.Series, gold: Collection[str] = ()
) -> pd.DataFrame:
    """By method: the interval of its rank, and the methods that it neither beats nor trails in nearly every draw.

    A draw takes the splits with replacement, and then whole slides from those, the same for every method. `splits` is
    by dataset, and NaN for a slide that comes from no split. With too few slides, all is NA.
    """
    methods, slides = sorted(metrics["method"].unique()), metrics["dataset"].unique()
    if len(slides) < FEWEST_SLIDES:
        return pd.DataFrame(index=methods, columns=COLUMNS).astype({"best_rank": "Int64", "worst_rank": "Int64"})
    rng, split = np.random.default_rng(0), pd.factorize(splits[slides], use_na_sentinel=False)[0]
    n_splits = split.max() + 1
    chances = rng.multinomial(n_splits, np.full(n_splits, 1 / n_splits), _DRAWS)[:, split]
    times = rng.multinomial(len(slides), chances / chances.sum(axis=1, keepdims=True))
    places = weighted_places(metrics, card, pd.DataFrame(times, columns=slides), gold)[methods].to_numpy()
    ahead = (places[:, :, None] < places[:, None, :]).mean(axis=0) >= 1 - _TAIL
    close = ~(ahead | ahead.T | np.eye(len(methods), dtype=bool))
    return pd.DataFrame(
        {
            "best_rank": np.quantile(places, _TAIL, axis=0, method="higher"),
            "worst_rank": np.quantile(rankdata(places, "max", axis=1), 1 - _TAIL, axis=0, method="lower"),
            "cannot_tell_from": [", ".join(np.array(methods)[row]) for row in close],
        },
        methods,
    ).astype({"best_rank": "Int64", "worst_rank": "Int64"})


def weighted_places(metrics: pd.DataFrame, card: Scorecard, times: pd.DataFrame, gold: Collection[str]) -> pd.DataFrame:
    """The order of `rank_methods` for many draws at once. `times` says how often each has each slide. Ties stay."""
    methods = sorted(metrics["method"].unique())
    rank_sums = np.zeros((len(times), len(methods), len(card.headline)))
    tie_break, failed_slides = np.zeros((2, len(times), len(methods)))
    for scenario, rows in metrics.groupby("scenario"):
        slides = rows["dataset"].unique()
        rows = rows.set_index(["dataset", "method"]).reindex(pd.MultiIndex.from_product([slides, methods]))
        values = losses(rows, card, card.headline).to_numpy().reshape(len(slides), len(methods), -1)
        weights = times[slides].to_numpy()
        failed = weights @ failures(rows, card).to_numpy().reshape(len(slides), -1)
        middle = (_means if scenario in gold else _medians)(values, weights)
        ranks = rankdata(np.where(failed[:, :, None], np.inf, np.nan_to_num(middle.round(DECIMALS))), "dense", axis=1)
        ranks = np.where(failed[:, :, None], len(methods), ranks) * ~np.isnan(middle).all(axis=1, keepdims=True)
        # A scenario counts as often as its slides were drawn.
        share = weights.mean(axis=1)
        rank_sums += share[:, None, None] * ranks
        tie_break += share[:, None] * np.nan_to_num(middle[:, :, card.headline.index(card.tie_break)])
        failed_slides += failed
    keys = [rankdata(rank_sums.round(9), "min", axis=1).mean(axis=2), failed_slides, tie_break]
    in_order = sum(rankdata(key, "min", axis=1) / (len(methods) + 1) ** place for place, key in enumerate(keys))
    return pd.DataFrame(rankdata(in_order, "min", axis=1), columns=methods)


def _means(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    counted = np.tensordot(weights, ~np.isnan(values), 1)
    return np.tensordot(weights, np.nan_to_num(values), 1) / np.where(counted > 0, counted, np.nan)


def _medians(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """From slides by methods by metrics, and draws by slides, to draws by methods by metrics."""
    order = np.argsort(values, axis=0)
    ordered = np.take_along_axis(values, order, axis=0)
    reached = (weights[:, order] * ~np.isnan(ordered)).cumsum(axis=1)
    half = reached[:, -1:] / 2
    low, high = (np.take_along_axis(ordered, past.argmax(axis=1), axis=0) for past in (reached >= half, reached > half))
    return np.where(half[:, 0] > 0, (low + high) / 2, np.nan)
