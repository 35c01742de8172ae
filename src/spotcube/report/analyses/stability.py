"""How much each method's answer changes with the reference."""

from itertools import combinations

import pandas as pd

from spotcube.report.analyses.base import Analysis, complete, dot_figure, ranked, with_intervals
from spotcube.report.outcome import Outcome
from spotcube.scoring.analyses import disagreement
from spotcube.scoring.deconvolution import merge_types
from spotcube.scoring.metric import Metric
from spotcube.scoring.overall import Criterion, combined_score


def analyse(outcome: Outcome) -> Analysis | None:
    # A control never looks at the reference, and would seem perfectly stable.
    methods, others = outcome.real_methods, outcome.run["other_references"]
    if not others or not methods:
        return None
    rows = []
    for name, main in outcome.slides["reference"].items():
        results = {main: outcome.results(name)} | {other: outcome.results(name, other) for other in others}
        for first, second in combinations(results, 2):
            for method in methods:
                pair = [
                    merge_types(results[each][method], outcome.run["new_labels"])
                    for each in (first, second)
                    if method in results[each]
                ]
                jsd = disagreement(*pair) if len(pair) == 2 else None
                rows.append({"dataset": name, "first": first, "second": second, "method": method, "jsd": jsd})
    details = pd.DataFrame(rows).astype({"jsd": float})
    medians = complete(details, "jsd", "median", methods)
    by_slide = details.groupby(["dataset", "method"], as_index=False)["jsd"].median()
    metric = Metric("jsd", "", higher_is_better=False)
    table = with_intervals(ranked(medians, higher_is_better=False), outcome, by_slide, metric, mean=False)
    caption = (
        "The mean JSD per spot between predictions with two references: a dot for each slide and pair, ranked on "
        "the median."
    )
    figure = dot_figure(outcome, details, "jsd", list(table["method"]), "JSD between references (lower is more stable)")
    criterion = Criterion("stability", combined_score(medians.to_frame(), {"jsd": False}))
    return Analysis("stability", "Stability across references", caption, table, figure, details, [criterion])
