"""A table of labels or coordinates, joined to cells by id."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from spotcube.errors import listing
from spotcube.io.columns import as_text
from spotcube.io.contents import InputError
from spotcube.io.files import reading
from spotcube.io.labels import r_name
from spotcube.io.text_tables import open_table

ID_NAME = re.compile(r"(?i)(?:cell|spot|barcode|bead|obs|row)s?[ _.]?(?:id|name|no|barcode)?s?|id|name|_?index")
_SLIDE_COLUMN = re.compile(r"(?i)(?:slide|sample|section|library|dataset|file)[ _.]?(?:id|name)?|orig\.ident|batch")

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


def rows_of_slide(table: pd.DataFrame, slide: str, slides: Sequence[str]) -> pd.DataFrame:
    """The rows about `slide` of a table that all `slides` share. Ids cannot tell, since every Visium has the same."""
    slides = list(dict.fromkeys([slide, *slides]))
    lacking = ""
    for name, column in table.items():
        values = set(column)
        is_named_so = bool(_SLIDE_COLUMN.fullmatch(str(name)))
        own = {each: _value_for(each, values, is_named_so) for each in slides}
        if all(own.values()) and len(set(own.values())) == len(slides):
            # For one slide alone, the column may be about donors whose names happen to be in the file's.
            if len(slides) > 1 or any(_repeats_across(ids, column) for _, ids in table.iloc[:, :3].items()):
                return table[(column == own[slide]).to_numpy()].reset_index(drop=True)
        elif is_named_so and (absent := [each for each in slides if not own[each]]):
            lacking = f" Its column '{name}' has {listing(sorted(values), 3)}, and nothing for {listing(absent, 3)}."
    if len(slides) == 1:
        return table
    raise InputError(
        f"is given for {len(slides)} slides, but does not say which slide each row is of, and slides share barcodes."
        f"{lacking} Add a column `slide` that holds their names ({listing(sorted(slides), 3)}), or run them one by one."
    )


def _value_for(slide: str, values: set[str], in_part: bool) -> str | None:
    """The slide's name, or the longest run of its words: `A1` for `GSM7_A1_matrix`."""
    if slide in values or not in_part:
        return slide if slide in values else None
    found = [value for value in values if value and re.search(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])", slide)]
    longest = max(found, key=len, default="")
    return longest if found and all(value in longest for value in found) else None


def _repeats_across(ids: pd.Series, slides: pd.Series) -> bool:
    is_ids = ID_NAME.fullmatch(str(ids.name)) or not ids.name
    return bool(is_ids) and ids.duplicated().any() and not pd.concat([ids, slides], axis=1).duplicated().any()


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
