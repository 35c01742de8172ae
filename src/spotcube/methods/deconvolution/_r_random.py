"""The draws that R makes from a seed.

CARD and SpatialDWLS fix their seeds, and other draws move their shares by up to 0.015 on average.
The samplers are those of Ahrens and Dieter: SA for the exponential (1972) and GD for the gamma distribution (1982).
"""

import math
from collections.abc import Iterator
from functools import cache
from itertools import accumulate, chain, count, repeat
from statistics import NormalDist

import numpy as np

_SHAPE = 10.0
_S2 = _SHAPE - 0.5
_S = math.sqrt(_S2)
_Q0 = math.log(2 * math.pi) / 2 - math.lgamma(_SHAPE) - _S2 + _S2 * math.log(_S2)
_LN2_SERIES = list(accumulate(math.log(2) ** k / math.factorial(k) for k in range(1, 17)))
_NORMAL = NormalDist()
_BLOCK = 1024


def r_dirichlet(seed: int, rows: int, columns: int) -> np.ndarray:
    """Rows from the Dirichlet distribution whose parameters are all 10."""
    uniforms = _uniforms(seed)
    draws = np.fromiter((_gamma(uniforms) for _ in range(rows * columns)), float).reshape(rows, columns)
    return draws / draws.sum(axis=1, keepdims=True)


def r_samples(seeds: range, population: int, size: int) -> np.ndarray:
    """For each seed, a mask of what sample() draws without replacement, since R 3.6."""
    chosen = np.ones((len(seeds), population), bool)
    masks = [(1 << (left - 1).bit_length()) - 1 for left in range(population, population - size, -1)]
    for row, seed in zip(chosen, seeds, strict=True):
        pool, left, draws = (
            list(range(population)),
            population,
            chain.from_iterable(map(_short_draws, repeat(seed), count())),
        )
        for mask in masks:
            for index in draws:
                if (index := (index if mask < 2**15 else index << 16 | next(draws)) & mask) < left:
                    break
            left -= 1
            pool[index] = pool[left]
        row[pool[:left]] = False
    return chosen


@cache
def _short_draws(seed: int, block: int) -> list[int]:
    """The first 16 bits of each uniform number in one block of a seed's stream."""
    return (_twister(seed).random_raw((block + 1) * _BLOCK)[-_BLOCK:] >> 16).tolist()


@cache
def _seeded_state(seed: int) -> np.ndarray:
    """The Mersenne Twister's state after set.seed."""
    states = list(accumulate(range(675), lambda state, _: (69069 * state + 1) % 2**32, initial=seed))
    return np.array(states[-624:], np.uint32)


def _twister(seed: int) -> np.random.MT19937:
    twister = np.random.MT19937(0)
    twister.state = {"bit_generator": "MT19937", "state": {"key": _seeded_state(seed), "pos": 624}}
    return twister


def _uniforms(seed: int) -> Iterator[float]:
    twister = _twister(seed)
    while True:
        yield from (np.maximum(twister.random_raw(624), 0.5) / 2**32).tolist()


def _exponential(uniforms: Iterator[float]) -> float:
    mantissa, exponent = math.frexp(next(uniforms))
    whole, rest = -exponent * _LN2_SERIES[0], 2 * mantissa - 1
    if rest <= _LN2_SERIES[0]:
        return whole + rest
    terms = 1 + sum(rest > bound for bound in _LN2_SERIES)
    return whole + _LN2_SERIES[0] * min(next(uniforms) for _ in range(terms))


def _log_quotient(t: float) -> float:
    return _Q0 - _S * t + t * t / 4 + 2 * _S2 * math.log1p(t / (2 * _S))


def _gamma(uniforms: Iterator[float]) -> float:
    t = _NORMAL.inv_cdf((int(2**27 * next(uniforms)) + next(uniforms)) / 2**27)
    if t >= 0:
        return (_S + t / 2) ** 2
    u = next(uniforms)
    if (math.sqrt(32) - 12 * _S) * u <= t**3 or (t > -2 * _S and math.log(1 - u) <= _log_quotient(t)):
        return (_S + t / 2) ** 2
    while True:
        e, u = _exponential(uniforms), 2 * next(uniforms) - 1
        t = 1.654 + 0.0076 * _S2 + math.copysign((1.68 / _S + 0.275) * e, u)
        hat = (0.062 / _S + 0.024) * abs(u)
        if t >= -0.71874483771719 and hat <= math.expm1(_log_quotient(t)) * math.exp(e - t * t / 2):
            return (_S + t / 2) ** 2
