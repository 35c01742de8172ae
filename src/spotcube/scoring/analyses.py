"""The measures behind Spotless' analyses of deconvolution, beyond each slide's metrics."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from spotcube.scoring import rowwise
from spotcube.scoring.deconvolution import filled, score
from spotcube.scoring.detection import precision_recall_area, precision_recall_curve


def null_scores(
    truth: pd.DataFrame, types: Sequence[str], draws: int, seed: int, new_labels: dict[str, str] | None = None
) -> pd.DataFrame:
    """A row of metrics for each of `draws` flat Dirichlet guesses over `types`."""
    rng = np.random.default_rng(seed)
    guesses = (pd.DataFrame(rng.dirichlet(np.ones(len(types)), len(truth)), truth.index, types) for _ in range(draws))
    return pd.DataFrame(score(truth, guess, new_labels) for guess in guesses)


def rarest_type(priors: np.ndarray, types: Sequence[str]) -> str:
    """The type with the smallest prior above zero, in an array of regions by types."""
    return types[int(np.where(priors > 0, priors, np.inf).min(axis=0).argmin())]


def presence(truth: pd.DataFrame, prediction: pd.DataFrame, label: str) -> tuple[np.ndarray, np.ndarray]:
    """Per spot: whether the type is there, and its predicted share."""
    truth = truth[truth.sum(axis=1) > 0]
    shares = filled(prediction.reindex(truth.index)).reindex(columns=[label], fill_value=0.0)
    return truth[label].to_numpy() > 0, shares[label].to_numpy()


def precision_at(present: np.ndarray, shares: np.ndarray, recalls: np.ndarray) -> np.ndarray:
    return np.interp(recalls, *precision_recall_curve(present, shares))


def disagreement(first: pd.DataFrame, second: pd.DataFrame) -> float:
    """The mean JSD between two predictions of one slide, over the spots that both estimate."""
    first, second = first.dropna().align(second.dropna(), join="inner", axis=0)
    first, second = first.align(second, axis=1, fill_value=0.0)
    return float(rowwise.jensen_shannon(first.to_numpy(), second.to_numpy()).mean()) if len(first) else np.nan


def zone_area(prediction: pd.DataFrame, zones: pd.Series, expected: Mapping[str, Sequence[str]]) -> float:
    """AUPR over the spots of the listed zones and the listed types, each of which should be in its own zones only."""
    zones = zones[zones.isin(list(expected))]
    types = list(dict.fromkeys(label for labels in expected.values() for label in labels))
    present = np.array([[label in expected[zone] for label in types] for zone in zones], dtype=bool)
    shares = filled(prediction.reindex(zones.index)).reindex(columns=types, fill_value=0.0)
    return precision_recall_area(present.ravel(), shares.to_numpy().ravel())


def composition_divergence(prediction: pd.DataFrame, samples: pd.DataFrame) -> float:
    """The JSD of a slide's mean composition from each sample's, averaged. Only the samples' types count."""
    composition = prediction.mean().reindex(samples.columns, fill_value=0.0).to_numpy()
    if not composition.sum():
        return 1.0
    tiled = np.tile(composition / composition.sum(), (len(samples), 1))
    return float(rowwise.jensen_shannon(tiled, samples.to_numpy()).mean())


def divergence_among(samples: pd.DataFrame) -> float:
    """The mean JSD between pairs of samples, which no method can be expected to beat. NaN for one sample."""
    pairs = np.array(list(combinations(samples.to_numpy(), 2)))
    return float(rowwise.jensen_shannon(pairs[:, 0], pairs[:, 1]).mean()) if len(pairs) else np.nan
