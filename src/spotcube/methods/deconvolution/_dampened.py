"""Dampened weighted least squares (Tsoucas et al. 2019), for many spots at once."""

from functools import lru_cache
from itertools import pairwise, starmap

import numpy as np

from spotcube.methods.deconvolution._r_random import r_samples
from spotcube.methods.deconvolution._solvers import WeightedGram, pair_positions, solve_free, solve_nonnegative

_STEP = 0.2
_TOLERANCE = 0.01
_MOST_ITERATIONS = 1000
_HALVES = 100
# Steadies the answer of a half that has too few genes for its types, and is too small to move any other.
_RIDGE = 1e-13


@lru_cache(maxsize=256)
def _random_halves(genes: int) -> np.ndarray:
    """Masks of half the genes, from the original's seeds."""
    return r_samples(range(1, _HALVES + 1), genes, genes // 2)


def dampening_exponent(signature: np.ndarray, profile: np.ndarray) -> int:
    """The j for which weights capped at 2^(j-1) give the steadiest fit of `profile` over random halves of the genes."""
    types = signature.shape[1]
    plain = solve_nonnegative(signature.T @ signature, (profile @ signature)[None])[0]
    fitted = signature @ plain
    if not fitted.any():
        return 1
    with np.errstate(divide="ignore"):
        weights = (fitted.max() / fitted) ** 2
    highest = max(int(np.ceil(np.log2(weights[np.isfinite(weights)].max()))), 1)
    first, second = np.triu_indices(types)
    terms = np.vstack([signature.T[first] * signature.T[second], signature.T * profile])
    sums = _capped_sums(terms, weights, highest).reshape(len(terms), -1)
    gram = sums[pair_positions(types)]
    diagonal = np.einsum("kkn->kn", gram)
    diagonal *= 1 + _RIDGE
    solutions = solve_free(gram, sums[-types:], diagonal > 0)
    totals = solutions.sum(axis=0)
    shares = (solutions / np.where(totals == 0, 1, totals)).reshape(types, highest, _HALVES)
    return int(shares.var(axis=2).mean(axis=0).argmin()) + 1


def _capped_sums(terms: np.ndarray, weights: np.ndarray, caps: int) -> np.ndarray:
    """Terms by caps by halves: the sum over the half's genes, with their weights capped at 1, 2, 4 and so on.

    From one cap to the next, only the genes whose weights lie between the two change sides.
    """
    order = np.argsort(weights)
    terms, weights, halves = terms[:, order], weights[order], _random_halves(len(order)).T[order].astype(float)
    limits = 2.0 ** np.arange(caps)
    bands = list(starmap(slice, pairwise([0, *np.searchsorted(weights, limits, "right"), len(weights)])))
    sums, under, over = np.empty((len(terms), caps, _HALVES)), 0.0, 0.0
    for cap in reversed(range(caps)):
        over = over + terms[:, bands[cap + 1]] @ halves[bands[cap + 1]]
        sums[:, cap] = limits[cap] * over
    for cap, band in enumerate(bands[:-1]):
        under = under + (terms[:, band] * weights[band]) @ halves[band]
        sums[:, cap] += under
    return sums


def fit_dampened(
    signature: np.ndarray, values: np.ndarray, exponents: np.ndarray, types: np.ndarray, genes: np.ndarray
) -> np.ndarray:
    """Shares for each row of `values`, with its own exponent, on the `types` and `genes` that are true in its row.

    A row with no counts of those genes is all 0.
    """
    weighted_gram = WeightedGram(signature)
    used = genes.astype(np.float64)
    goal = solve_nonnegative(weighted_gram(used), (values * used) @ signature, allowed=types)
    solution = goal.copy()
    rows = np.flatnonzero(goal.any(axis=1))
    values, used, types, goal = values[rows], used[rows], types[rows], goal[rows]
    floors = 2 ** ((1 - exponents[:, None]) / 2)
    for _ in range(_MOST_ITERATIONS):
        if not len(rows):
            break
        weights = solution[rows] @ signature.T
        weights *= used
        # Capping 1/fitted^2 at a multiple of its least value is the same as putting a floor under the fitted values.
        np.maximum(weights, weights.max(axis=1, keepdims=True) * floors[rows], out=weights)
        np.divide(used, np.square(weights, out=weights), out=weights)
        gram = weighted_gram(weights)
        weights *= values
        goal = solve_nonnegative(gram, weights @ signature, start=goal, allowed=types)
        step = _STEP * (goal - solution[rows])
        solution[rows] += step
        moving = np.abs(step).sum(axis=1) > _TOLERANCE
        if not moving.all():
            rows, values, used, types, goal = (part[moving] for part in (rows, values, used, types, goal))
    totals = solution.sum(axis=1, keepdims=True)
    return solution / np.where(totals > 0, totals, 1)
