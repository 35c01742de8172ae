"""Predictions made elsewhere, joined to a truth."""

from pathlib import Path

import pandas as pd

from spotcube.io.labels import match_labels
from spotcube.io.results import read_proportions


def read_prediction(path: Path, truth: pd.DataFrame) -> pd.DataFrame:
    table = read_proportions(path)
    return table.loc[truth.index].rename(columns=match_labels(table.columns, truth.columns))
