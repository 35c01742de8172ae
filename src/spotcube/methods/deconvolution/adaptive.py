"""Adapt the reference to the slide, then read shares of cells from the fits with a network trained on simulations."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse
from scipy.special import expit, rel_entr

from spotcube.errors import UserError
from spotcube.io import slots
from spotcube.io.sections import section_codes
from spotcube.methods.base import Context, Learner, Method, NoSettings
from spotcube.methods.deconvolution._adaptive_evidence import Evidence
from spotcube.methods.deconvolution._adaptive_network import Outputs, Weights, forward
from spotcube.methods.deconvolution._adaptive_shortcut import Shortcut
from spotcube.methods.deconvolution._conversion import holds_reads
from spotcube.numerics.adaptation import summarise
from spotcube.numerics.count_fit import as_shares
from spotcube.numerics.profiles import row_chunks, spot_totals, type_codes
from spotcube.numerics.sample_effects import SPOTS_OF_A_SECTION, sample_factors
from spotcube.numerics.subsets import shuffled

_SAMPLED_SPOTS = 2000
# On tissue unlike their lessons the networks can be too sure, so the boldly adapted fit keeps this much of the say.
_HEDGE = 0.25
# Beyond this many spots a shortcut is tried. It learns from so many of them, and is tested on others.
_LARGE_SECTION, _LESSONS, _TRIALS = 50_000, 16_000, 1000
# The JSD of its shares from the full fit's, as a part of the JSD that the full fit expects from the truth.
_MOST_STRAYED = 0.04
_BLOCK_ENTRIES = 1_000_000


@dataclass(frozen=True)
class Estimate:
    """Tables are spots by types. Spots with no count of a gene that the reference has are left out."""

    shares: pd.DataFrame
    """Shares of the cells whose type the reference has."""
    lower: pd.DataFrame
    upper: pd.DataFrame
    """The ends of each share's 90% interval."""
    presence: pd.DataFrame
    """The probability that the spot holds a cell of the type."""
    unexplained: pd.Series
    """The share of each spot's cells that are of no type in the reference."""
    expected_jsd: pd.Series
    """How far each spot's shares are expected to be from the truth."""


def read_networks(path: Path) -> list[Weights]:
    with np.load(path) as stored:
        stacked = {name: stored[name].astype(np.float32) for name in stored}
    return [dict(zip(stacked, values, strict=True)) for values in zip(*stacked.values(), strict=True)]


class Adaptive(Learner):
    def __init__(self, reference: AnnData, genes: pd.Index, settings: NoSettings, context: Context) -> None:
        self.genes, (self.types, codes) = genes, type_codes(reference)
        self.profiles = summarise(reference.X[:, reference.var_names.get_indexer(genes)], codes)
        self.sizes = np.ones(len(self.types)) if holds_reads(reference) else self.profiles.means.sum(axis=1)
        self.networks = read_networks(Path(__file__).with_name("_adaptive_weights.npz"))

    def estimate(self, slide: AnnData, seed: int) -> Estimate:
        """The full fit of every spot."""
        return Adapted(self, slide, self._in_random_order(slide, seed)).in_full(slide)

    def learn(self, slide: AnnData, seed: int) -> "Adapted":
        order = self._in_random_order(slide, seed)
        adapted = Adapted(self, slide, order)
        if _is_large(slide):
            adapted.try_shortcut(slide, order, seed)
        return adapted

    def _in_random_order(self, slide: AnnData, seed: int) -> np.ndarray:
        """The spots that have counts."""
        has_counts = spot_totals(slide, self.genes) > 0
        if not _is_large(slide):
            return np.random.default_rng(seed).permutation(np.flatnonzero(has_counts))
        order = shuffled(slide.obs_names, seed)
        return order[has_counts[order]]


def _is_large(slide: AnnData) -> bool:
    """A study of many ordinary sections is not."""
    return bool(np.bincount(section_codes(slide)).max() > _LARGE_SECTION)


class Adapted:
    """The reference as one slide has it, learnt from the first spots in `order`."""

    def __init__(self, model: Adaptive, slide: AnnData, order: np.ndarray) -> None:
        self.types, self.networks = model.types, model.networks
        self.shortcut: Shortcut | None = None
        self.genes, self.columns = model.genes, slide.var_names.get_indexer(model.genes)
        first, sections = order[:_SAMPLED_SPOTS], section_codes(slide)
        if not model.profiles.seen[slide.X[first][:, self.columns].indices].any():
            raise UserError("adaptive found no gene with counts in both the reference and the slide. Check both files.")
        probes = [order[sections[order] == section][:SPOTS_OF_A_SECTION] for section in np.unique(sections[order])]
        self.factors = sample_factors(model.profiles, [slide.X[own][:, self.columns] for own in probes])
        if self.factors is not None:
            self.sections = pd.Index(slide.obs[slots.SECTION].iloc[[own[0] for own in probes]].astype(str))
        sample = self._counts(slide, first if _is_large(slide) else np.sort(first))
        self.evidence = evidence = Evidence(model.profiles, model.sizes, sample)
        self.summaries = [forward(each, evidence.of_sample, evidence.of_types).summaries for each in self.networks]

    def try_shortcut(self, slide: AnnData, order: np.ndarray, seed: int) -> None:
        """It is kept only if, on spots that it has not seen, it strays little beside the error to expect."""
        if len(order) < 2 * (_LESSONS + _TRIALS):
            return
        lessons, trials = (self._counts(slide, rows) for rows in np.split(order[: _LESSONS + _TRIALS], [_LESSONS]))
        self.shortcut = Shortcut(self.evidence, lessons, as_shares(self._outputs(lessons).shares), seed)
        full = self._outputs(trials)
        found, wanted = self._quick_shares(trials), as_shares(full.shares)
        strayed = sum(rel_entr(each, (found + wanted) / 2).sum(axis=1).mean() for each in (found, wanted)) / np.log(4)
        if not strayed <= _MOST_STRAYED * expit(full.error_logit).mean():
            self.shortcut = None

    def estimate(self, spots: AnnData) -> tuple[pd.DataFrame, None]:
        rows = np.flatnonzero(spot_totals(spots, self.genes) > 0)
        shares = np.empty((len(rows), len(self.types)))
        for block in row_chunks(len(rows), spots.X.nnz // max(spots.n_obs, 1)):
            counts = self._counts(spots, rows[block])
            shares[block] = self._quick_shares(counts) if self.shortcut else self._outputs(counts).shares
        return pd.DataFrame(as_shares(shares), spots.obs_names[rows], self.types), None

    def in_full(self, spots: AnnData) -> Estimate:
        rows = np.flatnonzero(spot_totals(spots, self.genes) > 0)
        blocks = row_chunks(len(rows), spots.X.nnz // spots.n_obs)
        outputs = _joined([self._outputs(self._counts(spots, rows[block])) for block in blocks])
        return as_estimate(outputs, spots.obs_names[rows], self.types)

    def _counts(self, spots: AnnData, rows: np.ndarray) -> sparse.csr_matrix:
        found = spots.X[rows]
        if not np.array_equal(self.columns, np.arange(spots.n_vars)):
            found = found[:, self.columns]
        if self.factors is not None:
            sections = self.sections.get_indexer(spots.obs[slots.SECTION].iloc[rows].astype(str))
            found.data = found.data * self.factors[np.repeat(sections, np.diff(found.indptr)), found.indices]
        return found

    def _quick_shares(self, counts: sparse.csr_matrix) -> np.ndarray:
        """Spots unlike the shortcut's lessons get the full fit."""
        assert self.shortcut is not None
        shares, strangeness = self.shortcut.shares(counts)
        if len(strange := np.flatnonzero(strangeness)):
            full = as_shares(self._outputs(counts[strange]).shares)
            shares[strange] += strangeness[strange, None] * (full - shares[strange])
        return shares

    def _outputs(self, counts: sparse.csr_matrix) -> Outputs:
        evidence, blocks = self.evidence, []
        for rows in row_chunks(counts.shape[0], len(evidence.genes) + 100 * len(self.types), _BLOCK_ENTRIES):
            of_spots = evidence.of_spots(counts[rows])
            answers = [
                forward(weights, of_spots, evidence.of_types, summary).outputs
                for weights, summary in zip(self.networks, self.summaries, strict=True)
            ]
            mean = Outputs(*(np.mean(each, axis=0) for each in zip(*answers, strict=True)))
            blocks.append(mean._replace(shares=(1 - _HEDGE) * mean.shares + _HEDGE * of_spots[..., 0] ** 2))
        return _joined(blocks)


def _joined(blocks: list[Outputs]) -> Outputs:
    return Outputs(*(np.concatenate(each) for each in zip(*blocks, strict=True)))


def as_estimate(outputs: Outputs, spots: pd.Index, types: list[str]) -> Estimate:
    shares = outputs.shares / outputs.shares.sum(axis=1, keepdims=True, dtype=float)
    presence = expit(outputs.presence_logit, dtype=float)
    lower = np.minimum(outputs.lower_root.clip(0, 1) ** 2, shares)
    upper = np.maximum(outputs.upper_root.clip(0, 1) ** 2, shares)
    return Estimate(
        shares=pd.DataFrame(shares, spots, types),
        lower=pd.DataFrame(lower, spots, types, float),
        upper=pd.DataFrame(upper, spots, types, float),
        presence=pd.DataFrame(presence, spots, types),
        unexplained=pd.Series(expit(outputs.unexplained_logit), spots, float),
        expected_jsd=pd.Series(expit(outputs.error_logit), spots, float),
    )


METHOD = Method(
    name="adaptive",
    implementation="spotcube",
    share="cells",
    does="learns from the slide how the reference differs from it, and then fits each spot's counts",
    fit=Adaptive,
    is_quick=True,
)
