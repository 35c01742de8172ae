"""synthspot's options, with the paper's settings as defaults."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from spotcube.limits import MOST_CELLS_PER_SPOT, MOST_DEPTH, MOST_REGIONS, MOST_REPS, MOST_SPOTS
from spotcube.options import CommaList, Options
from spotcube.simulate.synthspot.names import SILVER_PATTERNS, full_name, uses_real_regions


class SynthspotOptions(Options):
    type: CommaList[Annotated[str, AfterValidator(full_name)]] = Field(SILVER_PATTERNS, min_length=1)
    """Patterns, by full or short name."""
    reps: int = Field(10, ge=1, le=MOST_REPS)
    """Replicates of each pattern."""
    clust_var: str | None = None
    """The label column of the cells to simulate from, if it is not `annot`."""
    region_var: str | None = None
    """The column of the cells' regions, which the `real` patterns need."""
    n_regions: int | None = Field(None, ge=1, le=MOST_REGIONS)
    """Regions of an artificial pattern. By default 5, or one fewer than the cell types if that is less."""
    n_spots_min: int = Field(100, ge=1, le=MOST_SPOTS)
    """Fewest spots in a region."""
    n_spots_max: int = Field(200, ge=1, le=MOST_SPOTS)
    """Most spots in a region."""
    n_spots: int = Field(250, ge=1, le=MOST_SPOTS)
    """Spots of `prior_from_data`, which has one region."""
    n_cells_min: int = Field(2, ge=1, le=MOST_CELLS_PER_SPOT)
    """Fewest cells in a spot."""
    n_cells_max: int = Field(10, ge=1, le=MOST_CELLS_PER_SPOT)
    """Most cells in a spot."""
    visium_mean: float = Field(20000, ge=1, le=MOST_DEPTH)
    """Mean of the depth to which deep spots are thinned."""
    visium_sd: float = Field(5000, ge=0, le=MOST_DEPTH)
    """Standard deviation of that depth. Spots with at most mean + sd counts are left as they are."""
    add_mock_region: bool = False
    """Add a region with shuffled genes and no cells in its truth, which is not scored."""
    dataset_id: str | None = Field(None, pattern=r"^\w[\w.-]{0,63}$")
    """Put before each slide's name."""

    @field_validator("type")
    @classmethod
    def _each_once(cls, patterns: list[str]) -> list[str]:
        return list(dict.fromkeys(patterns))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        mistakes = [
            f"n_{what}_min ({low}) is above n_{what}_max ({high}); give both."
            for what, low, high in [
                ("spots", self.n_spots_min, self.n_spots_max),
                ("cells", self.n_cells_min, self.n_cells_max),
            ]
            if low > high
        ]
        if self.region_var is None and (real := [name for name in self.type if uses_real_regions(name)]):
            mistakes.append(f"{', '.join(real)} needs region_var, the column that holds each cell's region.")
        if mistakes:
            raise ValueError(" ".join(mistakes))
        return self

    def slide_name(self, pattern: str, replicate: int) -> str:
        prefix = f"{self.dataset_id}_" if self.dataset_id else ""
        return f"{prefix}{pattern}_rep{replicate}"
