"""CosMx's flat files. A cell is known by its field of view and its number there."""

from pathlib import Path

import numpy as np
import pandas as pd

from spotcube.io.columns import text_index
from spotcube.io.contents import Contents, InputError, Request, only_matrix
from spotcube.io.formats.reader import Reader, beside, best_file, suffix_of
from spotcube.io.formats.text_matrix import read_cell_rows
from spotcube.io.matrices import keep_rows
from spotcube.io.metadata import add_own_table, cell_in_field, field_columns, typed
from spotcube.io.notes import count_of
from spotcube.io.text_tables import TABLE_SUFFIXES, header_of

_MATRIX, _CELLS = "exprMat_file", "metadata_file.csv"
# Other columns that exports put among the genes.
_NOT_GENES = ("", "cell", "cell_id", "slide", "slide_id", "run_name", "run_tissue_name")


def _takes(path: Path) -> bool:
    return suffix_of(path) in TABLE_SUFFIXES and bool(field_columns(header_of(path)))


def _read(path: Path, request: Request) -> Contents:
    header = header_of(path)
    if {"centerx_global_px", "x_global_px"} & {name.lower() for name in header}:
        raise InputError(f"is one of CosMx's tables, but not that of the counts. Name the {_MATRIX}, or the folder.")
    field, number = field_columns(header)
    obs, expression = read_cell_rows(
        path, [field, number, *request.columns, *(name for name in header if name.lower() in _NOT_GENES)]
    )
    numbers = pd.to_numeric(obs[number], errors="coerce")
    ids = obs["cell"] if "cell" in obs else cell_in_field(obs) if numbers.notna().all() else obs[number]
    obs.index, is_cell = text_index(ids), (numbers != 0).to_numpy()
    expression = expression._replace(values=keep_rows(expression.values, is_cell))
    contents = Contents(
        typed(obs.loc[is_cell, [name for name in obs if name not in ("", "cell")]]),
        only_matrix("the table", expression),
    )
    if outside := int((~is_cell).sum()):
        contents.notes.append(f"Dropped {count_of(outside, 'row')} of the molecules that are in no cell.")
    contents.looked_for = f"{_CELLS} beside the table"
    if (cells := beside(path, _MATRIX, _CELLS)) and add_own_table(contents, cells):
        contents.microns_per_unit = _microns_per_pixel(contents.obs)
    return contents


def _microns_per_pixel(cells: pd.DataFrame) -> float | None:
    """It differs between instruments, and only newer exports give it away."""
    areas = cells.filter(["Area.um2", "Area"]).select_dtypes("number")
    return float(np.sqrt((areas["Area.um2"] / areas["Area"]).median())) if areas.shape[1] == 2 else None


READER = Reader(
    _takes,
    _read,
    lambda folder, request: best_file(folder, [f"{inner}*{_MATRIX}.csv" for inner in ("", "flatFiles/*/")]),
    lambda path, request: list(filter(None, [beside(path, _MATRIX, _CELLS)])),
)
