"""Seurat's clustering: Louvain on shared neighbours in expression. It never sees the coordinates."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from anndata import AnnData
from pydantic import Field

from spotcube.errors import UserError
from spotcube.methods.base import Context
from spotcube.methods.deconvolution import seurat as label_transfer
from spotcube.methods.domains._packages import PackagedDomains, search_resolution
from spotcube.methods.packaged import plain_aliases
from spotcube.options import Options

_FIRST_RESOLUTION = 0.8


class Settings(Options):
    norm_method: Literal["vst", "sct"] = "vst"
    """Log-normalise (vst), or take SCTransform's residuals (sct)."""
    n_hvgs: int = Field(2000, ge=10)
    """Variable genes."""
    dims: int = Field(30, ge=2)
    """Principal components."""
    neighbours: int = Field(20, ge=2)
    """Neighbours in expression (Seurat's `k.param`)."""


def find(spots: AnnData, n_domains: int, settings: Settings, context: Context, seed: int) -> np.ndarray:
    from rpy2 import rinterface, robjects
    from rpy2.rinterface_lib.embedded import RRuntimeError

    frame = robjects.r["new.env"]()
    for module in (label_transfer.__file__, __file__):
        robjects.r["sys.source"](str(Path(module).with_name("_seurat.R")), frame)
    frame["values"] = rinterface.FloatSexpVector.from_memoryview(memoryview(spots.X.data.astype(np.float64)))
    for name, indices in {"rows": spots.X.indices, "starts": spots.X.indptr}.items():
        frame[name] = rinterface.IntSexpVector.from_memoryview(memoryview(indices.astype(np.int32)))
    frame["genes"] = robjects.StrVector(list(plain_aliases(spots.var_names, "g")))
    frame["ids"] = robjects.StrVector(list(spots.obs_names))
    frame["settings"] = robjects.r["list"](**settings.model_dump())

    def run(code: str) -> Any:
        try:
            return rinterface.evalr(f"suppressMessages({code})", envir=frame)
        except RRuntimeError as error:
            raise UserError(f"Seurat cannot cluster this slide with these settings. R said: {error}".strip()) from error

    run(f"graph <- neighbour_graph(as_seurat(values, rows, starts, genes, ids), settings, {seed})")
    return search_resolution(
        lambda resolution: np.array(run(f"louvain_labels(graph, {resolution}, {seed})")), n_domains, _FIRST_RESOLUTION
    )[1]


METHOD = replace(
    label_transfer.METHOD, task="domains", share=None, fit=partial(PackagedDomains, find), settings=Settings, presets={}
)
