"""Slides that resemble a real one, in genes, depth, rough composition, geometry and platform, but have a truth."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.random import Generator
from scipy import sparse, special

from spotcube.io import slots
from spotcube.io.datasets import depth, set_truth, stamp
from spotcube.numerics.expression import log_moments
from spotcube.simulate.likeness import Likeness
from spotcube.simulate.origins import record_distinct_cells

# Each type gets at least this part of an even share, so that those which the slide seems to lack are tested too.
_LEAST_PRESENCE = 0.1
# The spread of the logarithm of a cell's RNA, among types and within one, where the reference cannot tell it.
_SIZE_SPREAD = 0.5
_SHARPNESS = (1.0, 1.5, 2.0, 3.0, 5.0)
_TRIAL_SPOTS = 150
_BALANCINGS = 20


@dataclass(frozen=True)
class _Draw:
    counts: sparse.csr_matrix
    numbers: np.ndarray
    rna: np.ndarray
    members: np.ndarray
    """Rows of a spot and a cell."""


class Lookalikes:
    """Each spot keeps a real one's place and depth, and holds real cells drawn from about its composition.

    The `unused_types` explain their part of the real slide, lest it pass for a platform shift, but are not simulated.
    `counts_reads` says that the cells' depths are those of reads, which tell nothing of their RNA.
    """

    def __init__(self, likeness: Likeness, unused_types: Collection[str] = (), counts_reads: bool = False) -> None:
        self.likeness, self.counts_reads = likeness, counts_reads
        self.used = np.flatnonzero(~likeness.mixture.types.isin(list(unused_types)))
        self.codes = likeness.mixture.types.get_indexer(likeness.cells.obs[slots.CELL_TYPE].astype(str))

    def simulate(self, cells_per_spot: float, most_spots: int, seed: int) -> AnnData:
        likeness, rng = self.likeness, np.random.default_rng(seed)
        rows = rng.permutation(likeness.spots.n_obs)[:most_spots]
        sizes, scale = self._sizes(rng)
        shares = _as_shares(likeness.amounts[:, self.used] / sizes)

        # A fit smears each spot over more types than it holds. So shares are sharpened until the same fit finds
        # simulated spots as pure as the real ones.
        trial, excess = rows[:_TRIAL_SPOTS], []
        for power in _SHARPNESS:
            drawn = self._draw(trial, _sharpened(shares, power), cells_per_spot, scale, np.random.default_rng(seed))
            excess.append(self._mixing(likeness.mixture.amounts(drawn.counts)) - self._mixing(likeness.amounts[trial]))
            if excess[-1] <= 0:
                break
        power = float(np.interp(0, -np.minimum.accumulate(excess), _SHARPNESS[: len(excess)]))

        rows = np.sort(rows)
        slide = self._as_slide(rows, self._draw(rows, _sharpened(shares, power), cells_per_spot, scale, rng))
        record = {"cells_per_spot": cells_per_spot, "shift": likeness.shift_spread, "sharpness": power}
        stamp(slide, {"simulator": "lookalike", **record}, seed)
        record_distinct_cells(slide)
        return slide

    def _sizes(self, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        """The RNA that a cell of each used type yields on the slide, and a factor for each cell that makes it so."""
        mixture, cells = self.likeness.mixture, self.likeness.cells
        # A slide cannot show those yields. The further the platforms, the less the reference says of them.
        doubt = _SIZE_SPREAD if self.counts_reads else min(self.likeness.shift_spread / 2, _SIZE_SPREAD)
        yields = rng.lognormal(0, doubt, len(mixture.types))
        if self.counts_reads:
            own = rng.lognormal(0, _SIZE_SPREAD, cells.n_obs) / (cells.X @ mixture.efficiency)
            return yields[self.used], yields[self.codes] * own
        return (yields * (mixture.means @ mixture.efficiency))[self.used], yields[self.codes]

    def _mixing(self, amounts: np.ndarray) -> float:
        return special.entr(_as_shares(amounts[:, self.used])).sum(axis=1).mean()

    def _draw(
        self, rows: np.ndarray, shares: np.ndarray, mean_cells: float, scale: np.ndarray, rng: Generator
    ) -> _Draw:
        likeness, cells = self.likeness, self.likeness.cells
        numbers = rng.multinomial(1 + rng.poisson(mean_cells - 1, len(rows)), shares[rows])
        rates, rna, members = np.zeros((len(rows), cells.n_vars)), np.zeros(numbers.shape), []
        for column, code in enumerate(self.used):
            holding = np.flatnonzero(numbers[:, column])
            spot = np.repeat(np.arange(len(holding)), numbers[holding, column])
            cell = rng.choice(np.flatnonzero(self.codes == code), len(spot))
            summed = sparse.csr_matrix((scale[cell], (spot, cell)), (len(holding), cells.n_obs)) @ cells.X
            own, shift = summed.toarray() * likeness.mixture.efficiency, likeness.own_shift[code]
            # What a type gains may be RNA that its cells do not have, such as ambient RNA, so that part is added.
            gain = likeness.mixture.profiles[code] * (shift - 1).clip(min=0)
            own = own * shift.clip(max=1) + np.outer(own.sum(axis=1), gain)
            rates[holding] += own
            rna[holding, column] = own.sum(axis=1)
            members.append(np.c_[holding[spot], cell])
        counts = rng.multinomial(depth(likeness.spots)[rows].astype(np.int64), _as_shares(rates))
        return _Draw(sparse.csr_matrix(counts.astype(np.int32)), numbers, rna, np.vstack(members))

    def _as_slide(self, rows: np.ndarray, drawn: _Draw) -> AnnData:
        real, cells, types = self.likeness.spots[rows], self.likeness.cells, self.likeness.mixture.types
        obs = {"n_cells": drawn.numbers.sum(axis=1), "real_genes_detected": real.X.getnnz(axis=1)}
        var = dict(zip(("real_mean", "real_sd"), log_moments(real.X), strict=True))
        slide = AnnData(drawn.counts, pd.DataFrame(obs, real.obs_names), pd.DataFrame(var, real.var_names))
        if slots.SPATIAL in real.obsm:
            slide.obsm[slots.SPATIAL] = np.array(real.obsm[slots.SPATIAL])
        truths = (
            pd.DataFrame(_as_shares(each), slide.obs_names, types[self.used]) for each in (drawn.numbers, drawn.rna)
        )
        set_truth(slide, *truths)
        spot, cell = drawn.members.T
        members = {
            slots.SPOT: slide.obs_names[spot],
            "cell": cells.obs_names[cell],
            slots.CELL_TYPE: types[self.codes[cell]],
        }
        slide.uns[slots.SPOT_CELLS] = pd.DataFrame({name: pd.Categorical(values) for name, values in members.items()})
        return slide


def _as_shares(amounts: np.ndarray) -> np.ndarray:
    return amounts / amounts.sum(axis=1, keepdims=True)


def _sharpened(shares: np.ndarray, power: float) -> np.ndarray:
    """Each spot's shares to a power, with the whole slide's composition kept."""
    overall, sharp = shares.mean(axis=0), _as_shares(shares**power)
    for _ in range(_BALANCINGS):
        sharp = _as_shares(sharp * overall / sharp.mean(axis=0))
    return _as_shares(sharp + (_LEAST_PRESENCE / len(overall) - overall).clip(min=0))
