"""The table of trust: what the slides with truth show of each type, lowered by what the real slide shows."""

from dataclasses import dataclass

import pandas as pd

from spotcube.io import layout, slots
from spotcube.io.atomic import atomic_path
from spotcube.io.results import write_table
from spotcube.methods.fitting import missing_type
from spotcube.scoring import trust
from spotcube.scoring.deconvolution import align, merge_types, scored_truth
from spotcube.simulate.origins import count_distinct_cells
from spotcube.tasks.deconvolution.diagnosis import read_fits, read_uncertainty
from spotcube.tasks.deconvolution.prediction import unlikeness
from spotcube.tasks.results import Results

# What a type's expected correlation loses where lookalikes can always be told from the real spots.
_UNLIKE = 0.02
# A type that fills this many spots outside a large slide's subset may well be there, whatever the subset shows.
_SOME_SPOTS, _MOST_OF_A_SPOT = 10, 0.5


@dataclass(frozen=True)
class _Judged:
    """The spots of some slides with truth."""

    truth: pd.DataFrame
    predicted: pd.DataFrame
    distinct: pd.Series
    """The number of real cells behind each type."""

    @property
    def too_few(self) -> set[str]:
        return set(self.distinct.index[self.distinct < trust.FEWEST_CELLS])


def write_trust(results: Results, method: str) -> None:
    """A sweep is judged at each of its values, or if it has a starting point, only on its pilot."""
    sweep, metrics = results.sweep, results.metrics
    if sweep and sweep.start:
        metrics = metrics[metrics["scenario"] == sweep.start.scenario]
    if not (judged := _truth_and_estimates(results, method, metrics["dataset"])):
        return
    merges = trust.propose_merges(judged.truth, judged.predicted, judged.too_few)
    rows = pd.DataFrame(sorted((old, merges.get(label, label)) for old, label in _scored_labels(results).items()))
    with atomic_path(results.folder / layout.MERGES) as partial:
        rows.to_csv(partial, sep="\t", header=False, index=False, lineterminator="\n")
    if sweep is None or results.advised_slides:
        write_table(_trust_table(results, method, judged, merges), results.folder / layout.TRUST)
    elif sweep.start is None:
        tables = {}
        for setting in sweep.settings:
            datasets = metrics.loc[metrics["scenario"] == setting.scenario, "dataset"]
            if judged := _truth_and_estimates(results, method, datasets):
                ((factor, value),) = setting.values.items()
                tables[factor, f"{value:.12g}"] = _trust_table(results, method, judged, merges)
        table = pd.concat(tables, names=["factor", "value"]).reset_index(["factor", "value"])
        write_table(table, results.folder / layout.TRUST)


def proposed_merges(results: Results) -> dict[str, str]:
    """From each label that is scored to the one that `write_trust` proposed."""
    rows = pd.read_csv(results.path(layout.MERGES), sep="\t", header=None, dtype=str, na_filter=False)
    return {results.run["new_labels"].get(old, old): new for old, new in rows.to_numpy()}


def _scored_labels(results: Results) -> dict[str, str]:
    new_labels = results.run["new_labels"]
    return {label: new_labels.get(label, label) for labels in results.run["types"].values() for label in labels}


def _trust_table(results: Results, method: str, judged: _Judged, merges: dict[str, str]) -> pd.DataFrame:
    new_labels, rate, distinct = results.run["new_labels"], results.params["false_positive_rate"], judged.distinct
    real = _on_real_slides(results, method)
    table = trust.trust_table(judged.truth, judged.predicted, rate, judged.too_few, real.get("threshold"))
    table = table.reindex(sorted({*_scored_labels(results).values(), *judged.truth.columns}))
    table = table.fillna({"verdict": trust.UNTESTED, "reason": "", "confused_with": "", "spots_tested": 0})
    table["spots_tested"] = table["spots_tested"].astype(int)
    table["distinct_cells"] = distinct.reindex(table.index, fill_value=0 if len(distinct) else None).astype("Int64")
    table["merge_into"] = [merges[label] if merges.get(label, label) != label else "" for label in table.index]
    if slides := results.fitting_slides or results.advised_slides:
        estimates = pd.concat([results.fullest(name, method) for name in slides]).dropna()
        table.insert(1, "share_of_slide", merge_types(estimates, new_labels).mean())
    if not real.empty:
        _lower_verdicts(table, real.reindex(table.index))
    if set(results.advised_slides or results.metrics["dataset"]) <= set(results.misfits):
        table = table.assign(verdict=trust.DO_NOT_TRUST, reason="the reference does not fit")
        table[["threshold", "sensitivity", "detection_limit"]] = None
    return table.rename_axis(slots.CELL_TYPE).reset_index().assign(method=method)


def _truth_and_estimates(results: Results, method: str, datasets: pd.Series) -> _Judged | None:
    new_labels, pairs, origins = results.run["new_labels"], [], []
    for name in datasets.unique():
        slide, result = results.outline(name), results.estimate(name, method)
        # With a type taken out of the reference, its cells must go to the wrong ones.
        if result is not None and missing_type(slide) is None:
            pairs.append(align(merge_types(scored_truth(slide), new_labels), merge_types(result, new_labels))[:2])
            origins.append(slide)
    if not pairs:
        return None
    truth, predicted = (pd.concat(tables, ignore_index=True).fillna(0.0) for tables in zip(*pairs, strict=True))
    distinct = count_distinct_cells(origins).groupby(lambda label: new_labels.get(label, label)).sum()
    return _Judged(truth, predicted, distinct)


def _on_real_slides(results: Results, method: str) -> pd.DataFrame:
    """By type, over the slides that get advice. Each may differ, so a threshold must hold on every one."""
    new_labels, fits, tables = results.run["new_labels"], read_fits(results), []
    for name in results.fitting_slides:
        uncertainty, estimate = read_uncertainty(results, name), results.fullest(name, method)
        assert estimate is not None
        whole = merge_types(estimate.dropna(), new_labels)
        estimate = whole.reindex(uncertainty.shares.index).dropna()
        if estimate.empty:
            continue
        absorbing = [new_labels.get(label, label) for label in fits[name]["absorbing_types"]]
        columns = {
            "expected_corr": uncertainty.expected_correlation(estimate) - _UNLIKE * unlikeness(results, name),
            "threshold": uncertainty.thresholds(estimate, results.params["false_positive_rate"]),
            "is_detected": uncertainty.is_detected(),
            "is_beyond_subset": (whole.drop(estimate.index) > _MOST_OF_A_SPOT).sum() >= _SOME_SPOTS,
            "absorbs": pd.Series(estimate.columns.isin(absorbing), estimate.columns),
        }
        tables.append(pd.DataFrame(columns))
    if not tables:
        return pd.DataFrame()
    every = pd.concat(tables)
    # A slide that lacks a type says nothing of how well it is found where it is.
    every["expected_corr"] = every["expected_corr"].where(
        every["is_detected"] | ~every.groupby(level=0)["is_detected"].transform("any")
    )
    return every.groupby(level=0).agg(
        {"expected_corr": "min", "threshold": "max", "is_detected": "any", "is_beyond_subset": "any", "absorbs": "any"}
    )


def _lower_verdicts(table: pd.DataFrame, real: pd.DataFrame) -> None:
    table.insert(table.columns.get_loc("corr") + 1, "expected_corr", real["expected_corr"])
    table["threshold"] = real["threshold"].fillna(table["threshold"])
    # A simulated slide may have a type taken out of the reference. Its lookalikes do not, but its estimates lack it.
    table.loc[real["is_detected"].isna(), ["verdict", "reason"]] = trust.DO_NOT_TRUST, "taken out of the reference"
    for label, found in real.dropna(subset="expected_corr").iterrows():
        verdict, expected = table.at[label, "verdict"], trust.verdict_for(found["expected_corr"])
        if found["absorbs"]:
            table.loc[label, ["verdict", "reason"]] = trust.DO_NOT_TRUST, "takes tissue that the reference lacks"
        elif not found["is_detected"] and found["is_beyond_subset"]:
            table.loc[label, ["verdict", "reason"]] = trust.UNTESTED, "too rare for the subset of spots"
        elif not found["is_detected"]:
            table.loc[label, ["verdict", "reason"]] = trust.NOT_DETECTED, "no spot clearly holds it"
        elif verdict in trust.VERDICTS and trust.VERDICTS[expected] < trust.VERDICTS[verdict]:
            table.loc[label, ["verdict", "reason"]] = expected, "uncertain on your slide"
