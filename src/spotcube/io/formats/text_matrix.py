"""A matrix of counts as CSV or TSV, either way round. It is read a row at a time, and never held dense."""

import re
from collections.abc import Collection
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from spotcube.errors import listing
from spotcube.io.contents import Contents, Expression, InputError, Request, only_matrix
from spotcube.io.coordinates import coordinate_columns
from spotcube.io.files import MAX_CELLS, MAX_STORED_VALUES, check_size
from spotcube.io.formats.orientation import corner_says_genes, rows_are_genes
from spotcube.io.formats.reader import Reader, suffix_of
from spotcube.io.metadata import find_id_column, typed
from spotcube.io.text_tables import (
    MISSING,
    SAMPLE_LINES,
    TABLE_SUFFIXES,
    THOUSANDS,
    TOTAL,
    Row,
    Table,
    open_table,
    to_number,
)

_ZEROS = frozenset({"0", "0.0"})
_MOLECULE_COLUMNS = frozenset({"x_location", "global_x", "transcript_id"})
_CELL_TABLE_COLUMNS = frozenset({"transcript_counts", "min_x"})
_NOT_A_MATRIX = "is a list of molecules or of counts, with many rows for each gene. Name the matrix of cells by genes."


def read_cell_rows(path: Path, described: Collection[str]) -> tuple[pd.DataFrame, Expression]:
    """A table with a row for each cell, whose columns are genes except for text, coordinates and those `described`."""
    with open_table(path) as table:
        sample = list(islice(table.rows, SAMPLE_LINES))
        text = _described_columns(table, sample, described)
        numeric = sorted(set(range(len(table.header))) - set(text))
        if not sample or not numeric:
            raise InputError("holds no counts: it needs a row for each cell, and a column for each gene.")
        table.rows = (row for row in table.rows if not TOTAL.fullmatch(row.cells[0]))
        texts, values = _read_rows(table, [row for row in sample if not TOTAL.fullmatch(row.cells[0])], text, numeric)
    genes = pd.Index([table.header[column] for column in numeric], dtype=object)
    if TOTAL.fullmatch(genes[-1]):
        values, genes = values[:, :-1], genes[:-1]
    obs = pd.DataFrame(texts, columns=[table.header[column] for column in text], dtype=object)
    return obs, Expression(values, pd.DataFrame(index=genes))


def read_text_matrix(path: Path, request: Request, cells_in_rows: bool = False) -> Contents:
    """A table of cells may hold the labels and coordinates beside its genes."""
    with open_table(path) as table:
        sample = list(islice(table.rows, SAMPLE_LINES))
        if not sample or len(table.header) < 2:
            raise InputError("is not a matrix: it needs a header row, a first column of names, and values.")
        if _MOLECULE_COLUMNS & set(table.header):
            raise InputError(_NOT_A_MATRIX)
        if _CELL_TABLE_COLUMNS & set(table.header):
            raise InputError("is a platform's table about its cells or spots, and holds no counts. Name its folder.")
        id_column, described = _text_columns(table, sample, request.columns)
        numeric = sorted(set(range(len(table.header))) - {id_column, *described})
        if not numeric:
            raise InputError("holds no counts: it has no column of numbers. A table of labels goes in as metadata.")
        texts, values = _read_rows(table, sample, [id_column, *described], numeric)
        about_rows = pd.DataFrame(texts, dtype=object).set_index(0).rename_axis(None)
        about_rows.columns = pd.Index([table.header[column] for column in described])
        about_columns = pd.DataFrame(index=pd.Index([table.header[column] for column in numeric], dtype=object))

        notes = [f"Skipped the title: {listing(table.titles, 2)[:200]}"] if table.titles else []
        if TOTAL.fullmatch(about_rows.index[-1]):
            values, about_rows = values[:-1], about_rows.iloc[:-1]
            notes.append("Dropped the last row, of totals.")
        if TOTAL.fullmatch(about_columns.index[-1]):
            values, about_columns = values[:, :-1], about_columns.iloc[:-1]
            notes.append("Dropped the last column, of totals.")
        if not all(values.shape):
            raise InputError("holds no counts, only totals.")
        if len(about_rows) >= 10 and 2 * about_rows.index.nunique() <= len(about_rows) and len(table.header) < 20:
            raise InputError(_NOT_A_MATRIX)
        genes_in_rows, evidence = (
            (False, "the file's name")
            if cells_in_rows
            else _orient(table.header[id_column], about_rows.index, about_columns.index, request.table)
        )
        obs, var = (about_columns, about_rows) if genes_in_rows else (typed(about_rows), about_columns)
        check_size(len(obs), len(var), values.nnz)
    notes.append(f"Read the rows as {'genes' if genes_in_rows else 'cells or spots'}, going by {evidence}.")
    expression = Expression(values.T.tocsr() if genes_in_rows else values, var)
    return Contents(obs, only_matrix("the table", expression), notes=notes)


def _is_text(sample: list[Row], column: int) -> bool:
    cells = [cell for row in sample if (cell := row.cells[column].strip()) not in MISSING]
    return 2 * sum(to_number(cell) is None and not re.fullmatch(r"[\d\W]+", cell) for cell in cells) > len(cells)


def _described_columns(table: Table, sample: list[Row], asked_columns: Collection[str]) -> list[int]:
    """The columns that hold no counts."""
    width, named = len(table.header), {*asked_columns, *coordinate_columns(table.header), "fov"}
    edges = {*range(min(width, 20)), *range(max(0, width - 20), width)}
    return [
        column
        for column, name in enumerate(table.header)
        if name in named or (column in edges and _is_text(sample, column))
    ]


def _text_columns(table: Table, sample: list[Row], asked_columns: Collection[str]) -> tuple[int, list[int]]:
    """The column of the rows' names, and the others that hold no counts."""
    described = [column for column in _described_columns(table, sample, asked_columns) if column]
    first = [row.cells[0].strip() for row in sample]
    if _is_text(sample, 0):
        return 0, described
    is_numbering = any(first == [str(start + row) for row in range(len(first))] for start in (0, 1))
    if is_numbering and described[:1] == [1] and len({row.cells[1] for row in sample}) > 0.9 * len(sample):
        return 1, [0, *described[1:]]
    if not is_numbering and table.header[0] and corner_says_genes(table.header[0]) is None:
        for column in described:
            if (
                column != 1
                and table.header[column] not in asked_columns
                and corner_says_genes(table.header[column]) is not None
            ):
                return column, [other for other in described if other != column]
    if len(set(first)) < len(first) and corner_says_genes(table.header[0]) is None:
        raise InputError(f"its first column holds {listing(first, 3)}, not names. Add a column of gene or cell names.")
    return 0, described


def _read_rows(
    table: Table, sample: list[Row], text_columns: list[int], numeric: list[int]
) -> tuple[list[list[str]], sparse.csr_matrix]:
    texts, indices, values, starts = [], [], [], [0]
    thousands = _Thousands()
    position = np.zeros(len(table.header), np.int32)
    position[numeric] = np.arange(len(numeric))
    for row in chain(sample, table.rows):
        cells = row.cells
        # Most values are zero, and comparing text is far quicker than parsing it.
        used = [column for column in numeric if cells[column] not in _ZEROS]
        numbers = table.numbers(row, used)
        if np.isnan(numbers).any():
            name = table.header[used[np.isnan(numbers).argmax()]]
            raise InputError(f"line {row.line}, column '{name}' is empty or NaN. Write 0 where nothing was counted.")
        thousands.see(row, numeric)
        texts.append([cells[column].strip() for column in text_columns])
        indices.append(position[used])
        narrow = numbers.astype(np.float32)
        values.append(narrow if (narrow == numbers).all() else numbers)
        starts.append(starts[-1] + len(used))
        if len(texts) > MAX_CELLS or starts[-1] > MAX_STORED_VALUES:
            check_size(len(texts), 0, starts[-1])
    thousands.check()
    joined = np.concatenate(values)
    del values
    return texts, sparse.csr_matrix((joined, np.concatenate(indices), starts), (len(texts), len(numeric)))


class _Thousands:
    """`1,234` or `1.234` may be over a thousand, unless that mark is a decimal one somewhere in the file."""

    def __init__(self) -> None:
        self.marks = {",", "."}
        self.doubts: dict[str, str] = {}

    def see(self, row: Row, numeric: list[int]) -> None:
        line = "".join(row.cells[1:]) if self.marks else ""
        for mark in [mark for mark in self.marks if mark in line]:
            marked = [cell.strip() for column in numeric if mark in (cell := row.cells[column])]
            if not all(map(THOUSANDS.fullmatch, marked)):
                self.marks.remove(mark)
                self.doubts.pop(mark, None)
            elif marked:
                self.doubts.setdefault(mark, f"line {row.line}: '{marked[0]}'")

    def check(self) -> None:
        for doubt in self.doubts.values():
            raise InputError(f"{doubt} is ambiguous. Save numbers with no thousands separators.")


def _orient(corner: str, rows: pd.Index, columns: pd.Index, metadata: pd.DataFrame | None) -> tuple[bool, str]:
    if metadata is not None:
        in_rows, in_columns = ((find_id_column(metadata, ids)[1] >= 0).mean() for ids in (rows, columns))
        if max(in_rows, in_columns) > 0.5 and not min(in_rows, in_columns):
            return in_columns > in_rows, "the ids in the metadata"
    by_names, by_corner = rows_are_genes(rows.tolist(), columns.tolist()), corner_says_genes(corner)
    if by_corner is not None and by_names in (None, by_corner):
        return by_corner, f"the first column's name, '{corner}'"
    if by_names is not None and by_corner is None:
        return by_names, "their names"
    cause = (
        f"its first column is called '{corner}', which its names belie" if by_corner is not None else "no name tells"
    )
    raise InputError(
        f"it is ambiguous whether its rows ({listing(rows, 3)}) or its columns ({listing(columns, 3)}) are the genes:"
        f" {cause}. Name the first column `gene` or `cell` after what it holds, or give a metadata table."
    )


READER = Reader(lambda path: suffix_of(path) in TABLE_SUFFIXES, read_text_matrix)
