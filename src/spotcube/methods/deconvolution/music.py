"""MuSiC: least squares that gives little weight to genes which vary between subjects."""

import logging
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from anndata import AnnData
from pydantic import Field

from spotcube.citations import Paper
from spotcube.errors import UserError, listing
from spotcube.io import slots
from spotcube.io.datasets import depth
from spotcube.methods.base import Context, Learner, Method
from spotcube.methods.deconvolution._downsampling import DownsamplingFlags
from spotcube.methods.deconvolution._reweighted import Reweighting
from spotcube.numerics.profiles import gene_totals, group_means, group_sums, row_chunks, type_codes

logger = logging.getLogger(__name__)

_LEAST_SHARED_GENES = 0.2


class Settings(DownsamplingFlags):
    by_sample: bool = True
    """Take the samples of `sampleID` as the subjects. If false, or without `sampleID`, each cell is a subject."""
    filter_spots: int = Field(0, ge=0)
    """Spots with this many counts or fewer are not estimated."""
    nu: float = Field(1e-4, gt=0)
    """Added to each gene's variance, which bounds its weight."""
    eps: float = Field(0.01, gt=0)
    """Stop when a spot's proportions change by less than this in all."""
    iter_max: int = Field(1000, ge=1)
    """The most times that the gene weights are updated."""


class Basis(NamedTuple):
    """Both are genes by cell types, on the scale of a cell's counts."""

    design: pd.DataFrame
    variance: pd.DataFrame


def subject_basis(reference: AnnData, subjects: np.ndarray) -> Basis:
    """Each type's mean and variance over subjects, whose codes are given per cell. Leaves out types seen in one."""
    types, codes = type_codes(reference)
    groups, group_of_cell, cells = np.unique(subjects * len(types) + codes, return_inverse=True, return_counts=True)
    totals = np.bincount(group_of_cell, depth(reference))
    group_type = groups % len(types)
    subject_count = np.bincount(group_type[totals > 0], minlength=len(types))
    kept = np.flatnonzero(subject_count > 1)
    used = (totals > 0) & np.isin(group_type, kept)

    shares = group_sums(reference.X, group_of_cell, len(groups), 1 / totals.clip(min=1)[group_of_cell])[used]
    share_type = np.searchsorted(kept, group_type[used])
    count = subject_count[kept]
    size = np.bincount(share_type, (totals / cells)[used], len(kept)) / count
    mean = group_means(shares, share_type, len(kept)).T
    shares.data **= 2
    variance = (group_means(shares, share_type, len(kept)).T - mean**2).clip(min=0) * count / (count - 1)
    names = [types[index] for index in kept]
    return Basis(*(pd.DataFrame(part, reference.var_names, names) for part in (mean * size, variance * size**2)))


def reference_basis(reference: AnnData, by_sample: bool) -> Basis:
    if by_sample and slots.SAMPLE in reference.obs:
        basis = subject_basis(reference, pd.factorize(reference.obs[slots.SAMPLE], use_na_sentinel=False)[0])
        if basis.design.shape[1] > 1:
            return basis
        logger.warning("music: under two cell types occur in more than one sample, so each cell counts as a subject.")
    return subject_basis(reference, np.arange(reference.n_obs))


class Music(Learner):
    def __init__(self, reference: AnnData, genes: pd.Index, settings: Settings, context: Context) -> None:
        self.settings = settings
        basis = reference_basis(reference, settings.by_sample)
        # A spot whose fits never settle follows their rounding, so the user's order of genes and types has no say.
        self.types = basis.design.sum().sort_values(kind="stable").index
        if len(self.types) < 2:
            raise UserError("music needs two cell types with counts in at least two cells each. Check the labels.")
        if lost := [name for name in type_codes(reference)[0] if name not in self.types]:
            logger.warning(
                "music gives 0 to cell types that occur in only one sample: %s. Set by_sample to false to keep them.",
                listing(lost),
            )
        self.reference_genes = reference.n_vars
        self.genes = genes[gene_totals(reference).loc[genes].to_numpy() > 0].sort_values()
        design, variance = (np.array(part.loc[self.genes, self.types], order="C") for part in basis)
        self.reweighting = Reweighting(design, variance, settings.nu, settings.eps, settings.iter_max)

    def learn(self, slide: AnnData, seed: int) -> Self:
        self._check_overlap(slide)
        if depth(slide).max() <= self.settings.filter_spots:
            raise UserError(f"music: no spot has more than {self.settings.filter_spots} counts. Lower filter_spots.")
        return self

    def estimate(self, spots: AnnData) -> tuple[pd.DataFrame, None]:
        columns = spots.var_names.get_indexer(self.genes)
        rows = np.flatnonzero(depth(spots) > self.settings.filter_spots)
        shares = np.zeros((spots.n_obs, len(self.types)))
        for chunk in row_chunks(len(rows), spots.X.nnz // spots.n_obs):
            shares[rows[chunk]] = self.reweighting.shares(spots.X[rows[chunk]][:, columns])
        return pd.DataFrame(shares, index=spots.obs_names, columns=self.types), None

    def _check_overlap(self, slide: AnnData) -> None:
        detected = gene_totals(slide) > 0
        shared, possible = detected.loc[self.genes].sum(), min(detected.sum(), self.reference_genes)
        if shared < _LEAST_SHARED_GENES * possible:
            raise UserError(
                f"music: only {shared} of {possible} genes have counts in both the reference and the slide, and it "
                f"needs {_LEAST_SHARED_GENES:.0%}. Check that both are of one species and name their genes alike."
            )


METHOD = Method(
    name="music",
    implementation="spotcube",
    share="cells",
    citation=Paper(
        "Wang et al.",
        2019,
        "Bulk tissue cell type deconvolution with multi-subject single-cell expression reference",
        "Nature Communications",
        "10:380",
        "10.1038/s41467-018-08023-x",
    ),
    fit=Music,
    settings=Settings,
    is_quick=True,
)
