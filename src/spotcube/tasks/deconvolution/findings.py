"""What a deconvolution run concludes, as files: the trust in each type, merges, diagnostics, and the advised result."""

import numpy as np
from anndata import AnnData

from spotcube.io import layout, slots
from spotcube.io.atomic import copy_file
from spotcube.io.datasets import (
    annotating,
    label_shares,
    set_truth,
    stamp,
    stamped_settings,
    truth_table,
    with_plain_headers,
)
from spotcube.io.results import MISSING, read_proportions, read_text_table, write_proportions
from spotcube.scoring.diagnostics import agreement
from spotcube.tasks.deconvolution.study import write_study
from spotcube.tasks.deconvolution.verdicts import write_trust
from spotcube.tasks.results import Results

_RECOMMENDED, _SHOWN = "recommended_method", "method"


def findings_files(datasets: list[str]) -> list[str]:
    recommended = [layout.recommended(name, suffix) for name in datasets for suffix in ("tsv", "h5ad")]
    study = [
        layout.COMPOSITION,
        layout.COMPARISON,
        *map(layout.figure, (layout.COMPOSITION_FIGURE, layout.REGIONS_FIGURE)),
    ]
    return [layout.TRUST, layout.MERGES, *study, *recommended]


def write_findings(results: Results) -> None:
    for name in results.slides.index:
        if (path := results.folder / layout.diagnostics(name)).exists():
            estimates = results.compared(name)
            # A method that is made from others would agree with them by construction.
            own = [
                estimates[method]
                for method in results.real_methods
                if method in estimates and method not in results.derived
            ]
            write_proportions(read_proportions(path).assign(agreement=agreement(own)), path)
    if results.best_method and results.run["pools_slides"]:
        write_trust(results, results.best_method)
    for name in results.given_slides:
        _hand_back(results, name)
    write_study(results)


def _hand_back(results: Results, name: str) -> None:
    with annotating(results.path(layout.dataset(name))) as slide:
        annotate_slide(results, name, slide)
    if name in results.fitting_slides and results.best_method:
        shares = layout.result(results.run["results_folder"], name, results.best_method)
        # It may have failed on the whole of a large slide, after it was advised on a subset.
        if results.has(shares):
            copy_file(results.path(shares), results.folder / layout.recommended(name, "tsv"))
            copy_file(results.path(layout.dataset(name)), results.folder / layout.recommended(name, "h5ad"))


def shown_method(results: Results) -> str | None:
    """The advised method, or in a run that ranks none, the first that did not fail on the user's slides."""
    failed = results.main_rows(results.runs).query("status == 'failed'")["method"]
    unranked = [name for name in results.real_methods if name not in set(failed)] or results.real_methods
    return results.best_method if results.is_scored else next(iter(unranked), None)


def annotate_slide(results: Results, name: str, slide: AnnData) -> None:
    """Add every method's estimates, the best one's once more as the prediction, and the diagnostics."""
    _forget_earlier_run(slide)
    for each, table in results.estimates(name).items():
        slide.obsm[f"{slots.METHOD_PREFIX}{each}"] = with_plain_headers(table.loc[slide.obs_names])
        if results.has(classes := layout.classes(name, each)):
            labels = read_text_table(results.path(classes)).set_index(slots.SPOT).add_prefix(f"{each}_")
            slide.obs = slide.obs.assign(**labels.mask(labels == MISSING).astype("category"))
    if results.has(layout.diagnostics(name)):
        diagnostics = read_proportions(results.folder / layout.diagnostics(name))
        slide.obs = slide.obs.assign(**diagnostics.add_prefix("spotcube_"))
    if (
        name in results.misfits
        or not (method := shown_method(results))
        or (shares := results.estimate(name, method)) is None
    ):
        return
    # The slide's own truth, if it has one, shares the list of names.
    truths = [
        table for slot in (slots.PROPORTIONS, slots.RNA_PROPORTIONS) if (table := truth_table(slide, slot)) is not None
    ]
    types = shares.columns.union(truths[0].columns) if truths else shares.columns
    if truths:
        set_truth(slide, *(table.reindex(columns=types, fill_value=0.0) for table in truths))
    slide.uns[slots.CELL_TYPE_NAMES] = np.array(types, dtype=object)
    slide.obsm[slots.PREDICTED] = shares.reindex(columns=types, fill_value=0.0).loc[slide.obs_names].to_numpy()
    label_shares(slide)
    stamp(slide, stamped_settings(slide) | {_RECOMMENDED if results.is_scored else _SHOWN: method})


def _forget_earlier_run(slide: AnnData) -> None:
    """Its estimates must not pass for this run's."""
    for slot in [slot for slot in slide.obsm if slot.startswith(slots.METHOD_PREFIX)]:
        method = slot.removeprefix(slots.METHOD_PREFIX)
        slide.obs = slide.obs.drop(columns=[f"{method}_{column}" for column in slots.CLASSES], errors="ignore")
        del slide.obsm[slot]
    for slot in (slots.PREDICTED, slots.TABLES[slots.PREDICTED]):
        slide.obsm.pop(slot, None)
    if (settings := stamped_settings(slide)).keys() & {_RECOMMENDED, _SHOWN}:
        stamp(slide, {key: value for key, value in settings.items() if key not in (_RECOMMENDED, _SHOWN)})
