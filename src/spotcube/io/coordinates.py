"""Positions of cells and spots. x is the image's column and y its row, whatever the format calls them."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from anndata import AnnData

from spotcube.io import slots
from spotcube.io.columns import as_text, column_key
from spotcube.io.contents import InputError
from spotcube.io.text_tables import to_number

_PAIRS = (
    ("pxl_col_in_fullres", "pxl_row_in_fullres"),
    ("imagecol", "imagerow"),
    ("centerx_global_px", "centery_global_px"),
    ("x", "y"),
    ("xcoord", "ycoord"),
    ("coord_x", "coord_y"),
    ("x_centroid", "y_centroid"),
    ("center_x", "center_y"),
    ("spatial_x", "spatial_y"),
    ("spatial_1", "spatial_2"),
    ("x_slide_mm", "y_slide_mm"),
    ("pixel_x", "pixel_y"),
    ("spot_x", "spot_y"),
    ("point_x", "point_y"),
)
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_ST_ID = re.compile(r"X?(?P<x>\d+(?:\.\d+)?)x(?P<y>\d+(?:\.\d+)?)")


def coordinate_columns(names: Iterable[object]) -> list[str]:
    """The names of the x and y columns, or none."""
    by_key = {column_key(name): str(name) for name in names}
    pairs = ([by_key.get(column_key(name), "") for name in pair] for pair in _PAIRS)
    return next(filter(all, pairs), [])


def from_columns(table: pd.DataFrame) -> np.ndarray | None:
    if not (names := coordinate_columns(table.columns)):
        return None
    return np.column_stack([_numbers(table[name]) for name in names])


def _numbers(column: pd.Series) -> np.ndarray:
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan)
    texts = [as_text(value) or "" for value in column]
    numbers = [to_number(text) for text in texts]
    # Among whole numbers, `1,234` may as well be over a thousand.
    fractions = [text for text in texts if "," in text or "." in text]
    is_grouped = 0 < len(fractions) < len(texts) and all(map(_THOUSANDS.fullmatch, fractions))
    if None in numbers or is_grouped:
        example = texts[numbers.index(None)] if None in numbers else fractions[0]
        raise InputError(f"the coordinate '{example}' in '{column.name}' is not a plain number. Write it as 1234.5.")
    return np.array(numbers, dtype=float)


def from_ids(ids: pd.Index) -> np.ndarray | None:
    """Places on the array, from ids such as `10x13`."""
    if not len(ids) or not all(map(_ST_ID.fullmatch, ids)):
        return None
    return np.array([found.group("x", "y") for found in map(_ST_ID.fullmatch, ids) if found], dtype=float)


def placed(data: AnnData) -> AnnData:
    """Without the cells or spots that lack coordinates which the others have."""
    if slots.SPATIAL not in data.obsm:
        return data
    is_placed = np.isfinite(np.asarray(data.obsm[slots.SPATIAL], float)).all(axis=1)
    return data if is_placed.all() else data[is_placed].copy()
