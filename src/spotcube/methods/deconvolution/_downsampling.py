"""Spotless' flags for thinning a reference that is too large for a dense R matrix. They are accepted, to no effect."""

from pydantic import Field

from spotcube.limits import MOST_CELLS
from spotcube.options import Options


class DownsamplingFlags(Options):
    downsample_cells: bool = True
    """Has no effect: the reference stays sparse, so it is never thinned."""
    target_n_cells: int = Field(10_000, ge=1, le=MOST_CELLS)
    """Has no effect, like `downsample_cells`."""
    downsample_genes: bool = True
    """Has no effect, like `downsample_cells`."""
    n_hvgs: int = Field(3000, ge=1)
    """Has no effect, like `downsample_cells`."""
    pct: float = Field(0.1, ge=0, le=1)
    """Has no effect, like `downsample_cells`."""
