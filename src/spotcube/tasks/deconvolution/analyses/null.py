"""Each method beside random guesses."""

import pandas as pd
from matplotlib.figure import Figure

from spotcube.figures.blocks import Picture
from spotcube.figures.style import NEUTRAL, figure_style
from spotcube.figures.words import heading
from spotcube.scoring.analyses import null_scores
from spotcube.scoring.deconvolution import scored_truth
from spotcube.seeds import derive_seed
from spotcube.tasks.analyses.base import Analysis, Tables, draw_dots
from spotcube.tasks.results import Results

_DRAWS = {"silver": 10, "gold": 100}


def _measure(results: Results) -> Tables | None:
    slides = results.slides[results.slides["kind"].notna() & results.slides["has_truth"]]
    if slides.empty or not results.is_scored:
        return None
    headline, seed = list(results.card.headline), results.params["seed"]
    draws = pd.concat(
        null_scores(
            scored_truth(results.outline(name)),
            results.run["types"][slide["reference"]],
            _DRAWS[slide["kind"]],
            derive_seed(seed, "null", name),
            results.run["new_labels"],
        )[headline].assign(scenario=slide["scenario"], dataset=name)
        for name, slide in slides.iterrows()
    )[["scenario", "dataset", *headline]]
    null = draws.groupby("scenario", sort=False)[headline].mean()
    signs = [1 if results.card[name].higher_is_better else -1 for name in headline]
    beats = _means(results, draws).sub(null, level="scenario") * signs > 0
    table = null.add_prefix("null_").assign(
        not_better=(~beats.where(null.notna().reindex(beats.index, level="scenario"), True).all(axis=1))
        .groupby("scenario")
        .agg(lambda worse: ", ".join(method for _, method in worse[worse].index if method in results.real_methods))
    )
    return Tables(table.reset_index(), draws)


def _means(results: Results, draws: pd.DataFrame) -> pd.DataFrame:
    """Of each scenario and method, on the slides that were guessed at."""
    metrics = results.metrics[results.metrics["dataset"].isin(draws["dataset"])]
    return metrics.groupby(["scenario", "method"])[list(results.card.headline)].mean()


def _draw(results: Results, tables: Tables) -> Picture:
    caption = (
        "Each method's mean in each scenario, and in grey the range of the scenarios' means for flat "
        "Dirichlet guesses: ten for each silver slide, and 100 for each gold one. The table names the methods that do "
        "not beat the guesses on every metric."
    )
    means = _means(results, tables.details).reset_index()
    null = tables.table.filter(like="null_").rename(columns=lambda name: name.removeprefix("null_"))
    with figure_style():
        figure = Figure((10, 0.8 + 0.24 * len(results.methods)))
        for axes, name in zip(figure.subplots(1, null.shape[1], sharey=True, squeeze=False)[0], null, strict=True):
            if null[name].notna().any():
                axes.axvspan(null[name].min(), null[name].max(), color=NEUTRAL, linewidth=2)
            draw_dots(axes, results, means, name, results.methods)
            axes.set_xlabel(heading(name))
    return Picture(figure, caption)


NULL = Analysis("null", "Against random guesses", _measure, _draw)
