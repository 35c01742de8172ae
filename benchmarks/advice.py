"""Is the advice of `--mode recommend` right on real tissue? Runs it on each case of DATA/panel, and judges it.

Usage: python benchmarks/advice.py DATA WORK [NETWORKS]

The networks that ship with `adaptive` have learnt from the panel. NETWORKS is the WORK of adaptive/train.py: with it,
each case is run by a copy of spotcube whose networks never saw that case's group of studies.
"""

import os
import runpy
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import pandas as pd
from adaptive.cases import group_of

import spotcube
from spotcube.report.outcome import Outcome

KNOCKED_OUT = ("merfish_hypo_section", "pancreas_indrop_from_smartseq2", "pbmc_sorted_from_3k")
ABUNDANT = 0.1


@contextmanager
def environment(case: str, networks: Path | None) -> Iterator[dict[str, str]]:
    with TemporaryDirectory() as folder:
        copy = shutil.copytree(Path(spotcube.__file__).parent, Path(folder) / "spotcube")
        if networks:
            shutil.copy(networks / f"{group_of(case)}.npz", copy / "methods/deconvolution/_adaptive_weights.npz")
        yield {**os.environ, "PYTHONPATH": folder}


def recommend(reference: Path, slide: Path, outdir: Path, networks: Path | None, *more: str) -> None:
    """A finished run is not repeated."""
    if not (outdir / "report.html").exists():
        command = [sys.executable, "-m", "spotcube", "run", "--mode", "recommend", "--outdir", outdir, *more]
        with environment(slide.parent.name, networks) as variables:
            subprocess.run([*command, "--sc_input", reference, "--sp_input", slide], env=variables, check=True)


def orders(panel: SimpleNamespace, case: Path, work: Path) -> dict[str, float]:
    """Does the order of the methods on the lookalikes, and by the predicted error, foretell the true one?"""
    outcome, truth = Outcome(work / case.name), panel.truth_of(case)
    true = pd.Series({name: panel.jsd(shares, truth) for name, shares in outcome.estimates("spots").items()})
    ranking = outcome.ranking.set_index("method").loc[outcome.real_methods]
    low, high = ranking.loc[outcome.best_method, ["predicted_jsd_low", "predicted_jsd_high"]]
    agreement = {column: ranking[column].corr(true, method="spearman") for column in ("jsd", "predicted_jsd")}
    return agreement | {"in_range": float(low <= true[outcome.best_method] <= high)}


def knock_outs(panel: SimpleNamespace, case: Path, work: Path, networks: Path | None) -> Iterator[dict[str, object]]:
    """Each abundant type is taken from the reference in turn. To save time, only `adaptive` runs."""
    cells, shares = spotcube.read(case / "reference.h5ad"), panel.truth_of(case).mean()
    before = panel.table(work / case.name / "trust.tsv").query("verdict == 'trust'").index
    for number, label in enumerate(shares.index[shares >= ABUNDANT]):
        outdir = work / f"{case.name}_without_{number}"
        cells[cells.obs["celltype"] != label].copy().write_h5ad(reference := outdir.with_suffix(".h5ad"))
        recommend(reference, case / "spots.h5ad", outdir, networks, "--methods", "adaptive")
        tables = (panel.table(outdir / name) for name in ("recommended/spots.tsv", "trust.tsv"))
        trusted = pd.DataFrame(panel.judge_types(case, *tables)).query("verdict == 'trust'")
        counts = {"trusted": len(trusted), "right": (trusted["corr"] >= 0.75).sum()}
        counts |= {"before": len(before.difference([label])), "kept": trusted["type"].isin(before).sum()}
        yield {"case": case.name, "without": label, **counts}


def main(data: Path, work: Path, networks: Path | None = None) -> None:
    cases = sorted(path.parent for path in data.glob("panel/*/case.json"))
    for case in cases:
        recommend(case / "reference.h5ad", case / "spots.h5ad", work / case.name, networks)
    subprocess.run([sys.executable, data.parent / "tools/panel.py", data / "panel", work], check=True)
    panel = SimpleNamespace(**runpy.run_path(str(data.parent / "tools/panel.py")))
    known = pd.DataFrame({case.name: orders(panel, case, work) for case in cases if (case / "truth.tsv").exists()}).T
    print(pd.concat([known, known.agg(["mean", "median"])]).round(2).to_string(), flush=True)
    rows = pd.DataFrame(row for name in KNOCKED_OUT for row in knock_outs(panel, data / "panel" / name, work, networks))
    print(rows.to_string(index=False), rows.sum(numeric_only=True).to_string(), sep="\n\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
