"""The ranking, and the scores that it comes from."""

from matplotlib.figure import Figure

from spotcube.figures.blocks import Folded, Items, Picture, Section, Table, Text
from spotcube.figures.style import figure_style
from spotcube.io import layout
from spotcube.report.answer import what_intervals_cover
from spotcube.scoring.metric import Scorecard
from spotcube.tasks.analyses.base import draw_dots
from spotcube.tasks.results import Results

_MOST_SCENARIOS_DRAWN = 24


def ranking_section(results: Results) -> Section | None:
    if not results.is_scored:
        return None
    headline, ranking = list(results.card.headline), results.ranking
    table = ranking.filter(
        ["rank", "method", "implementation", "share", *headline, *results.card.also_shown, "AS", "predicted_jsd"]
    )
    if ranking["failed_slides"].any():
        table = table.assign(**{"failed slides": ranking["failed_slides"]})
    if "best_rank" in ranking and ranking["best_rank"].notna().all():
        ranges = [
            f"{low} to {high}" if low < high else str(low)
            for low, high in ranking[["best_rank", "worst_rank"]].to_numpy()
        ]
        table = table.assign(
            **{"95% interval of rank": ranges, "cannot be told apart from": ranking["cannot_tell_from"]}
        )
    how = (
        "In each scenario, methods are ranked by their median over replicates, or their mean over a gold "
        "standard's fields. Those ranks are summed for each metric, "
        "and the overall rank orders the mean of the metrics' ranks. Scores here are means over scenarios."
    )
    meanings = [f"{name}: {_meaning(results.card, name)}" for name in [*headline, *results.card.also_shown]]
    meanings.append("AS: scCube's rank score; 1 is best on all of " + ", ".join(results.card.rank_score) + ".")
    if "share" in table:
        meanings.append("share: whether a method estimates shares of cells or of RNA. The truth is a share of cells.")
    return Section(
        "Overview",
        [Table(table), Text(what_intervals_cover(results)), Folded("How to read it", [Text(how), Items(meanings)])],
    )


def scenario_section(results: Results) -> Section | None:
    if not results.is_scored:
        return None
    figure = _scenario_figure(results)
    is_gold = results.metrics["scenario"].isin(results.gold_scenarios)
    average = "mean" if is_gold.all() else "median (a gold standard's mean)" if is_gold.any() else "median"
    caption = f"A dot for each slide, and a line at the {average}."
    if results.metrics["scenario"].nunique() > _MOST_SCENARIOS_DRAWN:
        caption += f" The first {_MOST_SCENARIOS_DRAWN} scenarios are drawn; the table has all."
    table = results.table(layout.SCENARIOS).drop(columns="task")
    numbers = Folded(f"The {average} and the rank in each scenario", [Table(table)])
    return Section("Scores by scenario", [Picture(figure, caption, "scores"), numbers])


def _scenario_figure(results: Results) -> Figure:
    """A row of panels per scenario, and a column per headline metric."""
    card, methods = results.card, results.methods
    scenarios = list(results.metrics.groupby("scenario", sort=False))[:_MOST_SCENARIOS_DRAWN]
    with figure_style():
        figure = Figure((10, 0.5 + len(scenarios) * (0.45 + 0.19 * len(methods))))
        rows = figure.subplots(len(scenarios), len(card.headline), sharex="col", sharey=True, squeeze=False)
        for panels, (scenario, scores) in zip(rows, scenarios, strict=True):
            panels[0].set_title(str(scenario), loc="left")
            for axes, name in zip(panels, card.headline, strict=True):
                draw_dots(
                    axes, results, scores, name, methods, "mean" if scenario in results.gold_scenarios else "median"
                )
        for axes, name in zip(rows[-1], card.headline, strict=True):
            axes.set_xlabel(f"{name} ({card[name].direction})")
    return figure


def _meaning(card: Scorecard, name: str) -> str:
    return f"{card[name].meaning}; {card[name].direction}."
