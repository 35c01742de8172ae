"""From the scores of each slide and method to the three tables of a run."""

from typing import Any

import pandas as pd

from spotcube.io import layout
from spotcube.io.results import write_table
from spotcube.scoring.ranking import rank_methods, rank_score, scenario_scores
from spotcube.scoring.uncertainty import rank_intervals
from spotcube.tasks.results import Results

_KEYS = ["dataset", "scenario", "replicate", "reference", "method"]


def write_rankings(results: Results, scores: list[dict[str, Any]]) -> None:
    card, rows = results.task.scorer.SCORECARD, pd.DataFrame(scores)
    # Jobs go by split, but readers go by scenario.
    order = pd.DataFrame({"scenario": pd.factorize(rows["scenario"])[0], "replicate": rows["replicate"].astype(int)})
    rows = rows.loc[order.sort_values(list(order), kind="stable").index].reset_index(drop=True)
    metrics = rows.reindex(columns=[*_KEYS, *(metric.name for metric in card.metrics)])
    card = card.suited_to(metrics)
    metrics["AS"] = rank_score(metrics, card)
    metrics = metrics.join(rows.drop(columns=metrics.columns, errors="ignore").astype("Int64"))
    main, gold = results.ranked_rows(metrics).reset_index(drop=True), results.gold_scenarios
    intervals = rank_intervals(main, card, results.splits, gold)
    tables = {
        layout.METRICS: metrics,
        layout.SCENARIOS: scenario_scores(main, card, gold),
        layout.RANKING: rank_methods(main, card, gold).join(intervals, on="method"),
    }
    if not (more := results.task.findings.ranking_columns(results, main)).empty:
        tables[layout.RANKING] = tables[layout.RANKING].join(more, on="method")
    labels = pd.DataFrame(results.described_methods).set_index("name")[["implementation", "share"]].dropna(axis=1)
    for name, table in tables.items():
        table = table.join(labels, on="method")
        table.insert(0, "task", results.task.name)
        write_table(table, results.folder / name)
