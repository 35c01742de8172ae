"""Technical effects on the counts. They leave the truth as it is."""

import numpy as np
from anndata import AnnData
from numpy.random import Generator
from scipy import sparse
from scipy.spatial import KDTree

from spotcube.errors import UserError
from spotcube.io import slots
from spotcube.seeds import derive_seed
from spotcube.simulate.assay.options import AssayOptions

PLATFORM_EFFECT = "platform_effect"
MOST_NEIGHBOURS = 6
# Takes in the first shell of a square or hexagonal lattice, and not the diagonal.
NEIGHBOUR_REACH = 1.35
# No RNA crosses a hole that is wider than so many typical spacings.
WIDEST_GAP = 3
VALUES_PER_BLOCK = 2**22


def apply_dials(slide: AnnData, planes: np.ndarray, options: AssayOptions, seed: int) -> None:
    """In the order in which they happen: RNA moves, is captured, and is sequenced. `planes` numbers each spot's."""

    def stream(name: str) -> Generator:
        return np.random.default_rng(derive_seed(seed, "dial", name))

    counts = slide.X
    total = counts.sum(dtype=np.int64)
    if not total:
        return
    if options.bleed:
        counts = _bleed(counts, _neighbours(slide.obsm[slots.SPATIAL], planes), options.bleed, stream("bleed"))
    if options.ambient:
        counts = _add_ambient(counts, options.ambient, stream("ambient"))
    if options.platform_effect or options.depth:
        efficiency = 2 ** stream("efficiency").normal(0, options.platform_effect, slide.n_vars)
        efficiency *= total / (_gene_totals(counts) @ efficiency)
        if options.platform_effect:
            slide.var[PLATFORM_EFFECT] = efficiency
        scale = options.depth * slide.n_obs / total if options.depth else 1
        counts = _rescale(counts, efficiency * scale, stream("capture"))
    slide.X = counts


def _gene_totals(counts: sparse.csr_matrix) -> np.ndarray:
    return np.bincount(counts.indices, counts.data, counts.shape[1])


def _with_values(counts: sparse.csr_matrix, values: np.ndarray) -> sparse.csr_matrix:
    changed = sparse.csr_matrix((values.astype(np.int32), counts.indices.copy(), counts.indptr.copy()), counts.shape)
    changed.eliminate_zeros()
    return changed


def _take(counts: sparse.csr_matrix, shares: np.ndarray, rng: Generator) -> sparse.csr_matrix:
    """Each molecule is taken with its spot's probability."""
    return _with_values(counts, rng.binomial(counts.data, np.repeat(shares, np.diff(counts.indptr))))


def _rescale(counts: sparse.csr_matrix, factors: np.ndarray, rng: Generator) -> sparse.csr_matrix:
    """Binomial thinning for a gene's factor below 1; above it, Poisson draws are added."""
    factor = factors[counts.indices]
    if (factor * counts.data).max() > np.iinfo(np.int32).max / 2:
        raise UserError("assay.depth: a single count would pass a billion. Ask for less depth.")
    kept = rng.binomial(counts.data, np.minimum(factor, 1))
    return _with_values(counts, kept + rng.poisson(counts.data * np.maximum(factor - 1, 0)))


def _add_ambient(counts: sparse.csr_matrix, share: float, rng: Generator) -> sparse.csr_matrix:
    soup = _gene_totals(counts)
    lost = _take(counts, np.full(counts.shape[0], share), rng)
    numbers = np.asarray(lost.sum(axis=1)).ravel()
    blocks = np.array_split(numbers, len(numbers) * len(soup) // VALUES_PER_BLOCK + 1)
    gained = [sparse.csr_matrix(rng.multinomial(block, soup / soup.sum()).astype(np.int32)) for block in blocks]
    return counts - lost + sparse.vstack(gained, format="csr")


def _neighbours(points: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """For each spot, those next to it in its plane, nearest first and padded with -1."""
    neighbours = np.full((len(points), MOST_NEIGHBOURS), -1)
    for plane in np.unique(planes):
        members = np.flatnonzero(planes == plane)
        distance, nearest = KDTree(points[members]).query(points[members], k=range(2, MOST_NEIGHBOURS + 2))
        spacing = np.median(distance[:, 0])
        reach = np.clip(distance[:, :1], spacing, WIDEST_GAP * spacing / NEIGHBOUR_REACH) * NEIGHBOUR_REACH
        neighbours[members] = np.where(distance <= reach, np.append(members, -1)[nearest], -1)
    return neighbours


def _bleed(counts: sparse.csr_matrix, neighbours: np.ndarray, share: float, rng: Generator) -> sparse.csr_matrix:
    """What leaves a spot is divided evenly at random among its neighbours, so no molecule is lost."""
    n_spots, waiting = len(neighbours), (neighbours >= 0).sum(axis=1)
    leaving = _take(counts, share * (waiting > 0), rng)
    counts = counts - leaving
    for destination in neighbours.T:
        senders = np.flatnonzero(destination >= 0)
        moved = _take(leaving, (destination >= 0) / np.maximum(waiting, 1), rng)
        route = sparse.csr_matrix((np.ones(len(senders), np.int32), (destination[senders], senders)), (n_spots,) * 2)
        counts, leaving, waiting = counts + route @ moved, leaving - moved, waiting - (destination >= 0)
    return counts
