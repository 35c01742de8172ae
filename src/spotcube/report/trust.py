"""The report's section on how far each cell type can be trusted."""

from spotcube.report import layout
from spotcube.report.blocks import Folded, Items, Section, Table, Text
from spotcube.report.outcome import Outcome
from spotcube.scoring.trust import CONFUSED, DETECTED, FEWEST_CELLS, VERDICTS


def trust_section(outcome: Outcome) -> Section | None:
    if not (outcome.folder / layout.TRUST).exists():
        return None
    table = outcome.table(layout.TRUST)
    shown = table.drop(columns=["method", "merge_into"]).rename(columns=lambda name: name.replace("_", " "))
    trusted, usable = list(VERDICTS.values())[:2]
    meanings = [
        f"verdict: from corr, the correlation with the truth over all spots; trust from {trusted}, care from {usable}.",
        "error, bias: the mean absolute and the mean signed error, in the spots that hold the type.",
        f"threshold: call the type present above this. At most {outcome.params['false_positive_rate']:.1%} of the "
        "spots without it were so called. sensitivity: how many of the spots with it were.",
        f"detection limit: the smallest true share at which {DETECTED:.0%} of spots are called. Empty if none is.",
        f"confused with: the types that get {CONFUSED:.0%} or more of its cells.",
    ]
    if "distinct_cells" in table:
        meanings.append(
            "distinct cells: the real cells behind the type on simulated slides, however often each was used. "
            f"With under {FEWEST_CELLS} the type is untested."
        )
    merges = list(filter(None, table["merge_into"].unique()))
    advice = (
        f"Proposed merges: {'; '.join(merges)}. To score with them, add: --remap_annot {layout.MERGES}"
        if merges
        else "No two types are swapped often enough to merge them."
    )
    intro = Text(f"For {table['method'].iloc[0]}, on the slides with truth. Errors and limits are shares of a spot.")
    return Section("Trust per cell type", [intro, Table(shown), Text(advice), Folded("The columns", [Items(meanings)])])
