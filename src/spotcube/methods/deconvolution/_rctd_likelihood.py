"""RCTD's likelihood of a count: Poisson, with a heavy-tailed random factor exp(sigma z) on its rate.

The original ships tables of it and reads them through a natural cubic spline in the rate. Its results depend on
that spline, so we compute the same tables, for the counts that occur, and keep the same knots.
"""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import gammainccinv, gammaincinv, gammaln, ndtr

from spotcube.methods.deconvolution._rctd_spline import fill_derivatives, solve_for_curvatures

MAX_COUNT = 1000
MIN_RATE = 1e-4
MAX_RATE = 1600 - 1e-4

# Knots lie at whole values of 1000 * sqrt(rate), so a look-up finds a rate's interval.
_ROOTS = np.r_[10:50, 49 + np.arange(2, 400) ** 2 // 4, 40_000]
KNOTS = 1e-6 * _ROOTS**2
_WIDTHS = np.diff(KNOTS)
_INTERVAL_OF_ROOT = (np.searchsorted(_ROOTS, np.arange(40_000), side="right") - 1).clip(min=0)

# The original sums the log of the random factor from -20 in steps of 0.004. Only a count of 0 feels that limit.
_LOWEST_LOG_FACTOR = -20.002
_NEGLIGIBLE = 1e-17
_COUNTS_PER_BAND = 32
_USUAL_POOLS = 60_000
_TAIL = 4 / 9 * np.exp(-4.5) / np.sqrt(2 * np.pi)
_TOTAL_MASS = 1 + 2 * (1.5 * _TAIL - ndtr(-3))


def _factor_density(distance: np.ndarray, sigma: float) -> np.ndarray:
    """Of a log factor this far from 0: normal within three sigma, and falling as an inverse square beyond."""
    density = np.maximum(distance, 3 * sigma)
    density -= 7 / 3 * sigma
    density *= density
    np.divide(_TAIL * sigma / _TOTAL_MASS, density, out=density)
    centre = distance < 3 * sigma
    density[centre] = np.exp(-0.5 * (distance[centre] / sigma) ** 2) / (np.sqrt(2 * np.pi) * sigma * _TOTAL_MASS)
    return density


def _slope_changes(values: np.ndarray) -> np.ndarray:
    return np.diff(np.diff(values) / _WIDTHS)


def _smoothed(changes: np.ndarray) -> np.ndarray:
    """From each row's changes of slope at the inner knots to the natural spline's second derivatives at all."""
    rows = np.pad(changes, ((0, 0), (1, 1)))
    solve_for_curvatures(_WIDTHS, rows, np.empty(changes.shape[1]))
    return rows


def _exp(exponent: np.ndarray) -> np.ndarray:
    # Products of still smaller numbers underflow, which is slow.
    return np.exp(exponent.clip(min=-200))


class Tables:
    """Log likelihoods of the given counts, which are sorted and start at 0, at every knot.

    Integrating over the log of the perturbed rate makes a table a matrix product, of Poisson terms that do not
    depend on sigma with densities that do not depend on the count. `step` is that of the integral.
    """

    def __init__(self, counts: np.ndarray, step: float) -> None:
        log_factor = np.arange(_LOWEST_LOG_FACTOR + step / 2, 13, step)
        self._zero_distance = np.abs(log_factor)
        self._zero_terms = step * _exp(-np.outer(KNOTS, np.exp(log_factor)))
        log_rate = np.arange(-20, np.log(MAX_COUNT) + 0.4, step)
        self._distance = np.abs(log_rate[:, None] - np.log(KNOTS))
        # The higher the count, the fewer rates can give it.
        self._bands = []
        for first in range(1, len(counts), _COUNTS_PER_BAND):
            band = counts[first : first + _COUNTS_PER_BAND, None].astype(float)
            lowest, highest = np.log([gammaincinv(band[0, 0], _NEGLIGIBLE), gammainccinv(band[-1, 0], _NEGLIGIBLE)])
            span = slice(*np.searchsorted(log_rate, [lowest, highest]))
            poisson = _exp(band * log_rate[span] - np.exp(log_rate[span]) - gammaln(band + 1))
            self._bands.append((span, step * poisson))

    def __call__(self, sigma: float) -> np.ndarray:
        zero = self._zero_terms @ _factor_density(self._zero_distance, sigma)
        density = _factor_density(self._distance, sigma)
        return np.log(np.vstack([zero, *(poisson @ density[span] for span, poisson in self._bands)]))


def _intervals(rates: np.ndarray) -> np.ndarray:
    roots = np.sqrt(rates)
    roots *= 1000
    return _INTERVAL_OF_ROOT.take(roots.astype(np.intp), mode="clip")


class _Cells:
    """The leading bits of a rate in single precision place it in one of 2^bits cells in each doubling."""

    def __init__(self, bits: int) -> None:
        self.shift = 23 - bits
        self._lowest, highest = self(np.array([MIN_RATE, MAX_RATE], np.float32)) + np.array([-1, 1])
        cells = np.arange(self._lowest, highest + 1, dtype=np.int32)
        self.middles = ((2 * cells + 1) << (self.shift - 1)).view(np.float32)

    def __call__(self, rates: np.ndarray) -> np.ndarray:
        return (rates.view(np.int32) >> self.shift).astype(np.intp)

    def table(self, at_middles: np.ndarray) -> np.ndarray:
        """Values by cell, from a rate of 0 on."""
        return np.pad(at_middles, (self._lowest, 0), "edge")


# The spline is smooth across a knot, so a cell that holds one may belong to either interval.
_FINE, _COARSE = _Cells(11), _Cells(8)
_INTERVAL_OF_CELL = _FINE.table(_intervals(_FINE.middles.astype(float)).astype(np.int16))


class Likelihood:
    """The spline through one table. Counts are given as `offsets`: their row in the table, times its width.

    Most of RCTD's time goes on the derivatives, hence their single precision.
    """

    def __init__(self, table: np.ndarray) -> None:
        self._table = table
        curvature = _smoothed(_slope_changes(table))
        slope = np.diff(table) / _WIDTHS - _WIDTHS * (2 * curvature[:, :-1] + curvature[:, 1:]) / 6
        # At d past an interval's left knot, the first derivative is a + b d + c d^2.
        parts = np.broadcast_arrays(KNOTS[:-1], slope, curvature[:, :-1], np.diff(curvature) / _WIDTHS / 2)
        self._pieces = np.pad(np.stack(parts, axis=-1, dtype=np.float32), ((0, 0), (0, 1), (0, 0))).reshape(-1, 4)

    def derivatives(self, offsets: np.ndarray, rates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first and second, in the rate."""
        within = np.asarray(rates, np.float32).clip(MIN_RATE, MAX_RATE).ravel()
        first, second = np.empty(rates.shape), np.empty(rates.shape, np.float32)
        assert offsets.shape == rates.shape
        entries = np.asarray(offsets, np.int32).ravel(), within, within.view(np.int32), first.ravel(), second.ravel()
        fill_derivatives(self._pieces, _INTERVAL_OF_CELL, _FINE.shift, *entries)
        return first, second

    def zero_derivatives(self, rates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The same for counts of 0, from the tangent in each rate's cell."""
        cells = _COARSE(rates)
        first, second = (table.take(cells, mode="clip") for table in self._zero_tangents)
        first += second * rates
        return first, second

    @cached_property
    def _zero_tangents(self) -> tuple[np.ndarray, np.ndarray]:
        first, second = self.derivatives(np.zeros(len(_COARSE.middles)), _COARSE.middles)
        # Beyond the spline's ends the first derivative stays as it is there.
        second[[0, -1]] = 0
        return _COARSE.table(first.astype(np.float32) - second * _COARSE.middles), _COARSE.table(second)

    def log_likelihood(self, offsets: np.ndarray, rates: np.ndarray) -> np.ndarray:
        rates = rates.clip(MIN_RATE, MAX_RATE)
        cells = offsets + _intervals(rates)
        left, a, b, c = np.moveaxis(self._pieces.take(cells, axis=0), -1, 0)
        past = rates - left
        return self._table.take(cells) + past * (a + past * (b / 2 + past * c / 3))


def pooled(offsets: np.ndarray, rates: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Equal counts at all but equal rates as one: their offset, their mean rate and their number."""
    cells = _COARSE(rates.astype(np.float32).clip(MIN_RATE / 2, 2 * MAX_RATE))
    cells -= cells.min()
    width = cells.max() + 1
    pools, found = pd.factorize((offsets * width + cells).ravel(), size_hint=_USUAL_POOLS)
    numbers = np.bincount(pools)
    return found // width, np.bincount(pools, rates.ravel()) / numbers, numbers


def table_weights(offsets: np.ndarray, rates: np.ndarray, rows: int, numbers: np.ndarray | int = 1) -> np.ndarray:
    """The matrix whose inner product with any table is the summed log likelihood of these counts at these rates."""
    rates = rates.clip(MIN_RATE, MAX_RATE).ravel()
    interval = _intervals(rates)
    cell = offsets.ravel() + interval
    part = (rates - KNOTS.take(interval)) / _WIDTHS.take(interval)
    # The spline is linear in the values and the curvatures at the two knots around a rate.
    knots, nearness = np.stack([cell, cell + 1]).ravel(), np.stack([1 - part, part])
    bending = nearness * (nearness**2 - 1) * (_WIDTHS.take(interval) ** 2 / 6)
    values, curvatures = (
        np.bincount(knots, (numbers * share).ravel(), rows * len(KNOTS)).reshape(rows, -1)
        for share in (nearness, bending)
    )
    # The map from values to curvatures is made of symmetric steps, so its transpose is those in reverse.
    slopes = np.diff(_smoothed(curvatures[:, 1:-1])) / _WIDTHS
    return values + np.diff(slopes, prepend=0, append=0)
