"""Each method beside random guesses."""

import pandas as pd
from matplotlib.figure import Figure

from spotcube.report.analyses.base import Analysis, draw_dots
from spotcube.report.outcome import Outcome
from spotcube.report.style import NEUTRAL, figure_style
from spotcube.scoring.analyses import null_scores
from spotcube.scoring.deconvolution import scored_truth
from spotcube.seeds import derive_seed

_DRAWS = {"silver": 10, "gold": 100}


def analyse(outcome: Outcome) -> Analysis | None:
    slides = outcome.slides[outcome.slides["kind"].notna() & outcome.slides["has_truth"]]
    if slides.empty or not outcome.is_scored:
        return None
    headline, seed = list(outcome.card.headline), outcome.params["seed"]
    draws = pd.concat(
        null_scores(
            scored_truth(outcome.slide(name)),
            outcome.run["types"][slide["reference"]],
            _DRAWS[slide["kind"]],
            derive_seed(seed, "null", name),
            outcome.run["new_labels"],
        )[headline].assign(scenario=slide["scenario"], dataset=name)
        for name, slide in slides.iterrows()
    )[["scenario", "dataset", *headline]]
    null = draws.groupby("scenario", sort=False)[headline].mean()
    methods = (
        outcome.metrics[outcome.metrics["dataset"].isin(slides.index)].groupby(["scenario", "method"])[headline].mean()
    )
    signs = [1 if outcome.card[name].higher_is_better else -1 for name in headline]
    beats = methods.sub(null, level="scenario") * signs > 0
    table = null.add_prefix("null_").assign(
        not_better=(~beats.where(null.notna().reindex(beats.index, level="scenario"), True).all(axis=1))
        .groupby("scenario")
        .agg(lambda worse: ", ".join(method for _, method in worse[worse].index if method in outcome.real_methods))
    )
    caption = (
        "Each method's mean in each scenario, and in grey the range of the scenarios' means for flat "
        "Dirichlet guesses: "
        "ten for each silver slide, and 100 for each gold one. The table names the methods that do not beat "
        "the guesses on every metric."
    )
    figure = _figure(outcome, methods.reset_index(), null)
    return Analysis("null", "Against random guesses", caption, table.reset_index(), figure, draws)


def _figure(outcome: Outcome, means: pd.DataFrame, null: pd.DataFrame) -> Figure:
    with figure_style():
        figure = Figure((10, 0.8 + 0.24 * len(outcome.methods)))
        for axes, name in zip(figure.subplots(1, null.shape[1], sharey=True, squeeze=False)[0], null, strict=True):
            if null[name].notna().any():
                axes.axvspan(null[name].min(), null[name].max(), color=NEUTRAL, linewidth=2)
            draw_dots(axes, outcome, means, name, outcome.methods)
            axes.set_xlabel(name)
    return figure
