"""scCube's sweep over the number of cells in a spot."""

from matplotlib.figure import Figure

from spotcube.report.analyses.base import Analysis, ranked, with_intervals
from spotcube.report.outcome import Outcome
from spotcube.report.style import figure_style, type_colours
from spotcube.scoring.metric import Metric


def analyse(outcome: Outcome) -> Analysis | None:
    if not outcome.is_scored or outcome.slides["cells_per_spot"].nunique() < 2:
        return None
    names = [*outcome.card.rank_score, "AS"]
    metrics = outcome.metrics.join(outcome.slides["cells_per_spot"], on="dataset")
    # A slide on which a method failed counts as the worst rank.
    metrics = metrics.fillna({"AS": 1 / len(outcome.methods)})
    details = metrics.groupby(["method", "cells_per_spot"])[names].mean().reset_index()
    scores = details.pivot(index="method", columns="cells_per_spot", values="AS")
    table = ranked(scores.mean(axis=1).rename("AS"), higher_is_better=True)
    table = table.join(scores.rename(columns="AS_{:g}".format), on="method")
    table = with_intervals(table, outcome, metrics, Metric("AS", ""))

    colours, places, lines = type_colours(outcome.methods), {size: place for place, size in enumerate(scores)}, {}
    with figure_style():
        figure = Figure((11.5, max(2.8, 0.22 * len(colours))))
        for axes, name in zip(figure.subplots(1, len(names)), names, strict=True):
            for method in table["method"]:
                own = details[details["method"] == method]
                (lines[method],) = axes.plot(
                    own["cells_per_spot"].map(places), own[name], "o-", color=colours[method], ms=3
                )
            axes.set(title=name, xlabel="cells per spot")
            axes.set_xticks(range(len(places)), [f"{size:g}" for size in places])
        figure.legend(lines.values(), lines, loc="outside right upper")
    caption = "Means over replicates. AS is a method's mean rank on the other four, scaled so that best on all is 1."
    return Analysis("resolution", "Resolution", caption, table, figure, details)
