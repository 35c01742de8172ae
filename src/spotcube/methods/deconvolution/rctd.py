"""RCTD: a Poisson model of each spot's counts, after correcting the reference for the slide's platform."""

import logging
from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from pydantic import Field

from spotcube.errors import UserError, listing
from spotcube.io.datasets import depth
from spotcube.methods.base import Context, Method
from spotcube.methods.deconvolution._profiles import gene_totals, group_sums, row_chunks, spot_totals, type_codes
from spotcube.methods.deconvolution._rctd_fit import Spots, fit_bulk, fit_weights
from spotcube.methods.deconvolution._rctd_likelihood import KNOTS, MAX_COUNT
from spotcube.methods.deconvolution._rctd_modes import SubsetFits, doublet_weights, multi_weights
from spotcube.methods.deconvolution._rctd_sigma import choose_sigma
from spotcube.options import Options

logger = logging.getLogger(__name__)

_LEAST_CELL_COUNTS = 100
_LEAST_GENE_COUNTS = 3
_LEAST_BULK_COUNTS = 10
_LEAST_GENES = 10
_SIGMA_SPOTS = 1000


class Settings(Options):
    doublet_mode: Literal["full", "doublet", "multi"] = "full"
    """Allow a spot any number of cell types, at most two, or at most `max_multi_types`."""
    gene_cutoff: float = Field(0.000125, ge=0, lt=1)
    """Share of a type's counts that a gene must pass to help estimate platform effects."""
    fc_cutoff: float = Field(0.5, ge=0)
    """Natural log fold change that such a gene must pass."""
    gene_cutoff_reg: float = Field(0.0002, ge=0, lt=1)
    """Share of a type's counts that a gene must pass to be used in fitting spots."""
    fc_cutoff_reg: float = Field(0.75, ge=0)
    """Natural log fold change that such a gene must pass."""
    umi_min: float = Field(100, ge=0)
    """Spots with fewer counts are filtered: they have no say in the genes, the platform effects or sigma."""
    umi_max: float = Field(20_000_000, gt=0)
    """Spots with more counts are filtered."""
    counts_min: float = Field(10, ge=0)
    """Spots with fewer counts in the genes for platform effects are filtered."""
    estimate_filtered: bool = True
    """Estimate filtered spots with the model of the others. If false they are NA; the original leaves them out."""
    umi_min_sigma: float = Field(300, ge=0)
    """Sigma, the spread of genes' random effects, is estimated on spots with more counts than this."""
    cell_min_instance: int = Field(5, ge=1)
    """Cell types with fewer cells get 0."""
    max_multi_types: int = Field(4, ge=1)
    """The most cell types in a spot, in multi mode."""
    confidence_threshold: float = Field(5, ge=0)
    """In doublet mode, pairs of types within this much log likelihood of the best count as its rivals."""
    doublet_threshold: float = Field(20, ge=0)
    """In doublet and multi modes, the log likelihood that a further type must add."""


def type_profiles(reference: AnnData, least_cells: int) -> pd.DataFrame:
    """Genes by cell types: the mean share of a cell's counts."""
    names, codes = type_codes(reference)
    types, totals = pd.Index(names), depth(reference)

    def cells_per_type(cells: np.ndarray) -> np.ndarray:
        return np.bincount(codes[cells], minlength=len(types))

    kept = cells_per_type(totals > 0) >= least_cells
    if kept.sum() < 2:
        raise UserError(f"rctd needs two cell types of {least_cells} cells. Check the labels and cell_min_instance.")
    if not kept.all():
        logger.warning("rctd gives 0 to cell types with under %d cells: %s.", least_cells, listing(types[~kept]))
    # The original stops if a type has too few deep cells.
    shallow = kept & (cells_per_type(totals >= _LEAST_CELL_COUNTS) < least_cells)
    if shallow.any():
        message = "rctd uses cells with under %d counts for the types that have too few others: %s."
        logger.warning(message, _LEAST_CELL_COUNTS, listing(types[shallow]))
    used = totals >= np.where(shallow[codes], 1, _LEAST_CELL_COUNTS)
    sums = group_sums(reference.X, codes, len(types), used / totals.clip(min=1)).toarray()
    return pd.DataFrame(sums[kept].T / cells_per_type(used)[kept], index=reference.var_names, columns=types[kept])


def marker_genes(profiles: pd.DataFrame, least_fold: float, least_share: float, settings: str) -> pd.Index:
    shares = profiles.to_numpy()
    others = (shares.sum(axis=1, keepdims=True) - shares) / (shares.shape[1] - 1)
    fold = np.log(shares + 1e-9) - np.log(others + 1e-9)
    genes = profiles.index[((fold > least_fold) & (shares > least_share)).any(axis=1)]
    if len(genes) < _LEAST_GENES:
        raise UserError(
            f"rctd: only {len(genes)} of the {len(profiles)} shared genes with counts on the slide tell the cell "
            f"types apart, and it needs {_LEAST_GENES}. Check the labels, or lower {settings}."
        )
    return genes


class Rctd:
    def __init__(self, reference: AnnData, genes: pd.Index, settings: Settings, context: Context) -> None:
        self.settings = settings
        # As in the original, only mouse spelling marks a gene as mitochondrial.
        self.profiles = type_profiles(reference, settings.cell_min_instance).loc[genes[~genes.str.contains("mt-")]]

    def predict(self, slide: AnnData, seed: int) -> pd.DataFrame:
        totals = depth(slide)
        corrected, passed = self.correct_for_platform(slide, totals)
        profiles = np.ascontiguousarray(corrected)
        counts = SlideCounts(slide, corrected.index, totals)
        sampled = self._sigma_rows(slide, totals, passed, seed)
        fit = choose_sigma(profiles, counts.spots(sampled), counts.values)

        rows = np.flatnonzero(counts.informative & (passed | self.settings.estimate_filtered))
        if not passed.all():
            message = "rctd: %d spots fail umi_min, umi_max or counts_min; %d of them are estimated all the same."
            logger.warning(message, (~passed).sum(), (~passed[rows]).sum())
        weights = np.zeros((slide.n_obs, profiles.shape[1]))
        weights[sampled] = fit.weights
        width = max(len(profiles), profiles.shape[1] ** 2)
        for chunk in _split(np.setdiff1d(rows, sampled), width):
            weights[chunk] = fit_weights(profiles, counts.spots(chunk), fit.likelihood)
        if self.settings.doublet_mode != "full":
            for chunk in _split(rows, width):
                weights[chunk] = self._few_types(
                    SubsetFits(profiles, counts.spots(chunk), fit.likelihood), weights[chunk]
                )
        return pd.DataFrame(weights[rows], index=slide.obs_names[rows], columns=corrected.columns)

    def correct_for_platform(self, slide: AnnData, totals: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
        """The regression genes' profiles, scaled so that they add up to the slide, and the spots that had a say."""
        settings = self.settings
        passed = (totals >= max(settings.umi_min, settings.counts_min)) & (totals <= settings.umi_max)
        passed = self._or_all(passed, np.ones_like(passed), "umi_min, umi_max and counts_min")
        seen = self.profiles[gene_totals(slide, passed).loc[self.profiles.index] >= _LEAST_GENE_COUNTS]
        genes = marker_genes(seen, settings.fc_cutoff_reg, settings.gene_cutoff_reg, "fc_cutoff_reg or gene_cutoff_reg")
        bulk_genes = marker_genes(seen, settings.fc_cutoff, settings.gene_cutoff, "fc_cutoff or gene_cutoff")
        enough = spot_totals(slide, bulk_genes) >= settings.counts_min
        passed = self._or_all(passed & enough, passed, "counts_min")

        bulk, total = gene_totals(slide, passed), totals[passed].sum()
        bulk_genes = bulk_genes[bulk.loc[bulk_genes] >= _LEAST_BULK_COUNTS]
        composition = fit_bulk(seen.loc[bulk_genes].to_numpy(), bulk.loc[bulk_genes].to_numpy(), total)
        profiles = seen.loc[genes]
        return profiles.mul(bulk.loc[genes] / total / (profiles @ composition), axis=0), passed

    def _or_all(self, passed: np.ndarray, before: np.ndarray, settings: str) -> np.ndarray:
        """The original stops when a filter leaves no spot."""
        if passed.any():
            return passed
        if not self.settings.estimate_filtered:
            raise UserError(f"rctd: no spot passes {settings}. Relax that, or set estimate_filtered to true.")
        logger.warning("rctd: no spot passes %s, so that filter is not applied.", settings)
        return before

    def _sigma_rows(self, slide: AnnData, totals: np.ndarray, passed: np.ndarray, seed: int) -> np.ndarray:
        rows = np.flatnonzero(self._or_all(passed & (totals > self.settings.umi_min_sigma), passed, "umi_min_sigma"))
        by_id = rows[slide.obs_names[rows].argsort()]
        return np.random.default_rng(seed).permutation(by_id)[:_SIGMA_SPOTS]

    def _few_types(self, fits: SubsetFits, full: np.ndarray) -> np.ndarray:
        settings = self.settings
        if settings.doublet_mode == "doublet":
            return doublet_weights(fits, full, settings.confidence_threshold, settings.doublet_threshold)
        return multi_weights(fits, full, settings.max_multi_types, settings.doublet_threshold)


def _split(rows: np.ndarray, width: int) -> list[np.ndarray]:
    return [rows[chunk] for chunk in row_chunks(len(rows), width)]


class SlideCounts:
    """A slide's counts of some genes, capped where the likelihood tables end."""

    def __init__(self, slide: AnnData, genes: pd.Index, totals: np.ndarray) -> None:
        self._counts = slide.X[:, slide.var_names.get_indexer(genes)]
        self._counts.data = np.minimum(self._counts.data, MAX_COUNT).astype(np.int16)
        self._totals = totals
        self.informative = self._counts.max(axis=1).toarray().ravel() > 0
        self.values = np.union1d(self._counts.data, [0])
        self._offsets = np.searchsorted(self.values, np.arange(MAX_COUNT + 1)) * len(KNOTS)

    def spots(self, rows: np.ndarray) -> Spots:
        return Spots(self._offsets[self._counts[rows].toarray()], self._totals[rows])


METHOD = Method(
    name="rctd",
    implementation="spotcube",
    share="rna",
    citation="Cable et al. 2022, Nature Biotechnology 40:517",
    fit=Rctd,
    settings=Settings,
    flags={"--cell_min": "cell_min_instance"},
)
