"""How well each method detects the rare type of the two patterns that have one."""

from collections import defaultdict

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.figure import Figure

from spotcube.io import slots
from spotcube.io.datasets import stamped_settings
from spotcube.report.analyses.base import Analysis, ranked, with_intervals
from spotcube.report.outcome import Outcome
from spotcube.report.style import figure_style, type_colours
from spotcube.scoring.analyses import precision_at, presence, rarest_type
from spotcube.scoring.deconvolution import scored_truth
from spotcube.scoring.detection import precision_recall_area
from spotcube.scoring.metric import Metric
from spotcube.scoring.overall import Criterion, combined_score

_RECALLS = np.linspace(0, 1, 101)
_PANELS_ACROSS = 3

Curves = dict[str, dict[str, list[np.ndarray]]]


def analyse(outcome: Outcome) -> Analysis | None:
    slides = outcome.slides[outcome.slides["pattern"].fillna("").str.contains("_rare_") & outcome.slides["has_truth"]]
    rows = []
    curves: Curves = defaultdict(lambda: defaultdict(list))
    for name, scenario in slides["scenario"].items() if outcome.is_scored else []:
        slide, results = outcome.slide(name), outcome.results(name)
        truth, rare = scored_truth(slide), _rare_type(slide)
        # By chance a small slide may hold the rare type in no spot, or in all.
        if rare is None or (truth[rare] > 0).nunique() < 2:
            continue
        for method in outcome.methods:
            area = np.nan
            if method in results:
                present, shares = presence(truth, results[method], rare)
                area = precision_recall_area(present, shares)
                curves[scenario][method].append(precision_at(present, shares, _RECALLS))
            rows.append({"scenario": scenario, "dataset": name, "rare_type": rare, "method": method, "AUPR": area})
    if not curves:
        return None
    details = pd.DataFrame(rows)
    means = details.groupby(["scenario", "method"])["AUPR"].agg(lambda areas: areas.mean(skipna=False))
    sums = (
        means.groupby("scenario")
        .rank(ascending=False, method="dense")
        .fillna(len(outcome.methods))
        .groupby("method")
        .sum()
    )
    overall = means.unstack("scenario").mean(axis=1, skipna=False).rename("AUPR")
    table = ranked(sums.rename("rank_sum"), higher_is_better=False).join(overall, on="method")
    table = with_intervals(table, outcome, details, Metric("AUPR", ""), by_scenario=True)
    caption = (
        "Precision and recall for the rare type alone, averaged over replicates. Its AUPR is averaged over replicates "
        "too, ranked in each scenario, and the ranks are summed."
    )
    criterion = Criterion("rare types", combined_score(overall[outcome.real_methods].to_frame(), {"AUPR": True}))
    return Analysis("rare_types", "Rare cell types", caption, table, _figure(outcome, curves), details, [criterion])


def _rare_type(slide: AnnData) -> str | None:
    """Our slides name it. Spotless' do not, so there it is the type with the smallest prior."""
    if named := stamped_settings(slide).get("roles", {}).get("rare"):
        return named
    if slots.REGION_PRIORS not in slide.uns:
        return None
    return rarest_type(slide.uns[slots.REGION_PRIORS], list(slide.uns[slots.CELL_TYPE_NAMES]))


def _figure(outcome: Outcome, curves: Curves) -> Figure:
    across = min(len(curves), _PANELS_ACROSS)
    down, colours = -(-len(curves) // across), type_colours(outcome.methods)
    with figure_style():
        figure, lines = Figure((3.3 * across + 1.8, 3.0 * down)), {}
        for place, (scenario, methods) in enumerate(curves.items(), 1):
            axes = figure.add_subplot(down, across, place, xlabel="recall", ylabel="precision", ylim=(0, 1.02))
            axes.set_title(scenario, size=8)
            for method, precisions in methods.items():
                (lines[method],) = axes.plot(_RECALLS, np.mean(precisions, axis=0), color=colours[method])
        figure.legend(lines.values(), lines, loc="outside right upper")
    return figure
