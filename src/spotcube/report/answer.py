"""The report's first screen: the finding in plain words, and all that limits it."""

import pandas as pd

from spotcube.errors import listing
from spotcube.figures.words import heading
from spotcube.io.notes import count_of, on_dropped_types
from spotcube.report.credits import what_it_does
from spotcube.scoring.uncertainty import FEWEST_SLIDES
from spotcube.tasks.results import Results

_FEWEST_SPLITS = 3


def answer(results: Results) -> str:
    misfits = " ".join(results.misfits.values())
    if results.advised_slides and not results.fitting_slides:
        return f"{misfits} No method is advised, and no cell type can be trusted."
    return f"{misfits} {results.task.findings.answer(results) or _ranked_first(results)}".strip()


def _ranked_first(results: Results) -> str:
    if not results.is_scored:
        ran = f"{count_of(len(results.methods), 'method')} ran on {count_of(len(results.slides), 'slide')}"
        return f"{ran}. Nothing was scored, so there is no ranking."
    ranking, best = results.ranking.set_index("method"), results.best_method
    if best is None:
        return f"No method other than a control gave a result{' on your slide' if results.advised_slides else ''}."
    n_slides, n_scenarios = results.metrics[["dataset", "scenario"]].nunique()
    where = f"{count_of(n_slides, 'slide')} in {count_of(n_scenarios, 'scenario')}"
    if results.advised_slides:
        where = f"{count_of(n_slides, 'simulated slide')} like yours"
    if controls := [name for name in ranking.loc[: results.real_methods[0]].index if name not in results.real_methods]:
        return f"No method beats the control {controls[0]}, over {where}. The best real method is {best}."
    place = "first" if (rank := ranking.at[best, "rank"]) == 1 else f"number {rank}"
    if results.advised_slides:
        return f"Use {best} on {listing(results.fitting_slides, 3)}. It ranks {place} of {len(ranking)}, over {where}."
    return f"{best} ranks {place} of {len(ranking)}, over {where}."


def key_points(results: Results) -> list[str]:
    return _of_the_best_method(results) + results.task.findings.slide_points(results)


def _of_the_best_method(results: Results) -> list[str]:
    if (best := results.best_method) is None or (results.advised_slides and not results.fitting_slides):
        return []
    ranked, findings = [*_against_controls(results, best), _certainty(results, best)], results.task.findings
    if behind := results.contenders[: results.contenders.index(best)]:
        ranked[-1] += f" It is advised before {', '.join(behind)} because it is expected to err less on your slide."
    return [*findings.points(results), *ranked] if findings.answer(results) else [*ranked, *findings.points(results)]


def _against_controls(results: Results, best: str) -> list[str]:
    ranking, metric = results.ranking.set_index("method"), results.card[results.card.tie_break]
    points, ties = [], ranking.loc[best].get("cannot_tell_from", "").split(", ")
    for control in ranking.index.drop(results.real_methods):
        own, other = ranking.loc[[best, control], metric.name]
        scores = f"({heading(metric.name)} {own:.3f} against {other:.3f}, where {metric.direction})"
        if ranking.at[control, "failed_slides"]:
            verdict = f"The control {control} failed, so {best} cannot be held against it."
        elif ranking.at[best, "rank"] >= ranking.at[control, "rank"]:
            verdict = f"{best} does not beat the control {control} {scores}."
        else:
            verb = "does not clearly beat" if control in ties else "beats"
            verdict = f"{best} {verb} the control {control} {scores}."
        does = what_it_does(results, control)
        points.append(f"{verdict} That control {does}." if does else verdict)
    return points or [f"No control ran, so nothing shows whether {best} beats a guess."]


def _certainty(results: Results, best: str) -> str:
    row = results.ranking.set_index("method").loc[best]
    if pd.isna(row.get("best_rank")):
        return f"With under {FEWEST_SLIDES} slides there is no interval, and the order may be chance."
    if row["cannot_tell_from"]:
        return f"{best} cannot be told apart from {row['cannot_tell_from']}."
    noise = "the differences between fields" if _is_all_gold(results) else "simulation noise"
    return f"{best} can be told apart from every other method, beyond {noise}."


def _is_all_gold(results: Results) -> bool:
    return set(results.metrics["scenario"]) <= results.gold_scenarios


def what_intervals_cover(results: Results) -> str:
    if results.metrics["dataset"].nunique() < FEWEST_SLIDES:
        return f"There is no interval with under {FEWEST_SLIDES} slides."
    if _is_all_gold(results):
        return (
            "The 95% interval comes from drawing whole fields again, the same for all methods. It covers the "
            "differences between these fields, not those between tissues or references."
        )
    n_splits = results.splits[results.metrics["dataset"]].nunique()
    splits = f"over {n_splits} splits of the cells"
    if n_splits < _FEWEST_SPLITS:
        splits = f"with under {_FEWEST_SPLITS} splits of the cells, so it leaves out the luck of the reference"
    return (
        f"The 95% interval comes from drawing whole slides again, the same for all methods, {splits}. It covers "
        "simulation noise only, not the ways in which real tissue differs from these slides."
    )


def warnings(results: Results) -> list[str]:
    runs = results.runs
    failures = [
        f"{method} failed on {count_of(len(failed), 'slide')}: {failed['message'].iloc[0]}"
        for method, failed in runs[runs["status"] == "failed"].groupby("method", sort=False)
    ]
    remarks = [
        f"{method}, on {count_of(len(warned), 'slide')}: {warned['message'].iloc[0].removeprefix(f'{method}: ')}"
        for method, warned in runs[(runs["status"] == "ok") & (runs["message"] != "")].groupby("method", sort=False)
    ]
    guesses = []
    if results.is_scored and "n_na" in results.metrics:
        unanswered = results.metrics.groupby("method")["n_na"].sum()
        guesses = [
            f"{method} gave no estimate for {count_of(int(number), 'spot')}, scored as an uninformed guess."
            for method, number in unanswered[unanswered > 0].items()
        ]
    proxies = []
    if results.card.headline == results.card.stand_ins:
        proxies = [f"No truth is known, so the ranking rests on proxies: {listing(results.card.stand_ins)}."]
    diagnosed = results.task.diagnosis.warnings(results) if results.task.diagnosis else []
    dropped = [
        f"In {each['name']} ({each['role']}): {note}"
        for each in results.run["summaries"]
        for note in on_dropped_types(each["notes"])
    ]
    return [*failures, *dropped, *diagnosed, *proxies, *results.run["caveats"], *remarks, *guesses]
