"""Runs every analysis that applies, writes their tables, and sums them up as methods by criteria."""

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from spotcube.io.results import write_table
from spotcube.report import layout
from spotcube.report.analyses import cost, rankings, resolution
from spotcube.report.analyses.base import Analysis
from spotcube.report.blocks import Folded, Picture, Section, Table
from spotcube.report.outcome import Outcome
from spotcube.report.style import NEUTRAL, SEQUENTIAL, figure_style
from spotcube.scoring.overall import Criterion, overall_order


def analysis_sections(outcome: Outcome) -> dict[str, Section]:
    """By the analyses' names."""
    makers = [rankings.analyse_silver, rankings.analyse_gold, resolution.analyse, *outcome.pictures.ANALYSES]
    makers += [cost.analyse_trade_off, cost.analyse_runtime, cost.analyse_scalability]
    analyses = [analysis for make in makers if (analysis := make(outcome))]
    criteria = [criterion for analysis in analyses for criterion in analysis.criteria]
    if len(criteria) > 1 and len(outcome.real_methods) > 1:
        analyses.insert(0, _overview(criteria, outcome.real_methods))
    sections = {}
    for analysis in analyses:
        write_table(analysis.table, outcome.folder / layout.ANALYSES / f"{analysis.name}.tsv")
        if analysis.details is not None:
            write_table(analysis.details, outcome.folder / layout.ANALYSES / f"{analysis.name}_details.tsv")
        picture = Picture(analysis.figure, analysis.caption, analysis.name)
        sections[analysis.name] = Section(analysis.title, [picture, Folded("Table", [Table(analysis.table)])])
    return sections


def _overview(criteria: list[Criterion], methods: list[str]) -> Analysis:
    table = overall_order(criteria, methods)
    scores = table.drop(columns="mean_rank")
    with figure_style():
        figure = Figure((3.2 + 0.55 * scores.shape[1], 1.2 + 0.32 * len(scores)))
        axes = figure.add_subplot()
        image = axes.imshow(scores, colormaps[SEQUENTIAL].with_extremes(bad=NEUTRAL), vmin=0, vmax=1, aspect="auto")
        for (row, column), value in np.ndenumerate(scores.to_numpy()):
            text = "" if np.isnan(value) else f"{value:.2f}"
            axes.text(column, row, text, ha="center", va="center", size=8, color="black" if value > 0.55 else "white")
        axes.set_xticks(range(scores.shape[1]), scores.columns, rotation=40, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(table)), [f"{name} ({rank:.1f})" for name, rank in table["mean_rank"].items()])
        figure.colorbar(image, label="score", fraction=0.05)
    caption = (
        "Methods by criteria as in Spotless, ordered by their weighted mean rank, which is in brackets. A score is the "
        "geometric mean of the criterion's metrics, each scaled from the worst (0) to the best (1) in this "
        "run; grey is "
        "a failure. This order counts cost too, so it may differ from the ranking, which is on accuracy alone."
    )
    return Analysis("overview", "Methods by criteria", caption, table.rename_axis("method").reset_index(), figure)
