"""A table of labels or coordinates, joined to cells by id."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from spotcube.errors import listing
from spotcube.io.columns import as_text
from spotcube.io.files import reading
from spotcube.io.labels import r_name
from spotcube.io.source import InputError
from spotcube.io.text_tables import open_table

ID_NAME = re.compile(r"(?i)(?:cell|spot|barcode|bead|obs|row)s?[ _.]?(?:id|name|no|barcode)?s?|id|name|_?index")

# R turns `AAAC-1` into `AAAC.1` in a header, and some tools drop the `-1`.
_ID_FORMS: tuple[Callable[[str], str], ...] = (str, r_name, lambda name: re.sub(r"[-.]1$", "", name))


def read_metadata(path: Path, headerless: Sequence[str] = ()) -> pd.DataFrame:
    """All as text. `headerless` names the columns of a format that may have no header."""
    with open_table(path) as table:
        rows = [[cell.strip() for cell in row.cells] for row in table.rows]
    header = table.header
    if len(headerless) == len(header) and header[0] != headerless[0]:
        header, rows = list(headerless), [header, *rows]
    frame = pd.DataFrame(rows, columns=header, dtype=object)
    frame.attrs["titles"] = table.titles
    return frame


def match_ids(ids: pd.Index, keys: Sequence[str], exactly: bool = False) -> np.ndarray:
    """Each id's first position among `keys`, or -1, in whichever spelling matches the most."""
    best = np.full(len(ids), -1)
    for form in _ID_FORMS[: 1 if exactly else None]:
        position = {form(key): index for index, key in reversed(list(enumerate(keys)))}
        found = np.array([position.get(form(name), -1) for name in ids], dtype=int)
        hits = found[found >= 0]
        merges_none = len(position) == len(set(keys)) and len(np.unique(hits)) == ids[found >= 0].nunique()
        if merges_none and len(hits) > (best >= 0).sum():
            best = found
        if (best >= 0).all():
            break
    return best


def find_id_column(table: pd.DataFrame, ids: pd.Index) -> tuple[int, np.ndarray]:
    """The column that matches the most ids, and each id's row in the table, or -1."""
    best = 0, np.full(len(ids), -1)
    names = list(table.columns)
    for column in sorted(range(len(names)), key=lambda index: not ID_NAME.fullmatch(names[index])):
        keys = table.iloc[:, column]
        if 2 * keys.nunique() >= len(keys):
            is_likely = column < 2 or ID_NAME.fullmatch(names[column])
            rows = match_ids(ids, keys.tolist(), exactly=not is_likely)
            if (rows >= 0).sum() > (best[1] >= 0).sum():
                best = column, rows
            if (rows >= 0).all():
                break
    return best


def join_metadata(table: pd.DataFrame, ids: pd.Index, path: Path) -> tuple[pd.DataFrame, int]:
    """The table's other columns in the order of `ids`, and the number of ids that it lacks."""
    with reading(path):
        table = _with_header(table, ids)
        column, rows = find_id_column(table, ids)
        if not (rows >= 0).any():
            raise InputError(
                f"no column holds the ids of the cells or spots, such as {listing(ids, 3)}."
                f" Its first holds {listing(table.iloc[:, 0], 3) or 'nothing'}. Add a column of those ids."
            )
        if not ids.is_unique:
            repeated = listing(ids[ids.duplicated()].unique(), 3)
            raise InputError(f"cannot be joined by id, because the matrix repeats {repeated}. Make its ids unique.")
        keys = table.drop_duplicates().iloc[:, column]
        if len(repeated_keys := keys[keys.duplicated() & keys.isin(table.iloc[rows[rows >= 0], column])]):
            raise InputError(f"has differing rows for {listing(repeated_keys.unique(), 3)}. Keep one row per id.")
        others = table.iloc[:, [index for index, name in enumerate(table.columns) if name and index != column]]
        if others.columns.has_duplicates:
            raise InputError(f"has two columns called '{others.columns[others.columns.duplicated()][0]}'. Rename one.")
    joined = typed(others).reindex(rows).set_axis(ids)
    return joined, int((rows < 0).sum())


def _with_header(table: pd.DataFrame, ids: pd.Index) -> pd.DataFrame:
    first = table.columns[0]
    if (match_ids(ids, [first]) < 0).all() or (table.iloc[:, 0] == first).any():
        return table
    # R writes one column with its row names under a header of one word, which looks like a title.
    if table.shape[1] == 2 and table.attrs["titles"]:
        return pd.DataFrame([list(table.columns), *table.to_numpy().tolist()], columns=["", table.attrs["titles"][-1]])
    raise InputError(f"has no header: its first row is about '{first}'. Add a row that names the columns.")


def typed(table: pd.DataFrame) -> pd.DataFrame:
    """Make numbers of the columns that read back as they were written, so that `007` and `1.10` stay text."""
    return pd.DataFrame({name: _typed(column) for name, column in table.items()}, index=table.index)


def _typed(column: pd.Series) -> pd.Series:
    texts = [text for text in column.unique() if text not in ("", "NA")]
    try:
        numbers = {text: float(text) for text in texts}
    except ValueError:
        return column
    if any(text not in (as_text(number), repr(number)) for text, number in numbers.items()):
        return column
    return column.map(numbers).astype(float)
