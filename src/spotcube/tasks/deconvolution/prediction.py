"""The error to expect of each method on the real slides."""

import numpy as np
import pandas as pd

from spotcube.io.datasets import stamped_settings
from spotcube.tasks.results import Results


def unlikeness(results: Results, dataset: str) -> float:
    """0 where a classifier cannot tell a slide's lookalikes from its spots, and 1 where it always can."""
    made = results.slides.index[results.slides["resembles"] == dataset]
    aucs = pd.Series([stamped_settings(results.slide(name)).get("auc") for name in made], dtype=float)
    return float(np.clip(2 * aucs.fillna(1).mean() - 1, 0, 1))


def predicted_errors(results: Results, metrics: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame()
