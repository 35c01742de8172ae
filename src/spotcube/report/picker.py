"""Maps with pickers: packed for the page, where `maps.js` gives them to Plotly."""

import base64
import hashlib
import io
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_hex
from PIL import Image

from spotcube.figures.map_places import Places, spacing
from spotcube.figures.map_values import Maps, labels_of, numbers_of
from spotcube.figures.style import NEUTRAL, SEQUENTIAL

# A number takes a byte: 0 to _TOP along the colour scale, or _NO_VALUE.
_TOP, _NO_VALUE = 250, 255
# A coordinate takes two.
_SIDE = 65535
# More than this make a browser slow.
_MOST_POINTS = 12_000
_MOST_IMAGE_PIXELS = 1200


def packed(maps: Maps, most_bytes: int, sent_images: set[str]) -> dict[str, Any]:
    """What `maps.js` draws. Where the spots are too many, neighbours are pooled in squares.

    The maps of one slide share its images: those named in `sent_images` are left out, and the others added to it.
    """
    places = maps.places
    corner, zoom = places.box[0], _SIDE / np.ptp(places.box, axis=0).max()

    def moved(points: np.ndarray) -> np.ndarray:
        return ((points - corner) * zoom).round().astype(int)

    keys = [hashlib.sha256(tile.image.tobytes()).hexdigest()[:16] if tile.image else "" for tile in places.tiles]
    images = {
        key: _as_jpeg(tile.image, most_bytes // len(keys))
        for key, tile in zip(keys, places.tiles, strict=True)
        if tile.image and key not in sent_images
    }
    sent_images.update(images)
    tiles = [
        {
            "name": tile.name,
            "box": moved(tile.box).tolist(),
            "image": key,
            "bar": tile.bar and {"ends": moved(tile.bar.ends).tolist(), "label": tile.bar.label},
        }
        for key, tile in zip(keys, places.tiles, strict=True)
    ]
    points, ids = moved(places.points), [str(name) for name in places.ids]
    spare, per_point = most_bytes - sum(map(len, images.values())), len(maps.tables) * len(maps.features) + 6
    squares = _squares(points / _SIDE, min(_MOST_POINTS, spare // per_point))
    centres = pd.DataFrame(points).groupby(squares).mean().to_numpy()
    is_pooled = len(centres) < len(points)
    diameters = np.full(len(centres), spacing(centres)) if is_pooled else places.diameters * zoom
    has_room_for_ids = not is_pooled and sum(len(name) + 3 + per_point for name in ids) <= spare
    return {
        "box": moved(places.box).tolist(),
        "tiles": tiles,
        "images": images,
        "points": _as_text(np.vstack([centres.T, diameters]).round().astype("<u2")),
        "ids": ids if has_room_for_ids else [],
        "pooled": len(points) if is_pooled else 0,
        "sources": [(_labels if maps.has_labels else _numbers)(maps, source, squares) for source in maps.tables],
        "scale": maps.scale,
        "unit": maps.unit,
        "z_ends": maps.z_ends.T.to_numpy().tolist() if maps.scale == "z" else [],
        "levels": _TOP,
        "colours": [[place, to_hex(colormaps[SEQUENTIAL](place))] for place in np.linspace(0, 1, 33).tolist()],
        "neutral": NEUTRAL,
    }


def in_squares(maps: Maps, most: int) -> Maps:
    """Maps of numbers, with the means of at most so many squares in place of the spots."""
    places = maps.places
    squares = _squares((places.points - places.box[0]) / np.ptp(places.box, axis=0).max(), most)
    centres = pd.DataFrame(places.points).groupby(squares).mean()
    points = centres.to_numpy()
    tiles = [replace(tile, rows=np.unique(squares[tile.rows]), diameter=spacing(points)) for tile in places.tiles]
    tables = {source: numbers_of(maps, source).values.groupby(squares).mean() for source in maps.tables}
    return replace(maps, places=Places(centres.index, points, tiles), tables=tables)


def _numbers(maps: Maps, source: str, squares: np.ndarray) -> dict[str, Any]:
    own = numbers_of(maps, source)
    levels = ((own.values - own.lows) / (own.highs - own.lows)).to_numpy().clip(0, 1)
    means = pd.DataFrame(levels).groupby(squares).mean().to_numpy()
    values = _as_text(np.nan_to_num((means * _TOP).round(), nan=_NO_VALUE).T.astype(np.uint8))
    return {"values": values, "lows": own.lows.tolist(), "highs": own.highs.tolist()}


def _labels(maps: Maps, source: str, squares: np.ndarray) -> dict[str, Any]:
    own = labels_of(maps, source)
    codes = pd.Series(own.codes).groupby(squares).first().to_numpy("<i2")
    return {"values": _as_text(codes), "legend": list(own.legend.items())}


def _squares(points: np.ndarray, most: int) -> np.ndarray:
    """Each point's square, on about the finest grid that has points in at most `most` of them."""
    squares, across = np.arange(len(points)), 3 * np.sqrt(max(most, 1))
    while squares.max() >= max(most, 1):
        squares = pd.factorize(np.floor(points * across * 0.999999) @ [1, 1e6])[0]
        across *= 0.95
    return squares


def _as_jpeg(image: Image.Image, most_bytes: int) -> str:
    """Stained tissue takes under half a byte a pixel, so most of `most_bytes` are left for the values."""
    side, small = min(_MOST_IMAGE_PIXELS, most_bytes**0.5), image.copy()
    small.thumbnail((side, side))
    with io.BytesIO() as file:
        small.save(file, "JPEG", quality=80)
        return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()


def _as_text(values: np.ndarray) -> str:
    return base64.b64encode(values.tobytes()).decode()
