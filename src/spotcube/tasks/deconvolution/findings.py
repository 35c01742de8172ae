"""What a deconvolution run concludes, as files: the trust in each type, merges, diagnostics, and the advised result."""

import numpy as np
from anndata import AnnData

from spotcube.io import layout, slots
from spotcube.io.datasets import label_shares, set_truth, stamp, stamped_settings, truth_table, write_dataset
from spotcube.io.results import read_proportions, write_proportions
from spotcube.scoring.diagnostics import agreement
from spotcube.tasks.deconvolution.verdicts import write_trust
from spotcube.tasks.results import Results


def findings_files(datasets: list[str]) -> list[str]:
    recommended = [layout.recommended(name, suffix) for name in datasets for suffix in ("tsv", "h5ad")]
    return [layout.TRUST, layout.MERGES, *recommended]


def write_findings(results: Results) -> None:
    for name in results.slides.index:
        if (path := results.folder / layout.diagnostics(name)).exists():
            estimates = results.estimates(name)
            # A method that is made from others would agree with them by construction.
            own = [
                estimates[method]
                for method in results.real_methods
                if method in estimates and method not in results.derived
            ]
            write_proportions(read_proportions(path).assign(agreement=agreement(own)), path)
    if results.best_method and results.run["pools_slides"]:
        write_trust(results, results.best_method)
        for name in results.fitting_slides:
            _write_recommended(results, name, results.best_method)


def _write_recommended(results: Results, name: str, method: str) -> None:
    slide, shares = results.slide(name), results.estimate(name, method)
    assert shares is not None
    write_proportions(shares, results.folder / layout.recommended(name, "tsv"))
    annotate_slide(results, name, slide)
    write_dataset(slide, results.folder / layout.recommended(name, "h5ad"))


def annotate_slide(results: Results, name: str, slide: AnnData) -> None:
    """Add the best method's estimates, and the diagnostics."""
    if results.has(layout.diagnostics(name)):
        diagnostics = read_proportions(results.folder / layout.diagnostics(name))
        slide.obs = slide.obs.assign(**diagnostics.add_prefix("spotcube_"))
    # An earlier run's estimates must not pass for this one's.
    for slot in (slots.PREDICTED, slots.TABLES[slots.PREDICTED]):
        slide.obsm.pop(slot, None)
    if (
        name in results.misfits
        or not (method := results.best_method)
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
    stamp(slide, stamped_settings(slide) | {"recommended_method": method})
