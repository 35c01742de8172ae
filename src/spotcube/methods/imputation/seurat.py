"""Seurat: each cell takes the expression of the reference cells that are anchored to cells like it."""

from functools import partial
from pathlib import Path

import numpy as np
from pydantic import Field

from spotcube.limits import MOST_DIMENSIONS
from spotcube.methods.base import Context, Method
from spotcube.methods.deconvolution import seurat as label_transfer
from spotcube.methods.imputation._inputs import Imputer, Inputs
from spotcube.methods.r_code import RCode
from spotcube.options import Options


class Settings(Options):
    dims: int = Field(30, ge=2, le=MOST_DIMENSIONS)
    """Canonical vectors in which anchors are found, and the slide's principal components in which they are weighed."""
    k_anchor: int = Field(5, ge=1)
    """Neighbours among which two cells must be mutual to be an anchor."""
    k_score: int = Field(30, ge=2)
    """Neighbours that score an anchor."""
    k_weight: int = Field(50, ge=2)
    """Anchors that are averaged for a cell; fewer if too few cells are anchored."""


def impute(inputs: Inputs, settings: Settings, context: Context, seed: int) -> np.ndarray:
    r = RCode("Seurat", Path(__file__).with_name("_seurat.R"))
    cells, targets = (inputs.reference_logs(genes) for genes in (inputs.measured, inputs.targets))
    imputed = r("transfer_genes", cells, inputs.slide_logs(), targets, settings, seed)
    return np.array(imputed).reshape(-1, len(inputs.targets))


METHOD = Method(
    name="seurat",
    task="imputation",
    implementation="authors",
    citation=label_transfer.METHOD.citation,
    fit=partial(Imputer, impute),
    settings=Settings,
    environment="seurat",
    package="Seurat",
    version=label_transfer.METHOD.version,
)
