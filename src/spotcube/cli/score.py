"""`spotcube score`: a prediction from anywhere against a truth."""

import argparse
import sys
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--truth", type=Path, required=True, help="a slide with truth, or a table of spots by types")
    parser.add_argument("--prediction", type=Path, required=True, help="a table of spots by types")
    parser.add_argument("--remap_annot", type=Path, help="a table of old and new labels, to score at the new ones")


def run(arguments: argparse.Namespace) -> None:
    import pandas as pd

    from spotcube.io.results import MISSING
    from spotcube.tasks.deconvolution.score_files import score_files

    scores = score_files(arguments.truth, arguments.prediction, arguments.remap_annot)
    pd.DataFrame([scores]).to_csv(sys.stdout, sep="\t", index=False, na_rep=MISSING)
