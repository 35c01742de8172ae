"""Real slides, scored against what is known of the tissue: types that belong to zones, and its composition."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from spotcube.io.datasets import depth
from spotcube.report.analyses.base import Analysis, complete, dot_figure, ranked
from spotcube.report.outcome import Outcome
from spotcube.scoring.analyses import composition_divergence, divergence_among, zone_area
from spotcube.scoring.deconvolution import merge_types
from spotcube.scoring.overall import Criterion, combined_score

# The two together weigh as much as any other criterion.
_WEIGHT = 0.5


def analyse_zones(outcome: Outcome) -> Analysis | None:
    expected = outcome.run["expected"]
    if "zones" not in expected:
        return None
    zones = {}
    for name in outcome.slides.index:
        slide = outcome.slide(name)
        zones[name] = slide.obs[expected["zone_key"]][depth(slide) > 0].dropna().astype(str)
    details = _measure(outcome, "AUPR", lambda name, shares: zone_area(shares, zones[name], expected["zones"]))
    caption = (
        "AUPR for the expected types against the zones' labels, on the spots of those zones: a dot for each slide."
    )
    return _summed_up(outcome, "zones", "Types in their zones", caption, details, "AUPR", higher_is_better=True)


def analyse_composition(outcome: Outcome) -> Analysis | None:
    if "composition" not in outcome.run["expected"]:
        return None
    samples = pd.DataFrame(outcome.run["expected"]["composition"])
    details = _measure(outcome, "jsd", lambda _, shares: composition_divergence(shares, samples))
    caption = "JSD of a slide's mean composition from each known sample's, averaged: a dot for each slide."
    floor = divergence_among(samples)
    if not np.isnan(floor):
        caption += f" The dashed line is the JSD among the samples themselves, {floor:.3f}."
    analysis = _summed_up(
        outcome, "composition", "Overall composition", caption, details, "jsd", higher_is_better=False
    )
    analysis.table["floor"] = floor
    analysis.figure.axes[0].axvline(floor, color="grey", linestyle="--")
    return analysis


def _measure(outcome: Outcome, column: str, measure: Callable[[str, pd.DataFrame], float]) -> pd.DataFrame:
    """For every slide, reference and method."""
    rows = []
    for name, main in outcome.slides["reference"].items():
        for other in [None, *outcome.run["other_references"]]:
            results = outcome.results(name, other)
            for method in outcome.methods:
                value = (
                    measure(name, merge_types(results[method], outcome.run["new_labels"]))
                    if method in results
                    else np.nan
                )
                rows.append({"dataset": name, "reference": other or main, "method": method, column: value})
    return pd.DataFrame(rows)


def _summed_up(
    outcome: Outcome, name: str, title: str, caption: str, details: pd.DataFrame, column: str, higher_is_better: bool
) -> Analysis:
    means = complete(details, column, "mean", outcome.methods)
    table = ranked(means, higher_is_better)
    label = f"{column} ({'higher' if higher_is_better else 'lower'} is better)"
    scores = combined_score(means[outcome.real_methods].to_frame(), {column: higher_is_better})
    figure = dot_figure(outcome, details, column, list(table["method"]), label)
    return Analysis(
        name,
        title,
        f"{caption} Methods are ranked on the mean.",
        table,
        figure,
        details,
        [Criterion(name, scores, _WEIGHT)],
    )
