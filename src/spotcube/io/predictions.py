"""Predictions made anywhere, joined to a truth."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

from spotcube.errors import UserError, listing
from spotcube.io.columns import text_index
from spotcube.io.contents import InputError
from spotcube.io.files import reading
from spotcube.io.labels import match_labels
from spotcube.io.metadata import match_ids
from spotcube.io.notes import count_of
from spotcube.io.shares import read_shares

_SOLVER_NOISE = 1e-3  # least-squares solvers leave values just under zero
_LARGEST_TOTAL = 3  # unnormalised weights stay near 1


def read_prediction(path: Path, truth: pd.DataFrame, *, any_scale: bool = False) -> pd.DataFrame:
    """The truth's spots by the predicted types, in the truth's spelling. A spot that was left out is NaN.

    Nothing is renormalised, so percentages and numbers of cells are refused, unless the caller takes `any_scale`.
    """
    path = Path(path)
    prediction = read_shares(path)
    with reading(path):
        has_spots_across = prediction.columns.isin(truth.index).all() and not prediction.index.isin(truth.index).all()
        if has_spots_across and not isinstance(prediction.index, pd.RangeIndex):
            prediction = prediction.T
        check_proportions(prediction, any_scale)
        try:
            spellings = match_labels(prediction.columns, truth.columns)
        except UserError as error:
            raise InputError(str(error)) from None
        prediction = prediction.rename(columns=spellings)
        if not prediction.columns.isin(truth.columns).any():
            raise InputError(
                f"shares no cell type with the truth. Its header has {listing(prediction.columns, 4)};"
                f" the truth has {listing(truth.columns, 4)}."
            )
        rows = _rows_of_spots(prediction.index, truth.index)
    if absent := int((rows < 0).sum()):
        logging.getLogger(__name__).warning(f"{path}: has no row for {count_of(absent, 'spot')}, taken as NA.")
    return prediction.reset_index(drop=True).reindex(rows).set_axis(truth.index)


def check_proportions(prediction: pd.DataFrame, any_scale: bool = False) -> None:
    values = prediction.to_numpy(float)
    if (bad := np.isinf(values) | (values < -_SOLVER_NOISE)).any():
        row, column = np.argwhere(bad)[0]
        raise InputError(
            f"row {row + 1}, column '{prediction.columns[column]}' is {values[row, column]}."
            " Proportions cannot be negative or infinite."
        )
    totals = np.nansum(values, axis=1)
    if not any_scale and totals.any() and (usual := np.median(totals[totals != 0])) > _LARGEST_TOTAL:
        raise InputError(
            f"its rows add up to about {usual:.3g}, so these are not proportions."
            " Keep only the cell types' columns, and divide each row by its total."
        )


def _rows_of_spots(ids: pd.Index, spots: pd.Index) -> np.ndarray:
    if isinstance(ids, pd.RangeIndex) or isinstance(spots, pd.RangeIndex):
        return _by_position(ids, spots)
    rows = match_ids(text_index(spots), ids.tolist())
    if (rows >= 0).all():
        return rows
    found = int((rows >= 0).sum())
    # R and pandas number the rows of a table that has no ids.
    numbered = any(ids.tolist() == [str(start + row) for row in range(len(ids))] for start in (0, 1))
    if numbered and not found:
        return _by_position(ids, spots)
    if found < len(ids):
        strangers = ids.delete(rows[rows >= 0])
        raise InputError(
            f"its spots are not the truth's: it has {listing(strangers, 3)}, and lacks {listing(spots[rows < 0], 3)}."
            " Check that both are about the same slide."
        )
    return rows


def _by_position(ids: pd.Index, spots: pd.Index) -> np.ndarray:
    if len(ids) != len(spots):
        raise InputError(
            f"has {count_of(len(ids), 'row')} for the truth's {count_of(len(spots), 'spot')}, and no ids to join"
            " them by. Add a first column of spot ids."
        )
    return np.arange(len(spots))
