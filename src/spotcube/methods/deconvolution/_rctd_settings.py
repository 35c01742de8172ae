"""RCTD's settings: the mode, and the arguments of create.RCTD."""

from typing import Literal

from pydantic import Field

from spotcube.options import Options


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
    """Estimate the filtered spots too. If false they are NA; the original leaves them out."""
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
