"""How well each method detects the rare type of the two patterns that have one."""

from collections import defaultdict

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.figure import Figure

from spotcube.figures.blocks import Picture
from spotcube.figures.style import figure_style, type_colours
from spotcube.io import slots
from spotcube.io.datasets import stamped_settings
from spotcube.scoring.analyses import precision_at, presence, rarest_type
from spotcube.scoring.deconvolution import scored_truth
from spotcube.scoring.detection import precision_recall_area
from spotcube.scoring.metric import Metric
from spotcube.scoring.overall import Criterion, combined_score
from spotcube.tasks.analyses.base import Analysis, Tables, ranked, with_intervals
from spotcube.tasks.results import Results

_RECALLS = np.linspace(0, 1, 101)
_PANELS_ACROSS = 3

Curves = dict[str, dict[str, list[np.ndarray]]]


def _measure(results: Results) -> Tables | None:
    slides = results.slides[
        results.factor("pattern").map(lambda name: "_rare_" in str(name)) & results.slides["has_truth"]
    ]
    rows = []
    for name, scenario in slides["scenario"].items() if results.is_scored else []:
        slide, estimates = results.outline(name), results.estimates(name)
        truth, rare = scored_truth(slide), _rare_type(slide)
        # By chance a small slide may hold the rare type in no spot, or in all.
        if rare is None or (truth[rare] > 0).nunique() < 2:
            continue
        for method in results.methods:
            area = precision_recall_area(*presence(truth, estimates[method], rare)) if method in estimates else np.nan
            rows.append({"scenario": scenario, "dataset": name, "rare_type": rare, "method": method, "AUPR": area})
    details = pd.DataFrame(rows)
    if details.empty or details["AUPR"].isna().all():
        return None
    means = details.groupby(["scenario", "method"])["AUPR"].agg(lambda areas: areas.mean(skipna=False))
    sums = (
        means.groupby("scenario")
        .rank(ascending=False, method="dense")
        .fillna(len(results.methods))
        .groupby("method")
        .sum()
    )
    overall = means.unstack("scenario").mean(axis=1, skipna=False).rename("AUPR")
    table = ranked(sums.rename("rank_sum"), higher_is_better=False).join(overall, on="method")
    table = with_intervals(table, results, details, Metric("AUPR", ""), by_scenario=True)
    criterion = Criterion("rare types", combined_score(overall[results.real_methods].to_frame(), {"AUPR": True}))
    return Tables(table, details, [criterion])


def _draw(results: Results, tables: Tables) -> Picture:
    assert tables.details is not None
    curves: Curves = defaultdict(lambda: defaultdict(list))
    for scenario, name, rare in tables.details[["scenario", "dataset", "rare_type"]].drop_duplicates().to_numpy():
        truth = scored_truth(results.outline(name))
        for method, estimate in results.estimates(name).items():
            curves[scenario][method].append(precision_at(*presence(truth, estimate, rare), _RECALLS))
    caption = (
        "Precision and recall for the rare type alone, averaged over replicates. Its AUPR is averaged over replicates "
        "too, ranked in each scenario, and the ranks are summed."
    )
    return Picture(_figure(results, curves), caption)


def _rare_type(slide: AnnData) -> str | None:
    """Our slides name it. Spotless' do not, so there it is the type with the smallest prior."""
    if named := stamped_settings(slide).get("roles", {}).get("rare"):
        return named
    if slots.REGION_PRIORS not in slide.uns:
        return None
    return rarest_type(slide.uns[slots.REGION_PRIORS], list(slide.uns[slots.CELL_TYPE_NAMES]))


def _figure(results: Results, curves: Curves) -> Figure:
    across = min(len(curves), _PANELS_ACROSS)
    down, colours = -(-len(curves) // across), type_colours(results.methods)
    with figure_style():
        figure, lines = Figure((3.3 * across + 1.8, 3.0 * down)), {}
        for place, (scenario, methods) in enumerate(curves.items(), 1):
            axes = figure.add_subplot(down, across, place, xlabel="recall", ylabel="precision", ylim=(0, 1.02))
            axes.set_title(scenario, size=8)
            for method, precisions in methods.items():
                (lines[method],) = axes.plot(_RECALLS, np.mean(precisions, axis=0), color=colours[method])
        figure.legend(lines.values(), lines, loc="outside right upper")
    return figure


RARE_TYPES = Analysis("rare_types", "Rare cell types", _measure, _draw)
