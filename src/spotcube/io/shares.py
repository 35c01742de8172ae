"""Tables of spots by cell types, as truths and predictions come."""

from pathlib import Path

import numpy as np
import pandas as pd

from spotcube.errors import listing
from spotcube.io.contents import InputError
from spotcube.io.metadata import ID_NAME
from spotcube.io.text_tables import MISSING, TOTAL, open_table, to_number

_ROUNDING = 0.05  # how far from 1 a row of rounded shares may add up


def read_shares(path: Path) -> pd.DataFrame:
    """NaN for a missing value. The index is a RangeIndex if the file has no ids."""
    with open_table(path) as table:
        rows = list(table.rows)
        if not rows:
            raise InputError("has a header but no rows.")
        columns = [[cell.strip() for cell in column] for column in zip(*(row.cells for row in rows), strict=True)]
        id_columns = [index for index, name in enumerate(table.header) if _holds_ids(index, name, columns[index])]
        # Words beside the shares, such as synthspot's regions, are not cell types.
        types = [
            index
            for index, name in enumerate(table.header)
            if index not in id_columns and not _are_words(columns[index]) and not TOTAL.fullmatch(name)
        ]
        names = pd.Index([table.header[index] for index in types], dtype=object)
        if names.has_duplicates or "" in names or names.empty:
            repeated = listing(names[names.duplicated()])
            cause = f"repeats the column {repeated}" if repeated else "has a column with no name, or no cell types"
            raise InputError(f"{cause}. It needs a header row with one column per cell type.")
        shares = pd.DataFrame([table.numbers(row, types) for row in rows], columns=names)
        if id_columns:
            shares.index = pd.Index(columns[id_columns[-1]], dtype=object)
            shares = shares.iloc[:-1] if TOTAL.fullmatch(shares.index[-1]) else shares
        if shares.index.has_duplicates:
            raise InputError(f"has several rows for {listing(shares.index[shares.index.duplicated()], 3)}. Keep one.")
    return shares


def _are_words(texts: list[str]) -> bool:
    given = [text for text in texts if text not in MISSING]
    return bool(given) and all(to_number(text) is None and any(map(str.isalpha, text)) for text in given)


def _holds_ids(position: int, name: str, texts: list[str]) -> bool:
    is_named_so = bool(ID_NAME.fullmatch(name))
    is_text = 2 * sum(to_number(text.removesuffix("%")) is None for text in texts) > len(texts)
    if position == 0 and (is_text or is_named_so or name in ("", "Unnamed: 0")):
        return True
    return is_named_so and len(set(texts)) == len(texts) and (is_text or all(map(str.isdigit, texts)))


def checked_truth(truth: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Shares, also from numbers of cells or percentages. A spot with no cells is all zero or all missing."""
    if truth.columns.has_duplicates:
        raise InputError(
            f"its truth repeats {listing(truth.columns[truth.columns.duplicated()])}. Name each type once."
        )
    values = truth.to_numpy(float)
    unknown = np.isnan(values).all(axis=1)
    if (bad := ~unknown & ~(np.isfinite(values) & (values >= 0)).all(axis=1)).any():
        raise InputError(f"its truth has negative, infinite or NaN values, at {listing(truth.index[bad], 3)}.")
    totals = values.sum(axis=1)
    filled = totals > 0
    if not filled.any():
        raise InputError("its truth is empty: no spot has any cell type.")
    if np.allclose(totals[filled], 1, rtol=0, atol=_ROUNDING):
        return truth, []
    if np.allclose(totals[filled], 100, rtol=_ROUNDING / 5) or not (values[filled] % 1).any():
        return truth.div(np.where(filled, totals, 1), axis=0), [
            "Divided the truth by each spot's total, to get shares."
        ]
    worst = np.where(filled, np.abs(totals - 1), 0).argmax()
    raise InputError(
        f"its truth is not shares of cells: spot {truth.index[worst]} adds up to {totals[worst]:.4g}."
        " Give one column per cell type, with rows that add up to 1."
    )
