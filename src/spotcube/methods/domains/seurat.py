"""Seurat's clustering: Louvain on shared neighbours in expression. It never sees the coordinates."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from anndata import AnnData
from pydantic import Field

from spotcube.limits import MOST_DIMENSIONS
from spotcube.methods.base import Context
from spotcube.methods.deconvolution import seurat as label_transfer
from spotcube.methods.domains._packages import PackagedDomains, search_resolution
from spotcube.methods.packaged import plain_aliases
from spotcube.methods.r_code import RCode, sparse_parts
from spotcube.options import Options

_FIRST_RESOLUTION = 0.8


class Settings(Options):
    norm_method: Literal["vst", "sct"] = "vst"
    """Log-normalise (vst), or take SCTransform's residuals (sct)."""
    n_hvgs: int = Field(2000, ge=10)
    """Variable genes."""
    dims: int = Field(30, ge=2, le=MOST_DIMENSIONS)
    """Principal components."""
    neighbours: int = Field(20, ge=2, le=MOST_DIMENSIONS)
    """Neighbours in expression (Seurat's `k.param`)."""


def find(spots: AnnData, n_domains: int, settings: Settings, context: Context, seed: int) -> np.ndarray:
    r = RCode("Seurat", label_transfer.SCRIPT, Path(__file__).with_name("_seurat.R"))
    spots.var_names = list(plain_aliases(spots.var_names, "g"))
    graph = r("neighbour_graph", r("as_seurat", *sparse_parts(spots)), settings, seed)
    return search_resolution(
        lambda resolution: np.array(r("louvain_labels", graph, float(resolution), seed)), n_domains, _FIRST_RESOLUTION
    )[1]


METHOD = replace(
    label_transfer.METHOD, task="domains", share=None, fit=partial(PackagedDomains, find), settings=Settings, presets={}
)
