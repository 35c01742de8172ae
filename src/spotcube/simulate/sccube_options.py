"""The options of a whole simulation. Importing them needs pydantic alone."""

from typing import Self

from pydantic import Field, model_validator

from spotcube.limits import MOST_CELLS, MOST_CELLS_PER_SPOT
from spotcube.options import Options
from spotcube.simulate.assay.options import SPOT_PLATFORMS, AssayOptions, PlatformName
from spotcube.simulate.tissue.options import TissueOptions, changed_fields

_PANEL = ("panel", "n_genes", "genes")
_SIZES = ("diameter", "pitch", "spots_across", "centres")


class SimulationOptions(Options):
    n_cells: int = Field(default=20_000, ge=1, le=MOST_CELLS)
    """Cells in the tissue. A real section sets its own number."""
    platform: PlatformName = "visium"
    """Discs on a hexagonal lattice, discs on a square one, randomly packed beads, or single cells."""
    cells_per_spot: float | None = Field(default=None, ge=1, le=MOST_CELLS_PER_SPOT)
    """The mean over spots that hold any. By default 10.5 for visium, 34 for st and 2.3 for slideseq."""
    tissue: TissueOptions = Field(default_factory=TissueOptions)
    """Where the cells lie."""
    assay: AssayOptions = Field(default_factory=AssayOptions)
    """What is measured."""

    @property
    def target_cells_per_spot(self) -> float:
        return self.cells_per_spot or SPOT_PLATFORMS[self.platform].cells_per_spot

    @model_validator(mode="after")
    def _check_assay(self) -> Self:
        """An option that would be ignored is a mistake."""
        assay = self.assay
        given = {*changed_fields(assay), *(["cells_per_spot"] if self.cells_per_spot else [])}
        rules = [
            (
                self.platform == "imaging",
                (*_SIZES, "cells_per_spot", "gapless"),
                "imaging, which has no spots",
            ),
            (self.platform != "imaging", _PANEL, f"{self.platform}, which measures every gene"),
            (self.platform == "slideseq", ("pitch", "spots_across"), "slideseq, whose beads lie at random"),
            (self.cells_per_spot, _SIZES, "cells_per_spot, which sets the spots' size itself"),
            (assay.genes, ("panel", "n_genes"), "assay.genes, which is the panel"),
            (assay.centres, ("pitch", "spots_across", "gapless"), "assay.centres"),
            (assay.spots_across, ("pitch", "diameter"), "assay.spots_across"),
            (assay.gapless and assay.pitch, ("diameter",), "assay.gapless"),
        ]
        mistakes = [
            f"{name if name == 'cells_per_spot' else f'assay.{name}'} does not go with {reason}."
            for applies, names, reason in rules
            for name in names
            if applies and name in given
        ]
        if assay.centres and not assay.diameter:
            mistakes.append("assay.centres needs assay.diameter.")
        if assay.diameter and assay.pitch and assay.diameter > assay.pitch:
            mistakes.append("assay.diameter is above assay.pitch, so spots would overlap.")
        if mistakes:
            raise ValueError(" ".join(mistakes))
        return self
