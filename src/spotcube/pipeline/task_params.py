"""The groups of params that say how slides become each task's problems."""

from typing import Literal, Self

from pydantic import Field, model_validator

from spotcube.limits import MOST_GENES, MOST_REGIONS, MOST_REPS, MOST_SPOTS
from spotcube.option_types import File, Text
from spotcube.options import CommaList, Options


class ImputationParams(Options):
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


class EnhancementParams(Options):
    annot: Text = None
    """A section's column of cell types, if it is not `annot`."""
    spots_across: int = Field(11, ge=2, le=1000)
    """Coarse spots along the longer side of the tissue, or of each field."""
    subspots: int = Field(3, ge=2, le=10)
    """Subspots along each side of a spot."""
    markers: int = Field(50, ge=1, le=MOST_GENES)
    """Marker genes of each type, chosen on the reference, whose expression is scored."""

    @model_validator(mode="after")
    def _few_enough_subspots(self) -> Self:
        if (subspots := (self.spots_across * self.subspots) ** 2) > MOST_SPOTS:
            raise ValueError(f"spots_across and subspots make {subspots:,} subspots; give at most {MOST_SPOTS:,}.")
        return self


class DomainsParams(Options):
    annot: Text = None
    """The column of true domains in a slide or section. By default `region` or `domain`."""
    ignore: CommaList[str] = Field(["undetermined", "unassigned"])
    """Labels that are no domain. Methods get those spots, but they are not scored."""
    n_domains: int | None = Field(None, ge=2, le=MOST_REGIONS)
    """The number that every method is told to find. By default the true one."""


class InteractionsParams(Options):
    annot: Text = None
    """A section's column of cell types, if it is not `annot`."""
    pairs: File = None
    """A table with the columns `ligand` and `receptor`. In a simulation, random genes stand in if there is none."""
    n_pairs: int = Field(100, ge=2, le=100_000)
    """In a simulation, the most candidate pairs."""
    planted: int = Field(15, ge=1, le=10_000)
    """Interactions to plant, each between the cells of two types that are neighbours."""
    decoys: int = Field(15, ge=0, le=10_000)
    """Pairs that two types express as strongly, but only where they are far apart."""
    strength: float = Field(3.0, gt=0, le=1000)
    """The mean count that is planted in a cell of average depth."""
    responses: File = None
    """A table with the columns `receptor` and `target`. Cells that receive a planted signal express its targets."""
