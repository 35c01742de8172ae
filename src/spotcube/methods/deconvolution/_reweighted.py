"""MuSiC's reweighted least squares, compiled with Numba.

A shallow spot takes about 70 fits in turn, each on its own few genes, which array arithmetic across spots does slowly.
All is in plain loops, which compile quickest.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable
from scipy import sparse

from spotcube.methods.deconvolution._compiled import OPTIONS, compiled

# A gradient this small beside the terms that make it up is rounding error.
_GRADIENT_TOLERANCE = 1e-11
# Keeps the solve regular when two types are equal, and is too small to move any other answer.
_RIDGE = 1e-14
_STEPS_PER_TYPE = 30
_NONE = -1

_part = register_jitable(**OPTIONS)


class Reweighting(NamedTuple):
    """`design` and `variance` are genes by cell types."""

    design: np.ndarray
    variance: np.ndarray
    least_variance: float
    tolerance: float
    updates: int

    def shares(self, counts: sparse.csr_matrix) -> np.ndarray:
        """Spots by types. Genes that count 0 in a spot are left out of its fit."""
        counts = counts.astype(float)
        counts.eliminate_zeros()
        counts.sort_indices()
        shares = np.zeros((counts.shape[0], self.design.shape[1]))
        _fit_spots(*self, counts.indptr.astype(np.intp), counts.indices.astype(np.intp), counts.data, shares)
        return shares


@compiled
def _fit_spots(
    design: np.ndarray,
    variance: np.ndarray,
    least_variance: float,
    tolerance: float,
    updates: int,
    starts: np.ndarray,
    genes: np.ndarray,
    counts: np.ndarray,
    shares: np.ndarray,
) -> None:
    types = shares.shape[1]
    rows = types // 3 * 3 + 3
    gram, work = np.empty((rows, rows)), np.empty((rows, rows))
    for spot in range(len(shares)):
        first, size = starts[spot], starts[spot + 1] - starts[spot]
        # A row for each type, then the spot's percentages, and zeros up to a multiple of three.
        profiles, variances, sums = np.zeros((rows, size)), np.empty((types, size)), np.empty((2, size))
        weights, amounts, depth = np.empty(size), np.zeros(types), _total(counts[first : first + size])
        for g in range(size):
            for k in range(types):
                profiles[k, g], variances[k, g] = design[genes[first + g], k], variance[genes[first + g], k]
            profiles[types, g], weights[g] = 100 * counts[first + g] / depth, 1.0
        for fit in range(updates + 2):
            _weighted_gram(profiles, weights, gram)
            # So few genes have many exact fits, and the original finds its one from nothing.
            for k in range(types if size < types else 0):
                amounts[k] = 0.0
            _solve_nonnegative(gram, amounts, work)
            total, change = _total(amounts), 0.0
            if total == 0:
                break
            for k in range(types):
                change += abs(amounts[k] / total - shares[spot, k])
                shares[spot, k] = amounts[k] / total
            # The first weighted fit is not compared with the plain one.
            if fit > 1 and change < tolerance:
                break
            _reweigh(profiles, variances, amounts, least_variance, weights, sums)


@_part
def _total(values: np.ndarray) -> float:
    total = 0.0
    for value in values:
        total += value
    return total


@_part
def _weighted_gram(profiles: np.ndarray, weights: np.ndarray, gram: np.ndarray) -> None:
    """Three rows by three, since the time goes on reading them."""
    for i in range(0, len(profiles), 3):
        for j in range(i, len(profiles), 3):
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = s8 = 0.0
            for g in range(len(weights)):
                a, b, c = weights[g] * profiles[i, g], weights[g] * profiles[i + 1, g], weights[g] * profiles[i + 2, g]
                x, y, z = profiles[j, g], profiles[j + 1, g], profiles[j + 2, g]
                s0, s1, s2 = s0 + a * x, s1 + a * y, s2 + a * z
                s3, s4, s5 = s3 + b * x, s4 + b * y, s5 + b * z
                s6, s7, s8 = s6 + c * x, s7 + c * y, s8 + c * z
            for place, total in enumerate((s0, s1, s2, s3, s4, s5, s6, s7, s8)):
                gram[i + place // 3, j + place % 3] = gram[j + place % 3, i + place // 3] = total


@_part
def _reweigh(
    profiles: np.ndarray,
    variances: np.ndarray,
    amounts: np.ndarray,
    least: float,
    weights: np.ndarray,
    sums: np.ndarray,
) -> None:
    types, size = variances.shape
    residual, variance = sums[0], sums[1]
    for g in range(size):
        residual[g], variance[g] = profiles[types, g], least
    for k, amount in enumerate(amounts):
        for g in range(size if amount > 0 else 0):
            residual[g] -= amount * profiles[k, g]
            variance[g] += amount * amount * variances[k, g]
    for g in range(size):
        # The original squares the weighted residual, where the paper has the plain one.
        weights[g] = 1 / (weights[g] * residual[g] * residual[g] + variance[g])


@_part
def _solve_nonnegative(gram: np.ndarray, amounts: np.ndarray, work: np.ndarray) -> None:
    """Lawson and Hanson's active set method, from the last fit's amounts. In `gram` the spot follows the types."""
    types, entering = len(amounts), _NONE
    for _ in range(_STEPS_PER_TYPE * types):
        goal = _solve_free(gram, amounts, entering, work)
        step, leaving = 1.0, _NONE
        for k in range(types):
            reach = amounts[k] / (amounts[k] - goal[k])
            if goal[k] < 0 and reach <= step:
                step, leaving = reach, k
        for k in range(types):
            amounts[k] = 0.0 if k == leaving else max(amounts[k] + step * (goal[k] - amounts[k]), 0.0)
        entering = _steepest_absent(gram, amounts) if leaving == _NONE else _NONE
        if entering == leaving == _NONE:
            return


@_part
def _solve_free(gram: np.ndarray, amounts: np.ndarray, entering: int, work: np.ndarray) -> np.ndarray:
    """The optimum over the types that are present or entering, with the others at 0, by Gaussian elimination."""
    types = len(amounts)
    for i in range(types):
        for j in range(i, types + 1):
            work[i, j] = gram[i, j]
    for k in range(types):
        is_free = amounts[k] > 0 or k == entering
        work[k, k] = 1 / (max(work[k, k], 0.0) + _RIDGE * gram[k, k]) if is_free else 0.0
        for i in range(k + 1, types if is_free else 0):
            factor = work[k, i] * work[k, k]
            for j in range(i, types + 1):
                work[i, j] -= factor * work[k, j]
    goal = work[types]
    for k in range(types - 1, -1, -1):
        rest = work[k, types]
        for j in range(k + 1, types):
            rest -= work[k, j] * goal[j]
        goal[k] = rest * work[k, k]
    return goal


@_part
def _steepest_absent(gram: np.ndarray, amounts: np.ndarray) -> int:
    """The absent type that would help the fit most, if any would."""
    types, best, steepest = len(amounts), _NONE, 0.0
    for k in range(types):
        fitted, target = 0.0, gram[k, types]
        for j in range(types):
            fitted += gram[k, j] * amounts[j]
        if amounts[k] == 0 and target - fitted > max(steepest, _GRADIENT_TOLERANCE * (target + fitted)):
            best, steepest = k, target - fitted
    return best
