"""The error to expect of each method on the real slides."""

import numpy as np
import pandas as pd

from spotcube.io import layout
from spotcube.io.datasets import stamped_settings
from spotcube.io.results import read_proportions
from spotcube.scoring import rowwise
from spotcube.scoring.deconvolution import filled, merge_types
from spotcube.tasks.deconvolution.diagnosis import read_uncertainty
from spotcube.tasks.results import Results

# These were set on the cases of docs/validation/advice.md. `adaptive` errs this many times as much as it expects to,
# and another method adds this part of its distance from `adaptive`.
_OPTIMISM, _DISTANCE = 1.15, 0.75
# The factor from a prediction to either end of its range, where lookalikes pass for real spots and where they never do.
_RANGE = (1.4, 1.8)


def unlikeness(results: Results, dataset: str) -> float:
    """0 where a classifier cannot tell a slide's lookalikes from its spots, and 1 where it always can."""
    aucs = pd.Series([stamped_settings(results.outline(name)).get("auc") for name in _lookalikes(results, dataset)])
    return float(np.clip(2 * aucs.astype(float).fillna(1).mean() - 1, 0, 1))


def predicted_errors(results: Results, metrics: pd.DataFrame) -> pd.DataFrame:
    """By method, the mean over the slides that get advice."""
    each = [_on_slide(results, dataset, metrics) for dataset in results.fitting_slides]
    return pd.concat(each).groupby(level=0).mean() if each else pd.DataFrame()


def _on_slide(results: Results, dataset: str, metrics: pd.DataFrame) -> pd.DataFrame:
    """The less lifelike the lookalikes, the more the slide's own evidence counts in their place."""
    simulated = metrics[metrics["dataset"].isin(_lookalikes(results, dataset))].groupby("method")["jsd"].mean()
    likeliest = read_uncertainty(results, dataset).shares
    expected = read_proportions(results.path(layout.diagnostics(dataset)))["expected_jsd"].mean()
    distances = {
        method: _distance(merge_types(estimate, results.run["new_labels"]), likeliest)
        for method, estimate in results.compared(dataset).items()
    }
    weight = unlikeness(results, dataset)
    predicted = (1 - weight) * simulated + weight * (_OPTIMISM * expected + _DISTANCE * pd.Series(distances))
    factor = np.interp(weight, (0, 1), _RANGE)
    ends = {"predicted_jsd_low": predicted / factor, "predicted_jsd_high": predicted * factor}
    return pd.DataFrame({"predicted_jsd": predicted, **ends}).clip(upper=1)


def _lookalikes(results: Results, dataset: str) -> pd.Index:
    return results.slides.index[results.slides["resembles"] == dataset]


def _distance(estimate: pd.DataFrame, other: pd.DataFrame) -> float:
    """The mean JSD. A spot with no estimate counts as a uniform guess, as it does in the scores."""
    given = filled(estimate.reindex_like(other))
    return float(rowwise.jensen_shannon(other.to_numpy(), given.to_numpy()).mean())
