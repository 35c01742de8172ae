"""What a deconvolution run concludes, as files: the trust in each type, merges, diagnostics, and the advised result."""

import numpy as np
import pandas as pd
from anndata import AnnData

from spotcube.io import layout, slots
from spotcube.io.atomic import atomic_path
from spotcube.io.datasets import label_shares, set_truth, stamp, stamped_settings, truth_table, write_dataset
from spotcube.io.results import read_proportions, write_proportions, write_table
from spotcube.methods.fitting import missing_type
from spotcube.scoring.deconvolution import align, merge_types, scored_truth
from spotcube.scoring.diagnostics import agreement
from spotcube.scoring.trust import FEWEST_CELLS, UNTESTED, propose_merges, trust_table
from spotcube.simulate.origins import count_distinct_cells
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
        _write_trust(results, results.best_method)
        for name in results.advised_slides:
            _write_recommended(results, name, results.best_method)


def _write_trust(results: Results, method: str) -> None:
    new_labels, pairs, origins = results.run["new_labels"], [], []
    for name in results.metrics["dataset"].unique():
        slide, result = results.slide(name), results.estimate(name, method)
        # With a type taken out of the reference, its cells must go to the wrong ones.
        if result is not None and missing_type(slide) is None:
            pairs.append(align(merge_types(scored_truth(slide), new_labels), merge_types(result, new_labels))[:2])
            # Only what says where its cells came from, since all slides would not fit in memory.
            origins.append(AnnData(obs=slide.obs, uns=slide.uns))
    if not pairs:
        return
    truth, predicted = (pd.concat(tables, ignore_index=True).fillna(0.0) for tables in zip(*pairs, strict=True))
    types = {label: new_labels.get(label, label) for labels in results.run["types"].values() for label in labels}
    distinct = count_distinct_cells(origins).groupby(lambda label: new_labels.get(label, label)).sum()
    too_few = set(distinct.index[distinct < FEWEST_CELLS])
    table = trust_table(truth, predicted, results.params["false_positive_rate"], too_few)
    table = table.reindex(sorted({*types.values(), *truth.columns}))
    table = table.fillna({"verdict": UNTESTED, "confused_with": "", "spots_tested": 0}).astype({"spots_tested": int})
    table["distinct_cells"] = distinct.reindex(table.index, fill_value=0 if len(distinct) else None).astype("Int64")
    merges = propose_merges(truth, predicted, too_few)
    table["merge_into"] = [merges[label] if merges.get(label, label) != label else "" for label in table.index]
    if results.advised_slides:
        real = pd.concat([results.estimate(name, method) for name in results.advised_slides]).dropna()
        table.insert(1, "share_of_slide", merge_types(real, new_labels).mean())
    write_table(table.rename_axis(slots.CELL_TYPE).reset_index().assign(method=method), results.folder / layout.TRUST)
    rows = pd.DataFrame(sorted((old, merges.get(label, label)) for old, label in types.items()))
    with atomic_path(results.folder / layout.MERGES) as partial:
        rows.to_csv(partial, sep="\t", header=False, index=False, lineterminator="\n")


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
    if not (method := results.best_method) or (shares := results.estimate(name, method)) is None:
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
