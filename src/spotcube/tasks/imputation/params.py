"""The params that say how a slide becomes a problem of imputation."""

from typing import Literal, Self

from pydantic import Field, model_validator

from spotcube.limits import MOST_GENES, MOST_REPS
from spotcube.options import CommaList, Options


class ImputationOptions(Options):
    panels: CommaList[Literal["random", "variable", "marker"]] = Field(["random", "variable", "marker"], min_length=1)
    """How the reference's genes are chosen. Each is a scenario. With no more than `n_genes` detected, there is one."""
    n_genes: int = Field(200, ge=25, le=MOST_GENES)
    """The size of a panel, held-out genes included."""
    folds: int = Field(5, ge=2, le=MOST_REPS)
    """The parts that a panel is cut into. One is held out at a time."""
    scored_folds: int = Field(1, ge=1, le=MOST_REPS)
    """How many of those parts take their turn, each as a replicate."""

    @model_validator(mode="after")
    def _enough_folds(self) -> Self:
        if not self.scored_folds <= self.folds <= self.n_genes:
            raise ValueError("scored_folds cannot exceed folds, nor folds n_genes.")
        return self


class ImputationParams(Options):
    imputation: ImputationOptions = Field(default_factory=ImputationOptions)
