"""Scores and CPU time of deconvolution methods on one case, beside giving every spot the slide's mean composition.

    python benchmarks/methods.py CASE nnls,tangram --preset cpu

CASE is a folder with reference.h5ad, spots.h5ad and truth.tsv. Each method runs through `spotcube deconvolve`, on one
thread; its CPU time is the whole command's, start-up included. Exits 1 if a method fails or does not beat the mean.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import pandas as pd
from measure import SPOTCUBE, measure

from spotcube.io.inputs import read_truth
from spotcube.io.results import read_proportions
from spotcube.methods.registry import load_method, method_names
from spotcube.methods.settings import resolve_settings
from spotcube.scoring.deconvolution import score


def describe_settings(name: str, preset: str | None, flags: str | None) -> str:
    """The epochs, and whatever else differs from the defaults."""
    settings = resolve_settings(load_method("deconvolution", name), flags, preset=preset)
    changed = settings.model_dump(exclude_defaults=True)
    return ", ".join(f"{key} {value}" for key, value in settings if key in changed or "epochs" in key) or "defaults"


def deconvolve(name: str, case: Path, preset: str | None, flags: str | None) -> tuple[pd.DataFrame, int]:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "proportions.tsv"
        options = {
            "method": name,
            "sc_input": case / "reference.h5ad",
            "sp_input": case / "spots.h5ad",
            "preset": preset if preset in load_method("deconvolution", name).presets else None,
            "deconv_args": flags,
            "output": output,
        }
        words = [f"--{option}={value}" for option, value in options.items() if value]
        cost = measure(*SPOTCUBE, "deconvolve", *words)
        return read_proportions(output), round(cost.cpu_seconds)


def print_row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("case", type=Path)
    parser.add_argument("methods", help="a comma list, or all")
    parser.add_argument("--preset", choices=["test", "cpu", "silver", "gold"], help="for the methods that have it")
    parser.add_argument("--deconv_args", help="flags for every method named")
    arguments = parser.parse_args()
    names = method_names("deconvolution") if arguments.methods == "all" else arguments.methods.split(",")
    settings = {name: describe_settings(name, arguments.preset, arguments.deconv_args) for name in names}

    truth = read_truth(arguments.case / "truth.tsv")
    baseline = score(truth, pd.DataFrame(dict(truth.mean()), index=truth.index))
    print_row("method", "JSD", "RMSE", "beats the mean", "CPU s", "settings")
    print_row(*["---"] * 6)
    print_row("mean composition", baseline["jsd"], baseline["RMSE"], "", "", "")
    all_pass = True
    for name in names:
        proportions, seconds = deconvolve(name, arguments.case.absolute(), arguments.preset, arguments.deconv_args)
        scores = score(truth, proportions)
        beats = scores["jsd"] < baseline["jsd"]
        print_row(name, scores["jsd"], scores["RMSE"], "yes" if beats else "no", seconds, settings[name])
        all_pass &= beats or load_method("deconvolution", name).implementation == "control"
    return 0 if all_pass else 1


if __name__ == "__main__":
    sys.exit(main())
