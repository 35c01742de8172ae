"""RCTD's search for sigma, the spread of the random factor on each gene's rate in each spot."""

from bisect import bisect_left
from functools import cached_property, lru_cache

import numpy as np

from spotcube.methods.deconvolution._rctd_fit import Spots, fit_weights
from spotcube.methods.deconvolution._rctd_likelihood import Likelihood, Tables, pooled, table_weights

_SIGMAS = np.r_[10:71, 72:201:2] / 100
_ROUNDS = 8
_REACH = 8
_RATE_FACTORS = (0.8, 0.9, 1.0, 1.1, 1.2)
# A fit needs a table's second derivative, but comparing sigmas needs only its values.
_FITTING_STEP = 0.008
_COMPARING_STEP = 0.03
# Enough to tell sigma to about 0.01.
_SCOUTING_SPOTS = 80
_SETTLING_ROUNDS = 3
_JUST_ABOVE = 3


class SigmaFit:
    """Spots fitted at one sigma."""

    def __init__(self, profiles: np.ndarray, spots: Spots, tables: Tables, sigma: float) -> None:
        self.sigma = sigma
        table = tables(sigma)
        self.likelihood = Likelihood(table)
        self.weights = fit_weights(profiles, spots, self.likelihood)
        self._profiles, self._spots, self._table_rows = profiles, spots, len(table)

    @cached_property
    def _table_weights(self) -> np.ndarray:
        offsets, rates, numbers = pooled(self._spots.offsets.toarray(), self._spots.rates(self._profiles, self.weights))
        by_factor = [table_weights(offsets, rates * factor, self._table_rows, numbers) for factor in _RATE_FACTORS]
        return np.reshape(by_factor, (len(_RATE_FACTORS), -1))

    def score(self, table: np.ndarray) -> float:
        """The log likelihood under another sigma's table, with the fitted rates scaled by the factor that suits it."""
        return (self._table_weights @ table.ravel()).max()


def choose_sigma(profiles: np.ndarray, spots: Spots, counts: np.ndarray, shortcut: bool = True) -> SigmaFit:
    """Alternate between fitting the spots and moving sigma to the best value nearby, starting from 1.

    Most rounds just move sigma down as far as they may. An earlier fit leaves larger residuals than a new one, so
    if even that fit wants a sigma beyond this round's reach, the `shortcut` makes the move without a new one.
    It also takes its first fits on a few of the spots, which come in random order, and keeps a place in hand for that.
    And it takes the likelihood to have one peak in sigma, which it finds by halving.
    """
    fine, coarse = Tables(counts, _FITTING_STEP), Tables(counts, _COMPARING_STEP)
    table = lru_cache(2 * _REACH + 2)(lambda place: coarse(_SIGMAS[place]))
    fit_at = lru_cache(1)(lambda place: SigmaFit(profiles, spots, fine, _SIGMAS[place]))

    def scout_at(place: int) -> SigmaFit:
        return SigmaFit(profiles, spots[:_SCOUTING_SPOTS], fine, _SIGMAS[place])

    def rises(place: int, fit: SigmaFit) -> bool:
        return fit.score(table(place)) < fit.score(table(place + 1))

    def best_near(place: int, fit: SigmaFit) -> int:
        near = range(place - _REACH, min(place + _REACH + 1, len(_SIGMAS)))
        if not shortcut:
            return max(near, key=lambda each: fit.score(table(each)))
        return near[bisect_left(near[:-1], True, key=lambda each: not rises(each, fit))]

    place = int(np.searchsorted(_SIGMAS, 1.0))
    fit = scout = scout_at(place) if shortcut else fit_at(place)
    for rounds_left in reversed(range(_ROUNDS)):
        edge = place - _REACH - (fit is scout)
        # A wrong move in the last two rounds could not be undone.
        if shortcut and rounds_left >= 2 and not rises(edge - 1, fit):
            place -= _REACH
            continue
        if shortcut and fit is scout and rounds_left >= _SETTLING_ROUNDS and len(spots.totals) > 3 * _SCOUTING_SPOTS:
            # From just above where it settles, the search ends as it would have, with rounds to spare.
            aim = min(place, best_near(place, scout_at(place)) + 1)
            if aim > place - _REACH + 1 and aim - _JUST_ABOVE <= best_near(aim, fit := fit_at(aim)) < aim:
                place = aim
                continue
        fit = fit_at(place)
        best = best_near(place, fit)
        if best == place:
            break
        place = best
    return fit_at(place)
