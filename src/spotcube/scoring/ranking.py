"""From each slide's metrics to an order of methods, for any task.

`metrics` has a row per slide and method. A method that failed on a slide has a row of NaN there.
"""

from collections.abc import Collection

import pandas as pd

from spotcube.scoring.metric import Scorecard

SLIDE_KEYS = ["dataset", "reference"]
# Medians that agree to this many decimals share a rank, as in Spotless.
DECIMALS = 3


def rank_score(metrics: pd.DataFrame, card: Scorecard) -> pd.Series:
    """scCube's AS: a method's mean rank on one slide over four metrics, scaled so that best on all four is 1."""
    slides = [metrics[key] for key in SLIDE_KEYS]
    places = losses(metrics, card, card.rank_score).groupby(slides).rank(method="min").mean(axis=1)
    n_methods = metrics.groupby(slides)["method"].transform("size")
    return (n_methods + 1 - places) / n_methods


def scenario_scores(metrics: pd.DataFrame, card: Scorecard, gold: Collection[str] = ()) -> pd.DataFrame:
    """Per scenario and method: the median of each headline metric, its rank, and on how many slides it failed.

    The scenarios in `gold` take the mean over their fields instead, as in Spotless.
    """
    headline = list(card.headline)
    groups = metrics.assign(failed=failures(metrics, card)).groupby(["scenario", "method"], sort=False)
    table = groups[[*headline, *card.also_shown]].median().assign(failed=groups["failed"].sum())
    averaged = table.index.get_level_values("scenario").isin(list(gold))
    table.loc[averaged, headline] = groups[headline].mean()[averaged]
    table = table.reset_index()

    scenarios = table["scenario"]
    failed = table["failed"] > 0
    rounded = losses(table, card, card.headline).round(DECIMALS).mask(failed, axis=0)
    ranks = rounded.groupby(scenarios).rank(method="dense")
    last = table.groupby(scenarios)["method"].transform("size")
    for name in headline:
        defined = table[name].notna().groupby(scenarios).transform("any")
        table[f"rank_{name}"] = ranks[name].mask(failed, last).where(defined)
    return table


def rank_methods(metrics: pd.DataFrame, card: Scorecard, gold: Collection[str] = ()) -> pd.DataFrame:
    """One row per method, best first. Scenario ranks are summed per metric; `rank` orders the mean of those ranks."""
    methods = scenario_scores(metrics, card, gold).groupby("method")
    sums = methods[[f"rank_{name}" for name in card.headline]].sum(min_count=1)
    ranks = sums.rank(method="min").astype("Int64")
    table = pd.concat(
        [
            ranks,
            sums.astype("Int64").rename(columns=lambda column: column.replace("rank_", "rank_sum_", 1)),
            methods[[*card.headline, *card.also_shown]].mean(),
            metrics.groupby("method")["AS"].mean(),
            methods["failed"].sum().rename("failed_slides"),
        ],
        axis=1,
    )
    order = pd.DataFrame(
        {
            "mean_rank": ranks.astype(float).mean(axis=1),
            "failed": table["failed_slides"],
            "tie_break": losses(table, card, (card.tie_break,))[card.tie_break],
        }
    ).sort_values(["mean_rank", "failed", "tie_break", "method"])
    table = table.loc[order.index].reset_index()
    table.insert(1, "rank", range(1, len(table) + 1))
    return table


def losses(table: pd.DataFrame, card: Scorecard, names: tuple[str, ...]) -> pd.DataFrame:
    """The named metrics, signed so that lower is better."""
    return table[list(names)].astype(float) * [-1 if card[name].higher_is_better else 1 for name in names]


def failures(metrics: pd.DataFrame, card: Scorecard) -> pd.Series:
    return metrics[[metric.name for metric in card.metrics]].isna().all(axis=1)
