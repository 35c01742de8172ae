"""RCTD's damped Newton solver, for single spots and for a whole slide."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from spotcube.methods.deconvolution._rctd_likelihood import MIN_RATE, Likelihood
from spotcube.methods.deconvolution._solvers import WeightedGram, solve_nonnegative
from spotcube.numerics.profiles import row_chunks

_DAMPING = 0.3
_LEAST_CURVATURE = 1e-3
_RIDGE = 1e-7
# Arrays of this size stay in the processor's cache.
_BLOCK_ENTRIES = 20_000

# From some spots' rows and their rates, spots by genes, to the log likelihood's first and second derivatives.
Derivatives = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Spots:
    """Counts as offsets into the likelihood tables, spots by genes, and each spot's total over all its genes."""

    offsets: np.ndarray
    totals: np.ndarray

    def __getitem__(self, rows: np.ndarray | slice) -> "Spots":
        return Spots(self.offsets[rows], self.totals[rows])

    def rates(self, profiles: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return (weights * self.totals[:, None]) @ profiles.T


def maximise(
    profiles: np.ndarray, totals: np.ndarray, derivatives: Derivatives, tolerance: float, iterations: int
) -> np.ndarray:
    """Each spot's weights. The original stops short of the optimum, so its path has to be followed step by step."""
    genes, types = profiles.shape
    profiles, by_type = np.ascontiguousarray(profiles), np.ascontiguousarray(profiles.T)
    gram = WeightedGram(profiles)
    floors = np.maximum(MIN_RATE, 1e-7 * totals)[:, None]
    weights = np.full((len(totals), types), 1 / types)
    goals = weights.copy()
    seconds = np.empty((len(totals), genes))
    rows = np.arange(len(totals))
    for _ in range(iterations):
        current, scale = weights[rows], totals[rows, None]
        gradient, second = np.empty_like(current), seconds[: len(rows)]
        for block in row_chunks(len(rows), genes, _BLOCK_ENTRIES):
            rates = (current[block] * scale[block]) @ by_type
            first, second[block] = derivatives(rows[block], np.maximum(rates, floors[rows[block]], out=rates))
            gradient[block] = first @ profiles
        curvature = _positive_definite(gram(second) * -(scale[:, :, None] ** 2))
        target = gradient * scale + np.einsum("nkl,nl->nk", curvature, current)
        goals[rows] = solve_nonnegative(curvature, target, goals[rows])
        step = _DAMPING * (goals[rows] - current)
        weights[rows] += step
        rows = rows[np.abs(step).sum(axis=1) > tolerance]
        if not len(rows):
            break
    return weights


def _positive_definite(matrices: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrices)
    values = values.clip(min=_LEAST_CURVATURE)
    values += _RIDGE * values[:, -1:]
    return (vectors * values[:, None, :]) @ vectors.mT


def fit_weights(profiles: np.ndarray, spots: Spots, likelihood: Likelihood, iterations: int = 50) -> np.ndarray:
    def derivatives(rows: np.ndarray, rates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return likelihood.derivatives(spots.offsets[rows], rates)

    return maximise(profiles, spots.totals, derivatives, 1e-3, iterations)


def fit_bulk(profiles: np.ndarray, counts: np.ndarray, total: float) -> np.ndarray:
    """The composition of the whole slide, by least squares on the log scale."""

    def derivatives(rows: np.ndarray, rates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        error = np.log(rates / counts)
        return -2 * error / rates, -2 * (1 - error) / rates**2

    weights = maximise(profiles, np.array([total]), derivatives, 1e-4, 100)[0]
    return weights / weights.sum()
