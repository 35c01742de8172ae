"""The silver and the gold ranking, each by itself, and how often each method took each rank."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

from spotcube.report.analyses.base import Analysis
from spotcube.report.outcome import Outcome
from spotcube.report.style import SEQUENTIAL, figure_style
from spotcube.scoring.overall import Criterion, combined_score
from spotcube.scoring.ranking import rank_methods, scenario_scores
from spotcube.scoring.uncertainty import rank_intervals
from spotcube.simulate.synthspot.names import SHORT_NAMES

# Spotless gives each of the nine patterns half the weight of any other criterion.
_PATTERN_WEIGHT = 0.5


def analyse_silver(outcome: Outcome) -> Analysis | None:
    return _analyse(outcome, "silver")


def analyse_gold(outcome: Outcome) -> Analysis | None:
    return _analyse(outcome, "gold")


def _analyse(outcome: Outcome, kind: str) -> Analysis | None:
    if not outcome.is_scored:
        return None
    metrics = outcome.metrics[outcome.metrics["dataset"].map(outcome.slides["kind"]) == kind]
    if metrics.empty:
        return None
    gold = set(metrics["scenario"]) if kind == "gold" else set()
    ranking, scenarios = rank_methods(metrics, outcome.card, gold), scenario_scores(metrics, outcome.card, gold)
    intervals = rank_intervals(metrics, outcome.card, outcome.splits, gold)
    summary = "mean over its fields" if kind == "gold" else "median over its replicates"
    return Analysis(
        f"{kind}_ranking",
        f"{kind.capitalize()} standards",
        f"How often each method took each rank. A scenario is ranked by the {summary}.",
        ranking.filter(regex="^(method|rank$|rank_sum_|failed)").join(intervals, on="method"),
        _figure(scenarios, list(ranking["method"]), outcome.card.headline),
        criteria=_criteria(outcome, metrics, kind),
    )


def _criteria(outcome: Outcome, metrics: pd.DataFrame, kind: str) -> list[Criterion]:
    """Scores are scaled within a data set: a gold standard, or all the silver slides of one reference."""
    metrics = metrics[metrics["method"].isin(outcome.real_methods)]
    if metrics.empty:
        return []
    directions = {name: outcome.card[name].higher_is_better for name in outcome.card.headline}
    silver = kind == "silver"
    criterion = metrics["dataset"].map(outcome.slides["pattern"]).map(SHORT_NAMES) if silver else kind
    groups = metrics.assign(criterion=criterion, failed=metrics["AS"].isna()).groupby(
        ["reference" if silver else "scenario", "criterion", "method"], sort=False
    )
    means = groups[list(directions)].mean().mask(groups["failed"].any(), axis=0)
    scores = pd.concat(combined_score(rows, directions) for _, rows in means.groupby(level=0, sort=False))
    by_method = scores.groupby(["criterion", "method"], sort=False).agg(lambda values: values.mean(skipna=False))
    weight = _PATTERN_WEIGHT if silver else 1.0
    return [Criterion(name, by_method[name], weight) for name in by_method.index.unique("criterion")]


def _figure(scenarios: pd.DataFrame, methods: list[str], headline: tuple[str, ...]) -> Figure:
    colours = colormaps[SEQUENTIAL](np.linspace(1, 0, len(methods)))
    with figure_style():
        figure = Figure((10, 1.0 + 0.26 * len(methods)))
        panels = figure.subplots(1, len(headline), sharey=True, squeeze=False)[0]
        for axes, name in zip(panels, headline, strict=True):
            left = np.zeros(len(methods))
            for rank, colour in enumerate(colours, 1):
                times = (
                    scenarios.loc[scenarios[f"rank_{name}"] == rank, "method"]
                    .value_counts()
                    .reindex(methods, fill_value=0)
                )
                axes.barh(
                    range(len(methods)), times, left=left, color=colour, label=str(rank) if axes is panels[0] else None
                )
                left += times.to_numpy()
            axes.set(title=name, xlabel="scenarios")
            axes.locator_params(axis="x", integer=True)
        panels[0].set_yticks(range(len(methods)), methods)
        panels[0].invert_yaxis()
        figure.legend(title="rank", loc="outside right upper", ncols=1 + len(methods) // 12, labelspacing=0.2)
    return figure
