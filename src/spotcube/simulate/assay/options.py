"""The options of an assay."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field, PositiveFloat

from spotcube.limits import MOST_DEPTH, MOST_GENES
from spotcube.options import CommaList, Options
from spotcube.simulate.tissue.options import Point, Share

PlatformName = Literal["visium", "st", "slideseq", "imaging"]
Panel = Literal["variable", "random", "marker", "all"]


@dataclass(frozen=True)
class Platform:
    cells_per_spot: float
    """The typical value that Qian et al. give."""
    diameter_per_pitch: float


SPOT_PLATFORMS = {
    "visium": Platform(10.5, 55 / 100),
    "st": Platform(34, 100 / 200),
    "slideseq": Platform(2.3, 1.0),
}


class AssayOptions(Options):
    gapless: bool = False
    """Put every cell in its nearest spot, as scCube does, so that none falls between spots."""
    diameter: PositiveFloat | None = None
    """A spot's diameter in the tissue's units, in place of `cells_per_spot`."""
    pitch: PositiveFloat | None = None
    """The distance between neighbouring spots' centres, in place of `cells_per_spot`."""
    spots_across: int | None = Field(default=None, ge=1, le=10_000)
    """Spots along the tissue's longer side, in place of `cells_per_spot`."""
    centres: list[Point] = Field(default_factory=list)
    """The x and y of each disc, in place of the platform's arrangement; the same in each field. Needs `diameter`."""
    field_key: str | None = None
    """The column that names each cell's field of view, where coordinates are local to fields."""
    subspots: int = Field(default=3, ge=2, le=100)
    """Fine bins along each side of a coarse one, in a pair of grids."""
    panel: Panel = "variable"
    """How `imaging` chooses its genes."""
    n_genes: int = Field(default=200, ge=1, le=MOST_GENES)
    """The size of that panel."""
    genes: CommaList[str] = Field(default_factory=list)
    """The genes that `imaging` measures, in place of `panel`."""
    depth: float | None = Field(default=None, gt=0, le=MOST_DEPTH)
    """Mean counts per spot, or per cell for `imaging`. By default what the cells have."""
    platform_effect: float = Field(default=0.0, ge=0, le=5)
    """The standard deviation of each gene's log2 capture efficiency."""
    ambient: Share = 0.0
    """The share of each spot's counts that is replaced by draws from the whole slide's RNA."""
    bleed: Share = 0.0
    """The share of each spot's counts that moves to the spots next to it."""

    @property
    def has_dials(self) -> bool:
        return bool(self.depth or self.platform_effect or self.ambient or self.bleed)
