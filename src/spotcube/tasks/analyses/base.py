"""What an analysis is, and the figure that several share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from spotcube.figures.blocks import Picture
from spotcube.figures.style import figure_style, type_colours
from spotcube.io import layout
from spotcube.io.results import write_table
from spotcube.scoring.metric import Metric, Scorecard
from spotcube.scoring.overall import Criterion
from spotcube.scoring.uncertainty import rank_intervals
from spotcube.tasks.results import Results


@dataclass(frozen=True)
class Tables:
    """What an analysis has measured."""

    table: pd.DataFrame
    details: pd.DataFrame | None = None
    """The rows that `table` sums up."""
    criteria: list[Criterion] = field(default_factory=list)
    """For the overview. They are not stored."""


@dataclass(frozen=True)
class Analysis:
    name: str
    """Of its files in analyses/ and figures/."""
    title: str
    measure: Callable[[Results], Tables | None]
    """Called once, before the report. None if the run does not give it what it needs."""
    draw: Callable[[Results, Tables], Picture]
    """From the stored tables."""

    @property
    def files(self) -> list[str]:
        return [layout.analysis(self.name), layout.analysis_details(self.name), layout.figure(self.name)]

    def write(self, tables: Tables, folder: Path) -> None:
        write_table(tables.table, folder / layout.analysis(self.name))
        if tables.details is not None:
            write_table(tables.details, folder / layout.analysis_details(self.name))

    def read(self, results: Results) -> Tables | None:
        table, details = layout.analysis(self.name), layout.analysis_details(self.name)
        if not results.has(table):
            return None
        return Tables(results.table(table), results.table(details) if results.has(details) else None)


def ranked(scores: pd.Series, higher_is_better: bool) -> pd.DataFrame:
    """Scores by method as a table, best first. A method with no score is last."""
    rank = scores.rank(ascending=not higher_is_better, method="min").fillna(len(scores)).astype(int)
    return scores.rename_axis("method").to_frame().assign(rank=rank).sort_values("rank", kind="stable").reset_index()


def with_intervals(
    table: pd.DataFrame,
    results: Results,
    rows: pd.DataFrame,
    metric: Metric,
    by_scenario: bool = False,
    mean: bool = True,
) -> pd.DataFrame:
    """Add each rank's uncertainty. `rows` give the metric by dataset and method, ranked on its mean or median."""
    rows = rows if by_scenario else rows.assign(scenario="")
    card = Scorecard((metric,), (metric.name,), metric.name, (metric.name,))
    return table.join(rank_intervals(rows, card, results.splits, set(rows["scenario"]) if mean else ()), on="method")


def complete(details: pd.DataFrame, column: str, how: str, methods: list[str]) -> pd.Series:
    """Sum a column up by method. A method that lacks some of the rows, having failed, gets no score."""
    groups = details.groupby("method")[column]
    return (
        groups.agg(how)
        .where(groups.count() == details.drop(columns=["method", column]).drop_duplicates().shape[0])
        .reindex(methods)
    )


def draw_dots(
    axes: Axes, results: Results, values: pd.DataFrame, column: str, methods: list[str], average: str = "median"
) -> None:
    """A row for each method: a dot for each of its values, and a line at their mean or median."""
    colours = type_colours(results.methods)
    for place, method in enumerate(methods):
        own = values.loc[values["method"] == method, column].dropna()
        axes.plot(own, np.full(len(own), place), "o", color=colours[method], alpha=0.7, ms=4.5)
        if len(own):
            axes.plot(own.agg(average), place, "|", color="black", ms=11)
    axes.set_yticks(range(len(methods)), methods)
    axes.set_ylim(len(methods) - 0.5, -0.5)
    axes.grid(axis="y", color="#eeeeee")


def dot_figure(results: Results, values: pd.DataFrame, column: str, methods: list[str], label: str) -> Figure:
    with figure_style():
        figure = Figure((6.5, 0.8 + 0.24 * len(methods)))
        draw_dots(figure.add_subplot(xlabel=label), results, values, column, methods)
    return figure
