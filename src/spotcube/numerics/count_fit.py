"""Spots as sums of profiles, fitted under negative binomial noise with a dispersion for each gene."""

from dataclasses import dataclass

import numpy as np

# No gene is impossible in a spot: this share of it may be stray RNA.
_STRAY = 1e-3
_SWEEPS = 6
_DAMPING = 0.25


@dataclass(frozen=True)
class CountModel:
    profiles: np.ndarray
    """Types by genes, float32. Rows sum to 1."""
    dispersion: np.ndarray
    """A gene's variance is mean + dispersion * mean**2."""

    def mean(self, amounts: np.ndarray) -> np.ndarray:
        return (amounts + _STRAY * amounts.mean(axis=1, keepdims=True) + 1e-6) @ self.profiles

    def moments(self, amounts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the inverse variance of each spot's count of each gene."""
        mean = self.mean(amounts)
        return mean, 1 / (mean * (1 + self.dispersion * mean))

    def normal_equations(self, counts: np.ndarray, amounts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each spot's information matrix and right-hand side, for weighted least squares around `amounts`."""
        _, precision = self.moments(amounts)
        return weighted_gram(self.profiles, precision), (precision * counts) @ self.profiles.T

    def amounts(self, counts: np.ndarray, start: np.ndarray, steps: int) -> np.ndarray:
        """Spots by types: how many of a spot's counts come from each type, by Fisher scoring from `start`."""
        for _ in range(steps):
            information, target = self.normal_equations(counts, start)
            solved = start.copy()
            for _ in range(_SWEEPS):
                for k in range(len(self.profiles)):
                    slope = target[:, k] - np.einsum("sj,sj->s", information[:, k], solved)
                    solved[:, k] = np.maximum(solved[:, k] + slope / information[:, k, k], 0)
            start = _DAMPING * start + (1 - _DAMPING) * solved
        return start

    def attributed(self, counts: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        """The counts that were seen, divided among the types. Fitted amounts also hold those that were not."""
        return amounts * ((counts / self.mean(amounts)) @ self.profiles.T)


def weighted_gram(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`rows @ diag(w) @ rows.T` for each row w of `weights`, as one matrix product."""
    first, second = np.triu_indices(len(rows))
    position = np.empty((len(rows), len(rows)), int)
    position[first, second] = position[second, first] = np.arange(len(first))
    return (weights @ (rows[first] * rows[second]).T)[:, position]


def as_shares(amounts: np.ndarray) -> np.ndarray:
    return amounts / amounts.sum(axis=-1, keepdims=True).clip(min=1e-30)
