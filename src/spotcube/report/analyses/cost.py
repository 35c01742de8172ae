"""Runtime, and how it grows with spots and genes."""

from itertools import cycle

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from spotcube.report.analyses.base import Analysis, dot_figure, ranked, with_intervals
from spotcube.report.outcome import Outcome
from spotcube.report.style import figure_style, type_colours
from spotcube.scoring.metric import Metric
from spotcube.scoring.overall import Criterion, combined_score

# The resolution of runs.tsv; a log axis has no place for 0.
_LEAST_SECONDS = 0.001


def analyse_trade_off(outcome: Outcome) -> Analysis | None:
    if not outcome.is_scored:
        return None
    metric, runs = outcome.card[outcome.card.tie_break], _timed_runs(outcome)
    seconds = runs[runs["dataset"].isin(outcome.metrics["dataset"])].groupby("method")["cpu_seconds"].mean()
    table = outcome.ranking[["method", metric.name]].join(seconds, on="method").dropna()
    if table.empty:
        return None
    colours, dots = type_colours(outcome.methods), {}
    with figure_style():
        figure = Figure((8, max(3.4, 0.2 * len(table))))
        axes = figure.add_subplot(xlabel="CPU seconds per slide", ylabel=f"{metric.name} ({metric.direction})")
        for (method, score, cost), marker in zip(table.itertuples(index=False), cycle("osD^v"), strict=False):
            (dots[method],) = axes.plot(cost, score, marker, color=colours[method], ms=8, alpha=0.9)
        _log_axis(axes, "x")
        figure.legend(dots.values(), dots, loc="outside right upper")
    caption = "Each method's score, as in the ranking, against its cost. One made from others counts their time too."
    return Analysis("accuracy_and_time", "Accuracy against CPU time", caption, table, figure)


def analyse_runtime(outcome: Outcome) -> Analysis | None:
    runs = _timed_runs(outcome)
    if runs.empty:
        return None
    groups = runs.groupby("method")
    seconds = groups["cpu_seconds"].mean().where(groups.size() == len(outcome.slides)).reindex(outcome.methods)
    table = ranked(seconds, higher_is_better=False).join(groups["peak_mb"].max(), on="method")
    table = with_intervals(table, outcome, runs, Metric("cpu_seconds", "", higher_is_better=False))
    figure = dot_figure(outcome, runs, "cpu_seconds", list(table["method"]), "CPU seconds per slide")
    _log_axis(figure.axes[0], "x")
    caption = (
        "CPU seconds per slide, with the fit of the reference shared among the slides that used it. Time on a "
        "GPU is not counted."
    )
    criterion = Criterion("runtime", combined_score(seconds[outcome.real_methods].to_frame(), {"cpu_seconds": False}))
    return Analysis("runtime", "Runtime", caption, table, figure, criteria=[criterion])


def analyse_scalability(outcome: Outcome) -> Analysis | None:
    sizes, runs = outcome.slides["size"].dropna(), _timed_runs(outcome)
    if sizes.empty or runs.empty:
        return None
    runs = runs.join(pd.DataFrame(list(sizes), sizes.index, ["spots", "genes"]), on="dataset")
    table = runs[["method", "spots", "genes", "cpu_seconds", "peak_mb"]].sort_values(["method", "genes", "spots"])
    colours, lines = type_colours(outcome.methods), {}
    with figure_style():
        figure = Figure((2.4 * table["genes"].nunique() + 2.2, 5))
        rows = figure.subplots(2, table["genes"].nunique(), sharex=True, sharey="row", squeeze=False)
        for (time, memory), (genes, panel) in zip(rows.T, table.groupby("genes"), strict=True):
            for method, own in panel.groupby("method"):
                (lines[method],) = time.plot(own["spots"], own["cpu_seconds"], "o-", color=colours[method], ms=4)
                memory.plot(own["spots"], own["peak_mb"], "o-", color=colours[method], ms=4)
            time.set_title(f"{genes:,} genes")
            memory.set_xlabel("spots")
        _log_axis(rows[0, 0], "x")
        _log_axis(rows[0, 0], "y")
        rows[0, 0].set_ylabel("CPU seconds")
        rows[1, 0].set(ylabel="peak memory (MB)", ylim=0)
        figure.legend(lines.values(), lines, loc="outside right upper")
    caption = "Fitting and predicting, in a job of its own for each method and size."
    return Analysis("scalability", "Scalability", caption, table, figure)


def _timed_runs(outcome: Outcome) -> pd.DataFrame:
    runs = outcome.main_rows(outcome.runs)
    return runs[runs["status"] == "ok"].assign(cpu_seconds=lambda ok: ok["cpu_seconds"].clip(lower=_LEAST_SECONDS))


def _log_axis(axes: Axes, which: str) -> None:
    with figure_style():
        axes.set(**{f"{which}scale": "log"})
        axis = axes.xaxis if which == "x" else axes.yaxis
        low, high = axis.get_data_interval()
        axis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axis.set_minor_formatter(NullFormatter() if high > 10 * low else StrMethodFormatter("{x:g}"))
