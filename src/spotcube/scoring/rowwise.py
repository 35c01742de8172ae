"""Agreement between two matrices, row by row."""

import numpy as np
from scipy import special, stats


def pearson(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A constant row has correlation 0."""
    varies = (np.ptp(first, axis=1) > 0) & (np.ptp(second, axis=1) > 0)
    first, second = (values - values.mean(axis=1, keepdims=True) for values in (first, second))
    spread = np.sqrt((first**2).sum(axis=1) * (second**2).sum(axis=1))
    return np.divide((first * second).sum(axis=1), spread, out=np.zeros(len(first)), where=varies).clip(-1, 1)


def spearman(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return pearson(stats.rankdata(first, axis=1), stats.rankdata(second, axis=1))


def rmse(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.sqrt(((first - second) ** 2).mean(axis=1))


def jensen_shannon(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The divergence in bits, from 0 to 1. A solver's -1e-17 counts as 0."""
    first, second = first.clip(min=0), second.clip(min=0)
    # Against the sum rather than the mean, which underflows to 0 for the smallest floats.
    both = first + second
    nats = (special.rel_entr(2 * first, both) + special.rel_entr(2 * second, both)).sum(axis=1) / 4
    return (nats / np.log(2)).clip(0, 1)
