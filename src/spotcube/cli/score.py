"""`spotcube score`: a prediction from anywhere against a truth."""

import argparse
import logging
import sys
from pathlib import Path

from spotcube.errors import concerning, listing

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--truth", type=Path, required=True, help="a slide with truth, or a table of spots by types")
    parser.add_argument("--prediction", type=Path, required=True, help="a table of spots by types")
    parser.add_argument("--remap_annot", type=Path, help="a table of old and new labels, to score at the new ones")


def run(arguments: argparse.Namespace) -> None:
    import pandas as pd

    from spotcube.io.inputs import read_truth
    from spotcube.io.predictions import read_prediction
    from spotcube.io.results import MISSING
    from spotcube.scoring.deconvolution import score
    from spotcube.tasks.deconvolution.remap import read_new_labels

    truth = read_truth(arguments.truth)
    prediction = read_prediction(arguments.prediction, truth)
    if len(lacking := truth.columns[truth.sum() > 0].difference(prediction.columns)):
        logger.warning("The prediction has no column for %s, which counts as 0.", listing(lacking))
    types = list(truth.columns.union(prediction.columns))
    new_labels = read_new_labels(arguments.remap_annot, types) if arguments.remap_annot else None
    with concerning(arguments.prediction):
        scores = score(truth, prediction, new_labels)
    pd.DataFrame([scores]).to_csv(sys.stdout, sep="\t", index=False, na_rep=MISSING)
