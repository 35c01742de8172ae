"""`adaptive` on real tissue and on matched simulations, by the definitions of DATA/../tools/panel.py.

Usage: python benchmarks/adaptive/evaluate.py DATA [WORK]
With train.py's WORK, each case is estimated by networks that never saw its group of studies, and otherwise by those
that ship. With `further` for WORK, those that ship estimate the cases of further.py.
"""

import json
import runpy
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
from cases import group_of, read, table
from further import further_cases

from spotcube.methods.base import Context, NoSettings
from spotcube.methods.deconvolution._contract import checked_result
from spotcube.methods.deconvolution.adaptive import Adaptive, read_networks
from spotcube.methods.registry import load_method
from spotcube.scoring.real_slide import Uncertainty

OTHERS = ("nnls", "rctd", "music", "spatialdwls")
CONTEXT = Context(0, Path())


def estimate(reference, slide, weights=None):
    started = time.process_time()
    model = Adaptive(reference, reference.var_names.intersection(slide.var_names), NoSettings(), CONTEXT)
    if weights:
        model.networks = read_networks(weights)
    return model.estimate(slide, 0), time.process_time() - started


def thresholds(found):
    return Uncertainty(found.shares, found.lower, found.upper, found.presence).thresholds(found.shares, 0.05)


def figures(found, seconds, truth, baseline):
    truth = truth.reindex(columns=found.shares.columns, fill_value=0)
    shares, lower, upper = (each.loc[truth.index] for each in (found.shares, found.lower, found.upper))
    covered, error = ((lower <= truth + 1e-6) & (truth - 1e-6 <= upper)).to_numpy(), panel.jsd(shares, truth)
    half = np.quantile((shares - truth).abs(), covered.mean())
    return {
        "jsd": error,
        "expected": found.expected_jsd[truth.index].mean(),
        "regret": error / min(baseline.values()),
        "error": error / baseline.get("consensus", np.nan),
        "covered": covered.mean(),
        "if_present": covered[truth > 0].mean(),
        "width": (upper - lower).mean(axis=None),
        "one_width": ((shares + half).clip(upper=1) - (shares - half).clip(lower=0)).mean(axis=None),
        "cpu_s": seconds,
        "unexplained": found.unexplained.mean(),
    }


def show(rows):
    found = pd.DataFrame.from_dict(rows, orient="index")
    found.loc["mean"] = found.mean().to_dict() | np.exp(np.log(found[["regret", "error"]]).mean()).to_dict()
    print(found.round(3).to_string(), end="\n\n")


def without_a_type(reference, slide, truth, weights):
    """How `unexplained` follows the second most abundant type, once that is taken from the reference."""
    held = truth[truth.mean().nlargest(2).index[1]]
    found, _ = estimate(reference[reference.obs["celltype"] != held.name].copy(), slide, weights)
    return {"lost": held.mean(), "lost_found": found.unexplained.mean(), "lost_corr": found.unexplained.corr(held)}


def on_shared_cases(data, work):
    real, matched, calls = {}, {}, []
    simulations = [data / "originals" / name for name in ("pancreas_overlap", "pbmc_distinct", "pbmc_rare")]
    for case in sorted(path.parent for path in data.glob("panel/*/case.json")) + simulations:
        weights = work and work / f"{group_of(case.name)}.npz"
        reference, slide = read(case / "reference"), read(case / "spots")
        found, seconds = estimate(reference, slide, weights)
        trust = pd.DataFrame({"threshold": thresholds(found), "verdict": ""})
        if case in simulations:
            truth = panel.truth_of(case)
            baseline = {name: panel.jsd(table(case / f"{name}.tsv"), truth) for name in OTHERS}
            matched[case.name] = figures(found, seconds, truth, baseline)
        elif (case / "truth.tsv").exists():
            baseline = json.loads((case / "case.json").read_text())["baseline_jsd"]
            real[case.name] = figures(found, seconds, panel.truth_of(case), baseline)
            real[case.name] |= without_a_type(reference, slide, panel.truth_of(case), weights)
            calls += panel.judge_types(case, found.shares, trust)
        else:
            calls += panel.judge_regions(case, found.shares, trust)
    show(real)
    show(matched)
    print(
        pd.DataFrame(calls)[["false_calls", "true_calls", "region_calls", "region_found"]].mean().round(3).to_string()
    )


def on_further_cases(data):
    rows = {}
    for name, reference, slide, truth in further_cases(data):
        # As on the panel, only types that the reference has are scored, in spots that are mostly of those.
        truth = truth.reindex(columns=sorted(set(reference.obs["celltype"])), fill_value=0)
        truth = truth.div(truth.sum(axis=1), axis=0)[truth.sum(axis=1) >= 0.8]
        genes, results = reference.var_names.intersection(slide.var_names), {}
        for method in (load_method("deconvolution", each) for each in (*OTHERS, "consensus")):
            model = method.fit(reference, genes, method.settings(), CONTEXT)
            answer = model.combine(results) if method.members else model.predict(slide, 0)
            results[method.name] = checked_result(answer, slide, reference)
        baseline = {method: panel.jsd(shares, truth) for method, shares in results.items()}
        found, seconds = estimate(reference, slide)
        called = (found.shares > thresholds(found)).reindex_like(truth)
        rows[name] = figures(found, seconds, truth, baseline) | {
            "false_calls": called.where(truth == 0).mean().mean(),
            "true_calls": called.where(truth >= 0.2).mean().mean(),
        }
    show(rows)


if __name__ == "__main__":
    data = Path(sys.argv[1])
    panel = SimpleNamespace(**runpy.run_path(str(data.parent / "tools" / "panel.py")))
    if sys.argv[2:] == ["further"]:
        on_further_cases(data)
    else:
        on_shared_cases(data, Path(sys.argv[2]) if sys.argv[2:] else None)
