"""Where everything lies on a map: the spots and their size, the sections, the tissue images and the scale bars.

x runs right and y runs down, as the columns and rows of an image do. A box is its top left and bottom right corners.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from PIL import Image
from scipy.spatial import KDTree

from spotcube.io import slots
from spotcube.io.images import is_blank
from spotcube.io.sections import has_sections, stacked_fields
from spotcube.simulate.tissue.planes import FIELD, find_field_key, slice_axes, slice_masks

# As shares of a section's longer side.
_MARGIN, _GAP, _FOOT = 0.02, 0.1, 0.1
# Of spots whose size is known. At their true size, the stain between them would tint their colours.
_MOST_ENLARGEMENT = 1.35
_VISIUM_PITCH_MICRONS = 100
# Space Ranger's spots are 55 to 70 µm wide. Spots whose distance, in diameters, is outside this are not neighbours.
_VISIUM_PITCH_DIAMETERS = (1.3, 2.0)


@dataclass(frozen=True)
class ScaleBar:
    ends: np.ndarray
    label: str


@dataclass(frozen=True)
class Tile:
    """One section, slice or field of view."""

    name: str
    rows: np.ndarray
    shift: np.ndarray
    """What was added to its own coordinates, to set it beside the others."""
    box: np.ndarray
    diameter: float
    image: Image.Image | None
    """The tissue image, cut to fill `box`."""
    microns_per_unit: float | None

    @property
    def bar(self) -> ScaleBar | None:
        """Under the section's left corner, of a round length of up to a third of its width."""
        if self.microns_per_unit is None:
            return None
        (left, _), (right, bottom) = self.box
        longest = (right - left) * self.microns_per_unit / 3
        decade = 10 ** math.floor(math.log10(longest))
        microns = max(step * decade for step in (1, 2, 5) if step == 1 or step * decade <= longest)
        y = bottom + _FOOT / 2 * np.ptp(self.box, axis=0).max()
        label = f"{microns / 1000:g} mm" if microns >= 1000 else f"{microns:g} µm"
        return ScaleBar(np.array([[left, y], [left + microns / self.microns_per_unit, y]]), label)


@dataclass(frozen=True)
class Places:
    ids: pd.Index
    points: np.ndarray
    tiles: list[Tile]

    @property
    def diameters(self) -> np.ndarray:
        diameters = np.empty(len(self.points))
        for tile in self.tiles:
            diameters[tile.rows] = tile.diameter
        return diameters

    @property
    def box(self) -> np.ndarray:
        """Around everything, with room for the sections' names and scale bars."""
        box = _around(np.vstack([tile.box for tile in self.tiles]), 0)
        side = max(np.ptp(tile.box, axis=0).max() for tile in self.tiles)
        box[0, 1] -= _GAP * side * any(tile.name for tile in self.tiles)
        box[1, 1] += _FOOT * side * any(tile.bar for tile in self.tiles)
        return box


def places_of(slide: AnnData, parts: pd.DataFrame | None = None, microns_per_unit: float | None = None) -> Places:
    """The slide's spots; or `parts` of them, a table by id with the columns `parent`, `x` and `y`.

    A slide without coordinates fills a square in the order of its spots. A spot without them is left out.
    """
    microns_per_unit = microns_per_unit or slide.uns.get(slots.SPOTCUBE, {}).get(slots.MICRONS_PER_UNIT)
    slide = _placed(slide)
    ids, points = slide.obs_names, np.asarray(slide.obsm[slots.SPATIAL], float)[:, slice_axes(slide)[:2]]
    sections, tiles = _sections(slide), []
    spots = points
    if parts is not None:
        ids, points = parts.index, parts[["x", "y"]].to_numpy(float, copy=True)
    for name, held, library in sections:
        factors = library.get("scalefactors", {})
        rows = np.flatnonzero(held if parts is None else parts["parent"].isin(slide.obs_names[held]))
        diameter = min(spacing(points[rows]), _MOST_ENLARGEMENT * factors.get("spot_diameter_fullres", np.inf))
        box = _around(points[rows], diameter / 2 + _MARGIN * np.ptp(points[rows], axis=0).max())
        image, box = _cut_image(library, box)
        microns = microns_per_unit or _microns_per_pixel(factors, spots[held], slide.obs[held])
        tiles.append(Tile(name if len(sections) > 1 else "", rows, np.zeros(2), box, diameter, image, microns))
    if len(tiles) > 1:
        tiles = _side_by_side(tiles)
        for tile in tiles:
            points[tile.rows] += tile.shift
    return Places(ids, points, tiles)


def spacing(points: np.ndarray, quantile: float = 0.95) -> float:
    """The distance to the nearest neighbour. Dots this wide touch on a lattice, and overlap among scattered cells."""
    ordered = points[np.lexsort(points.T[::-1])]
    # As np.unique along an axis, which takes several times as long.
    distinct = ordered[np.diff(ordered, axis=0, prepend=np.inf).any(axis=1)]
    if len(distinct) < 2:
        return 1.0
    distances = KDTree(distinct, balanced_tree=False).query(distinct[:: len(distinct) // 5000 + 1], k=[2])[0]
    return float(np.quantile(distances, quantile))


def _placed(slide: AnnData) -> AnnData:
    if slots.SPATIAL not in slide.obsm:
        grid = np.column_stack(np.divmod(np.arange(slide.n_obs), np.ceil(np.sqrt(slide.n_obs)))[::-1])
        return AnnData(obs=slide.obs[[]], obsm={slots.SPATIAL: grid})
    points = np.asarray(slide.obsm[slots.SPATIAL], float)
    known = np.isfinite(points).all(axis=1)
    return AnnData(obs=slide.obs[known], obsm={slots.SPATIAL: points[known]}, uns=dict(slide.uns))


def _sections(slide: AnnData) -> list[tuple[str, np.ndarray, Mapping[str, Any]]]:
    """Each one's name, its spots, and its entry in uns['spatial'], which scanpy calls a library."""
    stored = slide.uns.get(slots.IMAGES, {})
    libraries = {name: own for name, own in stored.items() if isinstance(own, Mapping) and not is_blank(own)}
    if len(slices := slice_masks(slide)) > 1:
        return [(name, held, {}) for name, held in slices]
    columns = slide.obs.select_dtypes(exclude="floating") if libraries else ()
    named = next((key for key in columns if {str(name) for name in slide.obs[key].unique()} <= set(libraries)), None)
    key = slots.SECTION if has_sections(slide) else named or find_field_key(slide, None)
    codes, names = pd.factorize(slide.obs[key] if key else np.zeros(slide.n_obs), sort=True, use_na_sentinel=False)
    sections = [(str(name), codes == code) for code, name in enumerate(names)]
    if named:
        entries = [slide.obs[named][held].astype(str).unique() for _, held in sections]
        found = [libraries[own[0]] if len(own) == 1 else {} for own in entries]
    else:
        found = [libraries.get(name, {}) for name, _ in sections]
    # Pieces of tissue that lie side by side on one slide share its image.
    pieces = pd.DataFrame({FIELD: codes})
    if len(libraries) == 1 and not any(found) and not stacked_fields(pieces, slide.obsm[slots.SPATIAL]):
        found = [*libraries.values()] * len(sections)
    return [(name, held, library) for (name, held), library in zip(sections, found, strict=True)]


def _around(points: np.ndarray, margin: float) -> np.ndarray:
    return np.array([points.min(axis=0) - margin, points.max(axis=0) + margin])


def _cut_image(library: Mapping[str, Any], box: np.ndarray) -> tuple[Image.Image | None, np.ndarray]:
    """The sharpest image under `box`, and the box grown to whole pixels of it. Beyond the image's edge it is white."""
    for size in ("hires", "lowres"):
        scale = library.get("scalefactors", {}).get(f"tissue_{size}_scalef")
        if scale and size in library.get("images", {}):
            pixels = np.asarray(library["images"][size])
            if pixels.dtype != np.uint8:
                pixels = (pixels * (255 / max(pixels.max(), 1))).round().astype(np.uint8)
            corners = np.array([np.floor(box[0] * scale), np.ceil(box[1] * scale)], int)
            (left, top), (right, bottom) = corners.tolist()
            if (right - left) * (bottom - top) > 4 * pixels.shape[0] * pixels.shape[1]:
                break  # the coordinates are not this image's
            image = Image.new("RGB", (right - left, bottom - top), "white")
            image.paste(Image.fromarray(pixels), (-left, -top))
            return image, corners / scale
    return None, box


def _microns_per_pixel(factors: Mapping[str, float], points: np.ndarray, obs: pd.DataFrame) -> float | None:
    """As Space Ranger states it; or else from the distance between Visium spots, which, unlike their size, is fixed."""
    if "microns_per_pixel" in factors:
        return factors["microns_per_pixel"]
    if {"fiducial_diameter_fullres", "spot_diameter_fullres"} <= set(factors):
        pitch, (least, most) = spacing(points, 0.5), _VISIUM_PITCH_DIAMETERS
        if least < pitch / factors["spot_diameter_fullres"] < most:
            return _VISIUM_PITCH_MICRONS / pitch
    return _microns_from_array(points, obs) if factors else None


def _microns_from_array(points: np.ndarray, obs: pd.DataFrame) -> float | None:
    """For spots on Visium's array, where every other place is used and a step along a row is half the pitch."""
    places = obs.reindex(columns=list(slots.LATTICE)).apply(pd.to_numeric, errors="coerce").to_numpy(float)
    terms = np.column_stack([places, np.ones(len(places))])
    if not (places.sum(axis=1) % 2 == 0).all() or np.linalg.matrix_rank(terms) < 3:
        return None
    down, along = np.linalg.norm(np.linalg.lstsq(terms, points)[0][:2], axis=1)
    return _VISIUM_PITCH_MICRONS / 2 / along if np.isclose(down, 3**0.5 * along, rtol=0.05) and along else None


def _side_by_side(tiles: list[Tile]) -> list[Tile]:
    columns = len(tiles) if len(tiles) <= 4 else math.ceil(math.sqrt(len(tiles)))
    size = np.max([np.ptp(tile.box, axis=0) for tile in tiles], axis=0)
    step = size + size.max() * np.array([_GAP, _GAP + _FOOT])
    shifts = [step * divmod(place, columns)[::-1] - tile.box[0] for place, tile in enumerate(tiles)]
    return [replace(tile, shift=shift, box=tile.box + shift) for tile, shift in zip(tiles, shifts, strict=True)]
