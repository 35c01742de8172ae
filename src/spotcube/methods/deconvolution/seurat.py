"""Seurat's label transfer: each spot takes the labels of the cells that are anchored to spots like it."""

from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from pydantic import BeforeValidator, Field

from spotcube.errors import UserError
from spotcube.io import slots
from spotcube.methods.base import Context, Method
from spotcube.methods.deconvolution._packages import PackagedModel, check_column, on_genes
from spotcube.options import Options

# Anchors are mutual among 5 nearest neighbours.
_FEWEST_SPOTS = 6


class Settings(Options):
    norm_method: Annotated[Literal["vst", "sct"], BeforeValidator(lambda name: str(name).lower())] = "vst"
    """Log-normalise (vst), or take SCTransform's residuals (sct)."""
    n_hvgs: int = Field(2000, ge=10)
    """Variable genes of the reference."""
    npcs: int = Field(30, ge=2)
    """Principal components to compute."""
    dims: int = Field(30, ge=2)
    """Components to use."""
    reduction: Literal["pcaproject", "rpca", "cca"] = "pcaproject"
    """The space in which anchors are found."""
    k_score: int = Field(30, ge=2)
    """Neighbours that score an anchor."""
    k_weight: int = Field(50, ge=2)
    """Anchors that vote on a spot. As in Spotless, the first try is 5 more."""
    tech: str = "none"
    """A reference column whose batches are integrated first."""
    n_int_features: int = Field(2000, ge=10)
    """Genes for that integration."""
    conserve_memory: bool = False
    """Have SCTransform keep fewer residuals in memory."""


class Seurat(PackagedModel):
    def __init__(self, reference: AnnData, genes: pd.Index, settings: Settings, context: Context) -> None:
        self.settings = settings
        super().__init__(reference, genes, context)

    def train(self, cells: AnnData) -> None:
        from rpy2 import robjects

        tech = self.settings.tech
        if tech != "none":
            check_column(cells, tech, "tech")
        cells = on_genes(cells, cells.var_names)
        self.r_code = robjects.r["new.env"]()
        robjects.r["sys.source"](str(Path(__file__).with_name("_seurat.R")), self.r_code)
        self.r_settings = robjects.r["list"](**self.settings.model_dump())
        self.reference = self._call(
            "prepare_reference",
            self._as_seurat(cells),
            robjects.StrVector(list(cells.obs[slots.CELL_TYPE])),
            robjects.StrVector(["all"] * cells.n_obs if tech == "none" else list(cells.obs[tech])),
            self.r_settings,
            self.context.seed,
        )

    def estimate(self, spots: AnnData, seed: int) -> pd.DataFrame:
        if spots.n_obs < _FEWEST_SPOTS:
            raise UserError(f"Seurat needs {_FEWEST_SPOTS} spots, and the slide has {spots.n_obs}. Use another method.")
        weights, types = self._call("transfer_labels", self.reference, self._as_seurat(spots), self.r_settings, seed)
        return pd.DataFrame(np.array(weights).reshape(len(types), -1).T, index=spots.obs_names, columns=list(types))

    def _as_seurat(self, data: AnnData) -> Any:
        from rpy2.rinterface import FloatSexpVector, IntSexpVector, StrSexpVector

        # Rows of cells, compressed, are the same arrays as R's columns of cells.
        return self._call(
            "as_seurat",
            FloatSexpVector.from_memoryview(memoryview(data.X.data.astype(np.float64))),
            IntSexpVector.from_memoryview(memoryview(data.X.indices.astype(np.int32))),
            IntSexpVector.from_memoryview(memoryview(data.X.indptr.astype(np.int32))),
            StrSexpVector(list(data.var_names)),
            StrSexpVector(list(data.obs_names)),
        )

    def _call(self, function: str, *arguments: Any) -> Any:
        from rpy2 import rinterface, robjects
        from rpy2.rinterface_lib.embedded import RRuntimeError

        # Seurat turns the whole call stack into text, which takes minutes if it holds data in place of names.
        frame = robjects.r["new.env"](parent=self.r_code)
        names = [f"argument{number}" for number in range(len(arguments))]
        for name, value in zip(names, arguments, strict=True):
            frame[name] = value
        try:
            return rinterface.evalr(f"suppressMessages({function}({', '.join(names)}))", envir=frame)
        except RRuntimeError as error:
            raise UserError(f"Seurat cannot work with these data and settings. R said: {str(error).strip()}") from error


def _version() -> str:
    from rpy2 import robjects

    return robjects.r('as.character(packageVersion("Seurat"))')[0]


METHOD = Method(
    name="seurat",
    implementation="authors",
    share="score",
    citation="Stuart et al. 2019, Cell 177:1888",
    fit=Seurat,
    settings=Settings,
    presets={"silver": {"norm_method": "sct"}},
    environment="seurat",
    package="Seurat",
    version=_version,
)
