"""Does `--mode recommend` choose well? Its advice on seven slides, against the truth that it never sees.

Usage: python benchmarks/advice.py DATA WORK [more params of `spotcube run`]
"""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from anndata import AnnData

from spotcube.io.datasets import depth, truth_table, without_truth, write_dataset
from spotcube.io.inputs import read_counts, read_reference, read_truth
from spotcube.io.labels import align_truth
from spotcube.report.outcome import Outcome
from spotcube.scoring.deconvolution import SCORECARD, score
from spotcube.scoring.ranking import rank_methods
from spotcube.simulate.gold import as_reference, bin_fields
from spotcube.simulate.sccube_options import SimulationOptions
from spotcube.simulate.synthspot.options import SynthspotOptions
from spotcube.simulate.synthspot.slide import simulate_slide

Case = tuple[str, AnnData, AnnData, pd.DataFrame]


def cases(data: Path) -> Iterator[Case]:
    """A name, a reference, a slide and its truth."""
    for name in ("pancreas_overlap", "pbmc_distinct", "pbmc_rare", "seqfish_cortex"):
        folder = data / "originals" / name
        reference, slide = read_reference(folder / "reference.h5ad"), read_counts(folder / "spots.h5ad")
        yield name, reference, slide, read_truth(folder / "truth.tsv")

    starmap, merfish = (
        read_counts(data / f"cells/{name}.h5ad", annot="celltype") for name in ("starmap_visp", "merfish_posterior")
    )
    (binned,) = bin_fields(starmap, SimulationOptions(cells_per_spot=4), 0)
    yield with_truth("starmap_visp", as_reference(starmap, binned.held_out), binned.slide)
    (binned,) = bin_fields(merfish, SimulationOptions(), 0)
    yield with_truth("merfish_posterior", read_reference(data / "cells/merfish_anterior.h5ad"), binned.slide)
    indrop, smartseq = (read_reference(data / f"references/pancreas_{name}.h5ad") for name in ("indrop", "smartseq2"))
    slide = simulate_slide(indrop, "ado", 1, SynthspotOptions(n_spots_min=50, n_spots_max=70))
    yield with_truth("indrop_smartseq2", smartseq, slide)


def with_truth(name: str, reference: AnnData, slide: AnnData) -> Case:
    align_truth(slide, reference.obs["celltype"].astype(str).unique())
    return name, reference, slide, truth_table(slide)[depth(slide) > 0]


def judge(outcome: Outcome, truth: pd.DataFrame) -> dict[str, object]:
    true = pd.Series({name: score(truth, shares)["jsd"] for name, shares in outcome.estimates("slide").items()})
    true, predicted = true[outcome.real_methods], outcome.ranking.set_index("method")["jsd"]
    chosen = outcome.real_methods[0]
    # The ranking as a run without the consensus would give it.
    singles = rank_methods(outcome.metrics[outcome.metrics["method"] != "consensus"], SCORECARD).set_index("method")
    order = singles["rank"].drop("dirichlet")
    return {
        "chosen": chosen,
        "true JSD": true[chosen],
        "predicted": predicted[chosen],
        "best": true.idxmin(),
        "best JSD": true.min(),
        "within 15%": true[chosen] <= 1.15 * true.min(),
        "rctd": true["rctd"],
        "consensus": true["consensus"],
        "chosen without": order.index[0],
        "its JSD": true[order.index[0]],
        "order of JSD": predicted[order.index].corr(true, method="spearman"),
        "order of rank": order.corr(true, method="spearman"),
    }


def main(data: Path, work: Path, params: list[str]) -> None:
    rows = {}
    for name, reference, slide, truth in cases(data):
        files = {"sc_input": work / name / "reference.h5ad", "sp_input": work / name / "slide.h5ad"}
        for content, path in zip((reference, without_truth(slide)), files.values(), strict=True):
            write_dataset(content, path)
        words = [f"--{param}={path}" for param, path in (files | {"outdir": work / name / "results"}).items()]
        command = [sys.executable, "-m", "spotcube", "run", "--mode=recommend", "--resume", *words, *params]
        subprocess.run(command, check=True, capture_output=True)
        rows[name] = judge(Outcome(work / name / "results"), truth)
    table = pd.DataFrame.from_dict(rows, orient="index")
    print(table.round(3).to_string())
    print(f"\nMeans:\n{table.mean(numeric_only=True).round(4).to_string()}")
    print(f"\nMedians:\n{table.filter(like='order').median().round(2).to_string()}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
