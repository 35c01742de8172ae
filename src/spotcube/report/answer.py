"""The report's first screen: the finding in plain words, and all that limits it."""

import pandas as pd

from spotcube.errors import listing
from spotcube.io.notes import count_of
from spotcube.report import layout
from spotcube.report.outcome import Outcome
from spotcube.scoring.trust import UNTESTED, VERDICTS
from spotcube.scoring.uncertainty import FEWEST_SLIDES

_FEWEST_SPLITS = 3
_SHARES = {"cells": "shares of cells", "rna": "shares of RNA (not of cells)", "score": "scores"}


def answer(outcome: Outcome) -> str:
    if not outcome.is_scored:
        ran = f"{count_of(len(outcome.methods), 'method')} ran on {count_of(len(outcome.slides), 'slide')}"
        return f"{ran}. Nothing was scored, so there is no ranking."
    ranking, best = outcome.ranking.set_index("method"), outcome.best_method
    if best is None:
        return f"No method other than a control gave a result{' on your slide' if outcome.advised_slides else ''}."
    n_slides, n_scenarios = outcome.metrics[["dataset", "scenario"]].nunique()
    where = f"{count_of(n_slides, 'slide')} in {count_of(n_scenarios, 'scenario')}"
    if outcome.advised_slides:
        where = f"{count_of(n_slides, 'simulated slide')} like yours"
    if controls := [name for name in ranking.loc[:best].index if name not in outcome.real_methods]:
        return f"No method beats the control {controls[0]}, over {where}. The best real method is {best}."
    place = "first" if (rank := ranking.at[best, "rank"]) == 1 else f"number {rank}"
    if outcome.advised_slides:
        return f"Use {best} on {listing(outcome.advised_slides, 3)}. It ranks {place} of {len(ranking)}, over {where}."
    return f"{best} ranks {place} of {len(ranking)}, over {where}."


def key_points(outcome: Outcome) -> list[str]:
    if outcome.best_method is None:
        return []
    points = [_certainty(outcome, outcome.best_method)]
    if (outcome.folder / layout.TRUST).exists():
        points += _trust(outcome.table(layout.TRUST))
    if outcome.advised_slides:
        runs = outcome.main_rows(outcome.runs).set_index(["dataset", "method"])
        share = _SHARES[runs.at[(outcome.advised_slides[0], outcome.best_method), "share"]]
        points.append(
            f"Its {share} are in {layout.recommended(outcome.advised_slides[0], 'tsv')} and .h5ad. "
            "To see tissue that the reference lacks, look at the residual under Maps."
        )
    return points


def _certainty(outcome: Outcome, best: str) -> str:
    row = outcome.ranking.set_index("method").loc[best]
    if pd.isna(row.get("best_rank")):
        return f"With under {FEWEST_SLIDES} slides there is no interval, and the order may be chance."
    if row["cannot_tell_from"]:
        return f"{best} cannot be told apart from {row['cannot_tell_from']}."
    noise = "the differences between fields" if _is_all_gold(outcome) else "simulation noise"
    return f"{best} can be told apart from every other method, beyond {noise}."


def _is_all_gold(outcome: Outcome) -> bool:
    return set(outcome.metrics["scenario"]) <= outcome.gold_scenarios


def _trust(table: pd.DataFrame) -> list[str]:
    groups = {verdict: table.loc[table["verdict"] == verdict, "celltype"] for verdict in [*VERDICTS, UNTESTED]}
    points = [f"{verdict.capitalize()}: {listing(labels, 10)}." for verdict, labels in groups.items() if len(labels)]
    if merges := list(filter(None, table["merge_into"].unique())):
        points.append(f"Often swapped, and better merged: {'; '.join(merges)}.")
    return points


def what_intervals_cover(outcome: Outcome) -> str:
    if outcome.metrics["dataset"].nunique() < FEWEST_SLIDES:
        return f"There is no interval with under {FEWEST_SLIDES} slides."
    if _is_all_gold(outcome):
        return (
            "The 95% interval comes from drawing whole fields again, the same for all methods. It covers the "
            "differences between these fields, not those between tissues or references."
        )
    n_splits = outcome.splits[outcome.metrics["dataset"]].nunique()
    splits = f"over {n_splits} splits of the cells"
    if n_splits < _FEWEST_SPLITS:
        splits = f"with under {_FEWEST_SPLITS} splits of the cells, so it leaves out the luck of the reference"
    return (
        f"The 95% interval comes from drawing whole slides again, the same for all methods, {splits}. It covers "
        "simulation noise only, not the ways in which real tissue differs from these slides."
    )


def warnings(outcome: Outcome) -> list[str]:
    runs = outcome.runs
    failures = [
        f"{method} failed on {count_of(len(failed), 'slide')}: {failed['message'].iloc[0]}"
        for method, failed in runs[runs["status"] == "failed"].groupby("method", sort=False)
    ]
    remarks = [
        f"{method}, on {count_of(len(warned), 'slide')}: {warned['message'].iloc[0].removeprefix(f'{method}: ')}"
        for method, warned in runs[(runs["status"] == "ok") & (runs["message"] != "")].groupby("method", sort=False)
    ]
    guesses = []
    if outcome.is_scored and "n_na" in outcome.metrics:
        unanswered = outcome.metrics.groupby("method")["n_na"].sum()
        guesses = [
            f"{method} gave no estimate for {count_of(int(number), 'spot')}, scored as an uninformed guess."
            for method, number in unanswered[unanswered > 0].items()
        ]
    proxies = []
    if outcome.card.headline == outcome.card.stand_ins:
        proxies = [f"No truth is known, so the ranking rests on proxies: {listing(outcome.card.stand_ins)}."]
    return [*failures, *proxies, *outcome.run["caveats"], *remarks, *guesses]
