"""What an analysis gives, and the figure that several share."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from spotcube.report.outcome import Outcome
from spotcube.report.style import figure_style, type_colours
from spotcube.scoring.metric import Metric, Scorecard
from spotcube.scoring.overall import Criterion
from spotcube.scoring.uncertainty import rank_intervals


@dataclass(frozen=True)
class Analysis:
    name: str
    """Of its files, analyses/<name>.tsv and figures/<name>.svg."""
    title: str
    caption: str
    table: pd.DataFrame
    figure: Figure
    details: pd.DataFrame | None = None
    """The rows that `table` sums up, for analyses/<name>_details.tsv."""
    criteria: list[Criterion] = field(default_factory=list)


def ranked(scores: pd.Series, higher_is_better: bool) -> pd.DataFrame:
    """Scores by method as a table, best first. A method with no score is last."""
    rank = scores.rank(ascending=not higher_is_better, method="min").fillna(len(scores)).astype(int)
    return scores.rename_axis("method").to_frame().assign(rank=rank).sort_values("rank", kind="stable").reset_index()


def with_intervals(
    table: pd.DataFrame,
    outcome: Outcome,
    rows: pd.DataFrame,
    metric: Metric,
    by_scenario: bool = False,
    mean: bool = True,
) -> pd.DataFrame:
    """Add each rank's uncertainty. `rows` give the metric by dataset and method, ranked on its mean or median."""
    rows = rows if by_scenario else rows.assign(scenario="")
    card = Scorecard((metric,), (metric.name,), metric.name, (metric.name,))
    return table.join(rank_intervals(rows, card, outcome.splits, set(rows["scenario"]) if mean else ()), on="method")


def complete(details: pd.DataFrame, column: str, how: str, methods: list[str]) -> pd.Series:
    """Sum a column up by method. A method that lacks some of the rows, having failed, gets no score."""
    groups = details.groupby("method")[column]
    return (
        groups.agg(how)
        .where(groups.count() == details.drop(columns=["method", column]).drop_duplicates().shape[0])
        .reindex(methods)
    )


def draw_dots(
    axes: Axes, outcome: Outcome, values: pd.DataFrame, column: str, methods: list[str], average: str = "median"
) -> None:
    """A row for each method: a dot for each of its values, and a line at their mean or median."""
    colours = type_colours(outcome.methods)
    for place, method in enumerate(methods):
        own = values.loc[values["method"] == method, column].dropna()
        axes.plot(own, np.full(len(own), place), "o", color=colours[method], alpha=0.7, ms=4.5)
        if len(own):
            axes.plot(own.agg(average), place, "|", color="black", ms=11)
    axes.set_yticks(range(len(methods)), methods)
    axes.set_ylim(len(methods) - 0.5, -0.5)
    axes.grid(axis="y", color="#eeeeee")


def dot_figure(outcome: Outcome, values: pd.DataFrame, column: str, methods: list[str], label: str) -> Figure:
    with figure_style():
        figure = Figure((6.5, 0.8 + 0.24 * len(methods)))
        draw_dots(figure.add_subplot(xlabel=label), outcome, values, column, methods)
    return figure
