"""Maps with a picker: their values packed for the page, where Plotly draws them."""

import base64
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from spotcube.report.map_values import Maps, on_scale
from spotcube.report.style import NEUTRAL, PALETTE

# A value takes a byte: 0 to _TOP along the colour scale, or _NO_VALUE.
_TOP, _NO_VALUE = 250, 255
# More than this make a browser slow.
_MOST_POINTS = 12_000


def packed(maps: Maps, most_bytes: int) -> dict[str, Any]:
    """What `maps.js` draws. Where the spots are too many, neighbours are pooled in squares."""
    points = maps.places.points
    points = (points - points.min(axis=0)) / (np.ptp(points, axis=0).max() or 1)
    squares = _squares(points, min(_MOST_POINTS, most_bytes // (len(maps.tables) * len(maps.features) + 4)))
    centres = pd.DataFrame(points).groupby(squares).mean().to_numpy()
    values = []
    for source in maps.tables:
        groups = on_scale(maps, source).groupby(squares)
        levels = groups.first() if maps.scale == "domains" else (groups.mean() * _TOP).round()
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
