"""Slides that resemble a real one, in genes, depth, rough composition, geometry and platform, but have a truth."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.random import Generator
from scipy import sparse

from spotcube.io import slots
from spotcube.io.datasets import depth, set_truth, stamp
from spotcube.mixtures import fit_mixture

_MOST_SPOTS_STUDIED = 2000
# This share of the cells is of any type at random, so that types which the slide seems to lack are tested too.
_STRAYS = 0.05
# A type's own shift in a gene is believed once the slide has well over this many counts to show it.
_PRIOR_COUNTS = 20
_REFITS = 5
# The spread of the logarithm of a cell's RNA, among types and within one, where the reference cannot tell it.
_SIZE_SPREAD = 0.5


@dataclass(frozen=True)
class Likeness:
    """What a real slide is like. Arrays over genes are for those that it shares with the cells."""

    cells: AnnData
    spots: AnnData
    types: pd.Index
    means: np.ndarray
    """Each type's mean counts in the cells."""
    efficiency: np.ndarray
    """Each gene's capture, against that in the cells."""
    own_shift: np.ndarray
    """Types by genes: what else sets the slide's types apart from the cells', such as their state or ambient RNA."""
    rna_shares: np.ndarray
    shift_spread: float
    """Of the logarithm of efficiency."""


def study_slide(slide: AnnData, cells: AnnData, unused_types: list[str], rng: Generator) -> Likeness:
    """The slide's shared genes must have the cells' names. Its truth, if it has one, is never read.

    Cells of `unused_types` explain their part of the slide, lest it pass for a platform shift, but are not simulated.
    """
    genes = cells.var_names[cells.var_names.isin(slide.var_names)]
    cells, spots = (data[:, genes] for data in (cells, slide))
    cells, spots = cells[depth(cells) > 0].copy(), _some(spots[depth(spots) > 0], _MOST_SPOTS_STUDIED, rng)
    mixture = fit_mixture(cells, spots.X)
    amounts = mixture.amounts(spots.X)

    # One factor per gene is the very model of some methods, so each type also gets what the slide shows of its own.
    counts, expected = spots.X.astype(np.float32).toarray(), amounts.sum(axis=0)[:, None] * mixture.profiles
    own_shift = np.ones_like(expected)
    for _ in range(_REFITS):
        profiles = mixture.profiles * own_shift
        claimed = profiles * (amounts.T @ (counts / (amounts @ profiles)))
        own_shift = (claimed + _PRIOR_COUNTS) / (expected + _PRIOR_COUNTS)
    spread = float(np.log(mixture.efficiency[mixture.telling]).std())
    used = ~mixture.types.isin(unused_types)
    return Likeness(
        cells[~cells.obs[slots.CELL_TYPE].isin(unused_types)].copy(),
        spots,
        mixture.types[used],
        mixture.means[used],
        mixture.efficiency,
        own_shift[used],
        amounts[:, used] / amounts[:, used].sum(axis=1, keepdims=True),
        spread,
    )


def simulate_lookalike(
    likeness: Likeness, cells_per_spot: float, most_spots: int, counts_reads: bool, seed: int
) -> AnnData:
    """Each spot keeps a real one's place and depth, and holds real cells drawn from about its composition.

    `counts_reads` says that the cells' depths are those of reads, which tell nothing of their RNA.
    """
    rng, cells = np.random.default_rng(seed), likeness.cells
    rows = np.sort(rng.permutation(likeness.spots.n_obs)[:most_spots])
    spots, codes = likeness.spots[rows], likeness.types.get_indexer(cells.obs[slots.CELL_TYPE].astype(str))
    # A slide cannot show how much RNA a cell of each type yields on it. The further the platforms, the less is known.
    doubt = _SIZE_SPREAD if counts_reads else min(likeness.shift_spread / 2, _SIZE_SPREAD)
    yields = rng.lognormal(0, doubt, len(likeness.types))
    captured = likeness.means @ likeness.efficiency
    if counts_reads:
        sizes = yields
        scale = yields[codes] * rng.lognormal(0, _SIZE_SPREAD, cells.n_obs) / (cells.X @ likeness.efficiency)
    else:
        sizes, scale = yields * captured, yields[codes]

    shares = likeness.rna_shares[rows] / sizes
    shares = (1 - _STRAYS) * shares / shares.sum(axis=1, keepdims=True) + _STRAYS / len(sizes)
    numbers = rng.multinomial(1 + rng.poisson(cells_per_spot - 1, spots.n_obs), shares)
    rates, rna, members = np.zeros(spots.shape, np.float32), np.zeros(numbers.shape), []
    for code, own_shift in enumerate(likeness.own_shift):
        spot = np.repeat(np.arange(spots.n_obs), numbers[:, code])
        cell = rng.choice(np.flatnonzero(codes == code), len(spot))
        summed = sparse.csr_matrix((scale[cell], (spot, cell)), (spots.n_obs, cells.n_obs)) @ cells.X
        own = summed.toarray() * likeness.efficiency
        # What a type gains may be RNA that its cells do not have, such as ambient RNA, so that part is added.
        gain = likeness.means[code] * likeness.efficiency * (own_shift - 1).clip(min=0) / captured[code]
        own = own * own_shift.clip(max=1) + np.outer(own.sum(axis=1), gain)
        rates += own
        rna[:, code] = own.sum(axis=1)
        members.append(np.c_[spot, cell])

    counts = rng.multinomial(depth(spots).astype(np.int64), rates / rates.sum(axis=1, keepdims=True, dtype=float))
    slide = AnnData(sparse.csr_matrix(counts.astype(np.int32)), var=pd.DataFrame(index=cells.var_names))
    slide.obs = pd.DataFrame({"n_cells": numbers.sum(axis=1)}, spots.obs_names)
    if slots.SPATIAL in spots.obsm:
        slide.obsm[slots.SPATIAL] = np.array(spots.obsm[slots.SPATIAL])
    truths = (
        pd.DataFrame(each / each.sum(axis=1)[:, None], slide.obs_names, likeness.types) for each in (numbers, rna)
    )
    set_truth(slide, *truths)
    spot, cell = np.vstack(members).T
    drawn = {
        slots.SPOT: slide.obs_names[spot],
        "cell": cells.obs_names[cell],
        slots.CELL_TYPE: likeness.types[codes[cell]],
    }
    slide.uns[slots.SPOT_CELLS] = pd.DataFrame({name: pd.Categorical(values) for name, values in drawn.items()})
    stamp(slide, {"simulator": "lookalike", "cells_per_spot": cells_per_spot, "shift": likeness.shift_spread}, seed)
    return slide


def _some(spots: AnnData, most: int, rng: Generator) -> AnnData:
    return spots[np.sort(rng.permutation(spots.n_obs)[:most])].copy()
