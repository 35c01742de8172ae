"""Maps with a picker: their values packed for the page, where Plotly draws them, and the same as a still figure."""

import base64
import textwrap
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib import colormaps
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from scipy.spatial import KDTree

from spotcube.io import slots
from spotcube.report.blocks import Maps
from spotcube.report.style import NEUTRAL, PALETTE, SEQUENTIAL, figure_style

TRUTH = "truth"

# A value takes a byte: 0 to _TOP along the colour scale, or _NO_VALUE.
_TOP, _NO_VALUE = 250, 255
# More than this make a browser slow.
_MOST_POINTS = 12_000
_MOST_STILL_COLUMNS = 6
_PANEL_INCHES = 1.3
# The area that the dots of one still panel cover together, in square points.
_INK = 7000


def positions_of(slide: AnnData) -> pd.DataFrame:
    """The slide's coordinates, or else a square grid in the order of its spots."""
    if slots.SPATIAL in slide.obsm:
        return pd.DataFrame(np.asarray(slide.obsm[slots.SPATIAL], float)[:, :2], slide.obs_names)
    rows, columns = np.divmod(np.arange(slide.n_obs), np.ceil(np.sqrt(slide.n_obs)))
    return pd.DataFrame(np.c_[columns, rows], slide.obs_names)


def packed(maps: Maps, most_bytes: int) -> dict[str, Any]:
    """What `maps.js` draws. Where the spots are too many, neighbours are pooled in squares."""
    points = maps.positions.to_numpy()
    points = (points - points.min(axis=0)) / (np.ptp(points, axis=0).max() or 1)
    squares = _squares(points, min(_MOST_POINTS, most_bytes // (len(maps.tables) * len(maps.features) + 4)))
    centres = pd.DataFrame(points).groupby(squares).mean().to_numpy()
    values = []
    for source in maps.tables:
        groups = _on_scale(maps, source).groupby(squares)
        levels = groups.first() if maps.scale == "labels" else (groups.mean() * _TOP).round()
        values.append(_as_text(levels.fillna(_NO_VALUE).to_numpy().T.astype(np.uint8)))
    return {
        "points": _as_text((centres.T * 65535).astype("<u2")),
        "spacing": _spacing(centres) * 65535,
        "values": values,
        "pooled": len(points) if len(centres) < len(points) else 0,
        "scale": maps.scale,
        "levels": _TOP,
        "tops": [maps.tops.get(source, 1) for source in maps.tables],
        "palette": PALETTE,
        "neutral": NEUTRAL,
    }


def still_figure(maps: Maps) -> Figure:
    """A row of panels per source and a column per feature; or, with one feature, the sources side by side."""
    features, (x, y) = maps.features[:_MOST_STILL_COLUMNS], maps.positions.to_numpy().T
    is_labels, is_single = maps.scale == "labels", len(features) == 1
    colours = (ListedColormap(PALETTE) if is_labels else colormaps[SEQUENTIAL]).with_extremes(bad=NEUTRAL)
    across = min(len(maps.tables), _MOST_STILL_COLUMNS) if is_single else len(features)
    down = -(-len(maps.tables) * len(features) // across)
    with figure_style():
        figure = Figure((_PANEL_INCHES * across + 1.6, (_PANEL_INCHES + 0.2 * is_single) * down + 0.4))
        panels = iter(grid := figure.subplots(down, across, squeeze=False).ravel())
        for row, source in enumerate(maps.tables):
            for column, (feature, values) in enumerate(_on_scale(maps, source)[features].items()):
                axes = next(panels)
                dots = axes.scatter(x, y, min(_INK / len(x), 150), values, cmap=colours, plotnonfinite=True)
                dots.set(clim=(-0.5, len(PALETTE) - 0.5) if is_labels else (0, 1), linewidth=0, rasterized=True)
                if is_single or not row:
                    axes.set_title(textwrap.fill(source if is_single else str(feature), 19), size=8)
                if not is_single and not column:
                    axes.set_ylabel(source, rotation=0, ha="right", va="center")
        for axes in grid:
            axes.set(xticks=[], yticks=[], aspect="equal", frame_on=False)
        if not is_labels:
            bar = figure.colorbar(dots, ax=grid, shrink=min(1, 2 / down), fraction=0.02)
            if maps.scale == "own":
                bar.set_ticks([0, 1], labels=["low", "high"])
    return figure


def _on_scale(maps: Maps, source: str) -> pd.DataFrame:
    """From 0 to 1, or places in the palette."""
    table = maps.tables[source].reindex(columns=maps.features, fill_value=0 if maps.scale == "unit" else np.nan)
    table = table.reindex(maps.positions.index).astype(float).reset_index(drop=True)
    if maps.scale == "labels":
        return table % len(PALETTE)
    if maps.scale == "own":
        low, high = table.min(), table.quantile(0.99)
        high = high.where(high > low, table.max())
        table = (table - low) / (high - low).replace(0, 1)
    return (table / maps.tops.get(source, 1)).clip(0, 1)


def _squares(points: np.ndarray, most: int) -> np.ndarray:
    """Each point's square, on about the finest grid that has points in at most `most` of them."""
    squares, across = np.arange(len(points)), 3 * np.sqrt(most)
    while squares.max() >= max(most, 1):
        squares = pd.factorize(np.floor(points * across * 0.999999) @ [1, 1e6])[0]
        across *= 0.95
    return squares


def _spacing(points: np.ndarray) -> float:
    """A dot's diameter: spots on a lattice just touch, and scattered cells overlap a little."""
    return float(np.quantile(KDTree(points).query(points, k=2)[0][:, 1], 0.9)) if len(points) > 1 else 1.0


def _as_text(values: np.ndarray) -> str:
    return base64.b64encode(values.tobytes()).decode()
