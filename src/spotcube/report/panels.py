"""Small maps, for figures that hold many."""

import numpy as np
from anndata import AnnData
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection

from spotcube.io import slots
from spotcube.report.style import NEUTRAL, SEQUENTIAL

# The area that the dots of one panel cover together, in square points.
_INK = 5500


def positions(slide: AnnData) -> np.ndarray:
    """The slide's coordinates, or else a square grid in the order of its spots."""
    if slots.SPATIAL in slide.obsm:
        return np.asarray(slide.obsm[slots.SPATIAL], float)[:, :2]
    return np.c_[np.divmod(np.arange(slide.n_obs), np.ceil(np.sqrt(slide.n_obs)))[::-1]]


def draw_values(axes: Axes, slide: AnnData, values: np.ndarray, limits: tuple[float, float]) -> PathCollection:
    colours = colormaps[SEQUENTIAL].with_extremes(bad=NEUTRAL)
    (x, y), size = positions(slide).T, min(_INK / slide.n_obs, 150)
    dots = axes.scatter(
        x, y, size, values, cmap=colours, clim=limits, linewidths=0, plotnonfinite=True, rasterized=True
    )
    axes.set(xticks=[], yticks=[], aspect="equal")
    axes.spines[:].set_visible(False)
    return dots
