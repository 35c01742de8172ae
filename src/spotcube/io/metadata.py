"""A table of labels or coordinates, joined to cells by id."""

import fileinput
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from spotcube.errors import listing
from spotcube.io import coordinates, slots
from spotcube.io.columns import as_text, column_key, text_index
from spotcube.io.contents import Contents, InputError
from spotcube.io.files import check_file, parsing, reading
from spotcube.io.labels import r_name
from spotcube.io.text_tables import open_table, to_number

ID_NAME = re.compile(r"(?i)(?:cell|spot|barcode|bead|obs|row)s?[ _.]?(?:id|name|no|barcode)?s?|id|name|_?index")
_POSITIONS = ("barcode", "in_tissue", "array_row", "array_col", "pxl_row_in_fullres", "pxl_col_in_fullres")
_SLIDE_COLUMN = re.compile(r"(?i)(?:slide|sample|section|library|dataset|file)[ _.]?(?:id|name)?|orig\.ident|batch")

# R turns `AAAC-1` into `AAAC.1` in a header, and some tools drop the `-1`.
_ID_FORMS: tuple[Callable[[str], str], ...] = (str, r_name, lambda name: re.sub(r"[-.]1$", "", name))


def read_metadata(path: Path) -> pd.DataFrame:
    """From text, where all is text, or from Parquet or R, where numbers stay numbers."""
    name = path.name.lower().removesuffix(".gz")
    table = (
        _read_parquet(path)
        if name.endswith(".parquet")
        else _read_r(path)
        if name.endswith((".rds", ".rdata", ".rda"))
        else _read_text(path)
    )
    if field_columns(table.columns):
        table.insert(len(table.columns), "", cell_in_field(table), allow_duplicates=True)  # nameless, so only an id
    return table


def field_columns(names: Iterable[str]) -> list[str]:
    """CosMx's columns of the field of view and of a cell's number in it, or none."""
    by_key = {column_key(name): name for name in sorted(names, reverse=True)}  # `cell_ID` wins over `cell_id`
    return [by_key["fov"], by_key["cellid"]] if {"fov", "cellid"} <= set(by_key) else []


def cell_in_field(table: pd.DataFrame) -> list[str]:
    """Ids as Seurat makes them of those columns."""
    fields, numbers = (text_index(_typed(table.iloc[:, list(table).index(name)])) for name in field_columns(table))
    return [f"{number}_{field}" for field, number in zip(fields, numbers, strict=True)]


def add_own_table(contents: Contents, path: Path) -> bool:
    """Join a platform's table about its cells or spots, with their coordinates. False if it is about others."""
    table, ids = read_metadata(path), contents.obs.index
    if (find_id_column(table, ids)[1] < 0).all():
        contents.notes.append(f"Left out {path.name}, which is about other cells or spots.")
        return False
    table = join_metadata(table, ids, path)[0]
    with reading(path):
        if (found := coordinates.from_columns(table)) is not None:
            contents.obsm[slots.SPATIAL] = found
    for name, column in table.drop(columns=coordinates.coordinate_columns(table.columns)).items():
        with suppress(ValueError):  # a machine's numbers, which need not read back as they were written
            column = (
                pd.to_numeric(column) if column.nunique() > len(column) / 2 and "id" not in name.lower() else column
            )
        contents.obs[name] = column
    return found is not None


def _read_text(path: Path) -> pd.DataFrame:
    with open_table(path) as table:
        header, rows = table.header, [[cell.strip() for cell in row.cells] for row in table.rows]
    if len(header) == len(_POSITIONS) and header[1] in ("0", "1") and None not in map(to_number, header[2:]):
        header, rows = list(_POSITIONS), [header, *rows]  # Space Ranger 1 writes no header
    elif rows and rows[0][0] == "TYPE":
        rows = rows[1:]  # the Single Cell Portal's second header row
    elif rows and coordinates.coordinate_columns(rows[0]):
        header, rows = [below or above for above, below in zip(header, rows[0], strict=True)], rows[1:]
    frame = pd.DataFrame(rows, columns=header, dtype=object)
    frame.attrs["titles"] = table.titles
    return frame


def _read_parquet(path: Path) -> pd.DataFrame:
    import pyarrow.parquet

    with reading(path), parsing("a Parquet file"):
        check_file(path)
        with fileinput.hook_compressed(path, "rb") as file:
            table = pyarrow.parquet.ParquetFile(file).read(use_threads=False)
        frame = table.to_pandas(use_threads=False, deduplicate_objects=False)
    del table
    pyarrow.default_memory_pool().release_unused()  # or Arrow keeps several times the table's size
    return _with_text(frame)


def _read_r(path: Path) -> pd.DataFrame:
    from spotcube.io.formats.r_files import read_r_table  # rdata is slow to import

    with reading(path):
        check_file(path)
        return _with_text(read_r_table(path))


def _with_text(table: pd.DataFrame) -> pd.DataFrame:
    """With the names of the rows as a column, and text for whatever is no number."""
    if not isinstance(table.index, pd.RangeIndex):
        table = table.rename_axis([name or "" for name in table.index.names]).reset_index(allow_duplicates=True)
    columns = [
        column if pd.api.types.is_numeric_dtype(column) else pd.Series(text_index(column), column.index)
        for _, column in table.items()
    ]
    return pd.DataFrame(dict(enumerate(columns)), copy=False).set_axis([str(name) for name in table.columns], axis=1)


def rows_of_slide(table: pd.DataFrame, slide: str, slides: Sequence[str]) -> pd.DataFrame:
    """The rows about `slide` of a table that all `slides` share. Ids cannot tell, since every Visium has the same."""
    slides = list(dict.fromkeys([slide, *slides]))
    lacking = ""
    for name, column in table.items():
        column = pd.Series(text_index(column), column.index) if column.dtype != object else column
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
    if (known := pd.Index(keys, dtype=object)).is_unique and ((best := known.get_indexer(ids)) >= 0).all():
        return best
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
        if 2 * keys.nunique() >= len(keys) and (keys.dtype.kind != "f" or not (keys % 1).any()):
            is_likely = column < 2 or ID_NAME.fullmatch(names[column])
            rows = match_ids(ids, text_index(keys).tolist(), exactly=not is_likely)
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
        keys = (table if table.iloc[:, column].is_unique else table.drop_duplicates()).iloc[:, column]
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
    if table.shape[1] == 2 and table.attrs.get("titles"):
        return pd.DataFrame([list(table.columns), *table.to_numpy().tolist()], columns=["", table.attrs["titles"][-1]])
    raise InputError(f"has no header: its first row is about '{first}'. Add a row that names the columns.")


def typed(table: pd.DataFrame) -> pd.DataFrame:
    """Make numbers of the columns that read back as they were written, so that `007` and `1.10` stay text."""
    return pd.DataFrame({name: _typed(column) for name, column in table.items()}, index=table.index)


def _typed(column: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(column):
        return column
    texts = [text for text in column.unique() if text not in ("", "NA")]
    try:
        numbers = {text: float(text) for text in texts}
    except ValueError:
        return column
    if any(text not in (as_text(number), repr(number)) for text, number in numbers.items()):
        return column
    return column.map(numbers).astype(float)
