"""Gene set enrichment analysis of one ranking (Subramanian et al. 2005), normalised and tested as in fgsea."""

import numpy as np
from numpy.random import Generator

_PERMUTATIONS = 1000
# fgsea gives no answer with fewer random scores of the same sign.
_FEWEST_ALIKE = 10


def enrichment_scores(weights: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The running sum's farthest excursion, for each row of places in the ranking."""
    places, size = np.sort(places, axis=1), places.shape[1]
    steps = weights[places]
    steps[~steps.any(axis=1)] = 1
    steps /= steps.sum(axis=1, keepdims=True)
    tops = steps.cumsum(axis=1) - (places - np.arange(size)) / (len(weights) - size)
    highest, lowest = tops.max(axis=1), (tops - steps).min(axis=1)
    return np.select([highest > -lowest, highest < -lowest], [highest, lowest])


class Ranking:
    def __init__(self, statistics: np.ndarray, largest_set: int, rng: Generator) -> None:
        order = np.argsort(-statistics, kind="stable")
        self._places, self._weights = np.argsort(order), abs(statistics[order])
        size = min(largest_set, len(order))
        self._random_sets = np.array([rng.choice(len(order), size, replace=False) for _ in range(_PERMUTATIONS)])

    def enrichment(self, genes: np.ndarray) -> tuple[float, float]:
        """The normalised score and its p-value; 0 and 1 unless the genes lie towards the top."""
        score = enrichment_scores(self._weights, self._places[genes][None])[0]
        if score <= 0:
            return 0.0, 1.0
        random = enrichment_scores(self._weights, self._random_sets[:, : len(genes)])
        if len(alike := random[random >= 0]) < _FEWEST_ALIKE:
            return 0.0, 1.0
        return score / alike.mean(), (1 + (alike >= score).sum()) / (1 + len(alike))
