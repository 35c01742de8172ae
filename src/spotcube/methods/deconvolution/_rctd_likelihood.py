"""RCTD's likelihood of a count: Poisson, with a heavy-tailed random factor exp(sigma z) on its rate.

The original ships tables of it and reads them through a natural cubic spline in the rate. Its results depend on
that spline, so we compute the same tables, for the counts that occur, and keep the same knots.
"""

from functools import cache, cached_property

import numpy as np
from scipy.special import gammaln, ndtr

MAX_COUNT = 1000
MIN_RATE = 1e-4
MAX_RATE = 1600 - 1e-4

# Knots lie at whole values of 1000 * sqrt(rate), so a look-up finds a rate's interval.
_ROOTS = np.r_[10:50, 49 + np.arange(2, 400) ** 2 // 4, 40_000]
KNOTS = 1e-6 * _ROOTS**2
_WIDTHS = np.diff(KNOTS)
_INTERVAL_OF_ROOT = (np.searchsorted(_ROOTS, np.arange(40_000), side="right") - 1).clip(min=0)

# The original integrates the log of the random factor over this range.
_LOG_FACTOR_LIMIT = 20.0
_ORIGINAL_STEP = 0.004
_TAIL = 4 / 9 * np.exp(-4.5) / np.sqrt(2 * np.pi)
_TOTAL_MASS = 1 + 2 * (1.5 * _TAIL - ndtr(-3))


def factor_density(log_factor: np.ndarray, sigma: float) -> np.ndarray:
    """Normal within three sigma, and falling as an inverse square beyond."""
    z = np.abs(log_factor) / sigma
    density = _TAIL / (np.maximum(z, 3) - 7 / 3) ** 2
    centre = z < 3
    density[centre] = np.exp(-0.5 * z[centre] ** 2) / np.sqrt(2 * np.pi)
    return density / (sigma * _TOTAL_MASS)


@cache
def _zero_count_terms() -> tuple[np.ndarray, np.ndarray]:
    """Only a count of 0 feels where the integral is cut off, so it gets the original's own grid."""
    log_factor = np.arange(-_LOG_FACTOR_LIMIT, _LOG_FACTOR_LIMIT + _ORIGINAL_STEP / 2, _ORIGINAL_STEP)
    return log_factor, _ORIGINAL_STEP * _exp(-np.outer(KNOTS, np.exp(log_factor)))


@cache
def _curvature_map() -> np.ndarray:
    """Values at the knots, times this matrix, give the natural spline's second derivatives there."""
    inner = _WIDTHS[1:-1]
    system = np.diag(2 * (_WIDTHS[:-1] + _WIDTHS[1:])) + np.diag(inner, 1) + np.diag(inner, -1)
    slope_changes = np.diff(np.diff(np.eye(len(KNOTS)), axis=0) / _WIDTHS[:, None], axis=0)
    curvature = np.pad(np.linalg.solve(system, 6 * slope_changes), ((1, 1), (0, 0))).T
    return np.where(np.abs(curvature) < 1e-100, 0.0, curvature)


def _exp(exponent: np.ndarray) -> np.ndarray:
    # Products of still smaller numbers underflow, which is slow.
    return np.exp(exponent.clip(min=-200))


class Tables:
    """Log likelihoods of the given counts, which are sorted and start at 0, at every knot.

    Integrating over the log of the perturbed rate makes a table one matrix product, of Poisson terms that do not
    depend on sigma with densities that do not depend on the count.
    """

    def __init__(self, counts: np.ndarray, step: float) -> None:
        log_rate = np.arange(-22, np.log(MAX_COUNT) + 0.4, step)
        positive = counts[1:, None]
        self._poisson = step * _exp(positive * log_rate - np.exp(log_rate) - gammaln(positive + 1))
        self._log_factor = log_rate[:, None] - np.log(KNOTS)

    def __call__(self, sigma: float) -> np.ndarray:
        log_factor, terms = _zero_count_terms()
        zero = terms @ factor_density(log_factor, sigma)
        return np.log(np.vstack([zero, self._poisson @ factor_density(self._log_factor, sigma)]))


def _intervals(rates: np.ndarray) -> np.ndarray:
    roots = np.sqrt(rates)
    roots *= 1000
    return _INTERVAL_OF_ROOT.take(roots.astype(np.intp), mode="clip")


class Likelihood:
    """The spline through one table. Counts are given as `offsets`: their row in the table, times its width."""

    def __init__(self, table: np.ndarray) -> None:
        self._table = table
        self._curvature = curvature = table @ _curvature_map()
        third = np.diff(curvature) / _WIDTHS
        slope = np.diff(table) / _WIDTHS - _WIDTHS * (2 * curvature[:, :-1] + curvature[:, 1:]) / 6
        # Within an interval, the first derivative is a + b rate + c rate^2.
        left = KNOTS[:-1]
        b = curvature[:, :-1] - third * left
        a = slope - left * (b + third * left / 2)
        self._a, self._b, self._c = (np.pad(part, ((0, 0), (0, 1))).ravel() for part in (a, b, third / 2))

    def derivatives(self, offsets: np.ndarray, rates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first and second, in the rate. Most of RCTD's time is spent here, hence the work in place."""
        rates = np.minimum(rates, MAX_RATE, out=rates)
        cell = _intervals(rates)
        cell += offsets
        second = self._c.take(cell, mode="clip")
        second *= rates
        first = self._b.take(cell, mode="clip")
        first += second
        second += first
        first *= rates
        first += self._a.take(cell, mode="clip")
        return first, second

    @cached_property
    def _constant(self) -> np.ndarray:
        left = np.tile(KNOTS, len(self._table))
        return self._table.ravel() - left * (self._a + left * (self._b / 2 + left * self._c / 3))

    def log_likelihood(self, offsets: np.ndarray, rates: np.ndarray) -> np.ndarray:
        rates = rates.clip(MIN_RATE, MAX_RATE)
        cell = offsets + _intervals(rates)
        return self._constant[cell] + rates * (self._a[cell] + rates * (self._b[cell] / 2 + rates * self._c[cell] / 3))


def table_weights(offsets: np.ndarray, rates: np.ndarray, rows: int) -> np.ndarray:
    """The matrix whose inner product with any table is the summed log likelihood of these counts at these rates."""
    rates = rates.clip(MIN_RATE, MAX_RATE).ravel()
    interval = _intervals(rates)
    cell = offsets.ravel() + interval
    part = (rates - KNOTS[interval]) / _WIDTHS[interval]
    square = part * part
    count, first, second, third = (
        np.bincount(cell, power, rows * len(KNOTS)).reshape(rows, -1)[:, :-1]
        for power in (None, part, square, square * part)
    )
    values = _to_knots(count - first, first)
    curvatures = _to_knots((3 * second - 2 * first - third) * _WIDTHS**2 / 6, (third - first) * _WIDTHS**2 / 6)
    return values + curvatures @ _curvature_map().T


def _to_knots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.pad(left, ((0, 0), (0, 1))) + np.pad(right, ((0, 0), (1, 0)))
