"""The groups of params that say how slides are made."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from spotcube.errors import UserError
from spotcube.limits import MOST_CELLS, MOST_CELLS_PER_SPOT, MOST_GENES, MOST_REPS, MOST_SCENARIOS, MOST_SPOTS
from spotcube.option_types import File, Text
from spotcube.options import CommaList, Options
from spotcube.simulate.assay.options import AssayOptions
from spotcube.simulate.sccube_options import SimulationOptions
from spotcube.simulate.synthspot.options import SynthspotOptions
from spotcube.simulate.vae.options import VaeOptions


class SynthspotParams(SynthspotOptions):
    sc_input: File = None
    """Cells to simulate from. Without it, `sc_input` is split into a reference half and a generation half."""
    seed: int | None = Field(None, ge=0)
    """A seed for the slides alone, in place of `seed`."""


class SccubeParams(SimulationOptions):
    cells: Literal["vae", "real"] = "vae"
    """New cells from a VAE that is trained on the generation half, or the cells of that half themselves."""
    sc_input: File = None
    """Cells to simulate from. Without it, `sc_input` is split into a reference half and a generation half."""
    reps: int = Field(3, ge=1, le=MOST_REPS)
    """Tissues to simulate."""
    resolutions: CommaList[Annotated[float, Field(ge=1, le=MOST_CELLS_PER_SPOT)]] = Field(
        default_factory=list, max_length=MOST_SCENARIOS
    )
    """Mean numbers of cells per spot. Every tissue is assayed at each, and each is a scenario."""
    region_var: Text = None
    """The column of the cells' regions, which a tissue of a `real` pattern needs."""
    section: File = None
    """A labelled single-cell section, whose positions the simulated cells take."""
    other_section: File = None
    """Another such section, for the fidelity check."""
    section_annot: Text = None
    """The sections' column of labels, if it is not `annot`."""
    fidelity: bool = True
    """Compare the simulated cells with real ones in the report."""
    count_split: bool = True
    """Include the count split in that check. It trains the VAE a second time."""
    vae: VaeOptions = Field(default_factory=VaeOptions)

    @model_validator(mode="after")
    def _nothing_is_ignored(self) -> Self:
        if self.resolutions and self.cells_per_spot:
            raise ValueError("give resolutions or cells_per_spot, not both.")
        if self.resolutions:
            fields = {name: getattr(self, name) for name in SimulationOptions.model_fields}
            try:
                SimulationOptions.parse(fields | {"cells_per_spot": self.resolutions[0]})
            except UserError as error:
                raise ValueError(f"resolutions sets cells_per_spot, but {error}") from None
        if self.cells == "real" and self.vae != VaeOptions():
            raise ValueError("vae has no use with real cells.")
        return self


class SectionParams(Options):
    annot: Text = None
    """The section's column of labels, if it is not `annot`."""
    reference: Literal["held_out", "all_cells"] = "held_out"
    """Without `sc_input`: the other fields' cells (with one field, those in no spot), or all, as in Spotless."""
    platform: Literal["visium", "st", "slideseq"] = "visium"
    """How the spots are arranged."""
    cells_per_spot: float | None = Field(None, ge=1, le=MOST_CELLS_PER_SPOT)
    """The mean over spots. By default the platform's."""
    assay: Annotated[AssayOptions, "summary"] = Field(default_factory=AssayOptions)
    """The spots' size and places, and the column of fields, with the keys of `sccube.assay`."""

    def simulation(self) -> SimulationOptions:
        return SimulationOptions.parse({name: getattr(self, name) for name in ("platform", "cells_per_spot", "assay")})

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        try:
            self.simulation()
        except UserError as error:
            raise ValueError(str(error)) from None
        return self


class RecommendParams(Options):
    cells_per_spot: CommaList[Annotated[float, Field(ge=1, le=1000)]] = Field(
        [4, 12], min_length=1, max_length=MOST_SCENARIOS
    )
    """Mean numbers of cells in a simulated spot, each a scenario. Counts cannot tell it, so give yours if you know."""
    reps: int = Field(3, ge=1, le=MOST_REPS)
    """Slides to simulate for each of those."""
    spots: int = Field(500, ge=20, le=2000)
    """The most spots in each, drawn at random from the real slide's."""


class ScalabilityParams(Options):
    spots: CommaList[Annotated[int, Field(ge=1, le=MOST_SPOTS)]] = Field(
        [100, 1000, 5000, 10000], min_length=1, max_length=MOST_SCENARIOS
    )
    """Numbers of spots."""
    genes: CommaList[Annotated[int, Field(ge=50, le=MOST_GENES)]] = Field(
        [5000, 10000, 20000, 30000], min_length=1, max_length=MOST_SCENARIOS
    )
    """Numbers of genes; the most often detected are kept."""
    cells: int = Field(5000, ge=100, le=MOST_CELLS)
    """About the most cells that the reference keeps."""
