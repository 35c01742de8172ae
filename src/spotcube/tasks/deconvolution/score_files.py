"""Scores a prediction from anywhere against a truth."""

import logging
from pathlib import Path

from spotcube.errors import concerning, listing
from spotcube.io.inputs import Input, read_truth
from spotcube.io.predictions import read_prediction
from spotcube.scoring.deconvolution import score
from spotcube.tasks.deconvolution.remap import read_new_labels

logger = logging.getLogger(__name__)


def score_files(truth_source: Input, prediction_file: Path, remap_annot: Path | None) -> dict[str, float]:
    truth = read_truth(truth_source)
    prediction = read_prediction(prediction_file, truth)
    if len(lacking := truth.columns[truth.sum() > 0].difference(prediction.columns)):
        logger.warning("The prediction has no column for %s, which counts as 0.", listing(lacking))
    types = list(truth.columns.union(prediction.columns))
    new_labels = read_new_labels(remap_annot, types) if remap_annot else None
    with concerning(prediction_file):
        return score(truth, prediction, new_labels)
