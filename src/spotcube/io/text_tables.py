"""CSV and TSV as people and spreadsheets save them, as rows of text."""

import csv
import fileinput
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from spotcube.io.contents import InputError
from spotcube.io.files import check_file, parsing, reading

COMPRESSED = (".gz", ".bz2")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".tab")
MISSING = frozenset({"", "NA", "NaN", "nan", "N/A", "n/a", "#N/A", "<NA>", "NULL"})
SAMPLE_LINES = 40
TOTAL = re.compile(r"(?i)(?:grand )?totals?|sum")
THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")

_DELIMITERS = "\t;,| "  # on a tie the first wins, since the later ones also occur within values
_RUN = 8
_QUOTED = re.compile(r"\"[^\"]*\"|[\"']")
_QUOTED_OR_BARE_NA = re.compile(r'("[^"]*")|(?<![^\t;, ])NA(?![^\t;, \n])')


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass
class Table:
    header: list[str]  # as wide as the rows: R leaves out the name of the first column, and here it is ""
    rows: Iterator[Row]
    titles: list[str]  # the lines that were skipped above the header
    header_line: int
    delimiter: str

    def numbers(self, row: Row, columns: Iterable[int]) -> np.ndarray:
        """The row's values in `columns`, with NaN for a missing one."""
        try:
            return np.array([row.cells[column] for column in columns], dtype=float)
        except ValueError:
            return np.array([self._number(row, column) for column in columns])

    def _number(self, row: Row, column: int) -> float:
        if (number := to_number(row.cells[column])) is None:
            raise InputError(
                f"line {row.line}, column '{self.header[column]}': '{row.cells[column][:40]}' is not a number."
                " Write plain numbers, with no units or thousands separators, under one header row."
            )
        return number


def to_number(text: str) -> float | None:
    """NaN for a missing value, and None for anything else that is not a number. A comma is a decimal mark."""
    try:
        return np.nan if text.strip() in MISSING else float(text.replace(",", ".").replace("_", " "))
    except ValueError:
        return None


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    with reading(path):
        check_file(path)
        with parsing("a text file"), fileinput.hook_compressed(path, "r", encoding="utf-8-sig") as file:
            try:
                yield file
            except UnicodeDecodeError:
                raise InputError(
                    "is not UTF-8 text. Save it as UTF-8 ('CSV UTF-8' in Excel); a gzip file's name must end in .gz."
                ) from None


@contextmanager
def open_table(path: Path) -> Iterator[Table]:
    """Stream a table, without its title and blank rows. An InputError raised in the block is given the file's name."""
    with open_text(path) as file:
        try:
            yield _find_table(file)
        except csv.Error as error:
            raise InputError(f"is not a CSV or TSV table ({error}). Look for a quote that is not closed.") from None


def header_of(path: Path) -> list[str]:
    with open_table(path) as table:
        return table.header


def _find_table(file: Iterator[str]) -> Table:
    head: list[str] = []
    while len(head) < 1000 and sum(map(_has_text, head)) < SAMPLE_LINES and (more := list(islice(file, 10))):
        head += more
    if not any(map(_has_text, head)):
        raise InputError("the file is empty: it has only blank lines.")
    delimiter = _delimiter(head)
    sample = list(_rows(head, delimiter, strict=False))
    start, width = _find_header([row.cells for row in sample])
    skipped = sample[start].line - 1
    lines: Iterable[str] = chain(head[skipped:], file)
    if re.fullmatch(r'"[^"]*"(?:[\t;, ]"[^"]*")*\s*', head[skipped]):
        # R quotes all text, so there a bare NA is a missing value and "NA" is a label.
        lines = (_without_bare_na(line, delimiter) for line in lines)
    rows = _rows(lines, delimiter, skipped)
    header = [name.strip() for name in next(rows).cells]
    if len(header) == _usual_width([row.cells for row in sample[start:]]) - 1:
        header = ["", *header]
    titles = [" ".join(row.cells).strip() for row in sample[:start]]
    return Table(header[:width], _aligned(rows, width), titles, skipped + 1, delimiter)


def _has_text(line: str) -> bool:
    return bool(line.strip('\t;, \n"'))


def _without_bare_na(line: str, delimiter: str) -> str:
    blank = '""' if delimiter == " " else ""
    return _QUOTED_OR_BARE_NA.sub(lambda found: found[1] or blank, line) if "NA" in line else line


def _rows(lines: Iterable[str], delimiter: str, skipped: int = 0, strict: bool = True) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    last = 0
    for cells in reader:
        if any(cell.strip() for cell in cells):
            yield Row(skipped + last + 1, cells)
        last = reader.line_num


def _usual_width(rows: list[list[str]]) -> int:
    widths = Counter(len(cells) for cells in rows if not (len(cells) == 1 and cells[0].startswith("#"))) or Counter([1])
    return max(widths, key=lambda width: (widths[width], width))


def _delimiter(head: list[str]) -> str:
    """Sniffed from the first run of lines that has one, since titles come before that run."""
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    lines = _QUOTED.sub("text", "".join(filter(_has_text, head))).splitlines()
    # A few names with a space do not split a list into two columns.
    allowed = _DELIMITERS if 2 * sum(" " in line for line in lines) > len(lines) else _DELIMITERS.replace(" ", "")
    for start in range(len(lines)):
        with suppress(csv.Error):
            return sniffer.sniff("\n".join(lines[start : start + _RUN]), allowed).delimiter
    return "\t"  # one column


def _find_header(rows: list[list[str]]) -> tuple[int, int]:
    """The first row that names most columns, and the table's width without the empty ones that spreadsheets add."""
    usual = _usual_width(rows)
    filled = [[index for index, cell in enumerate(cells) if cell.strip()] for cells in rows]
    width = max(used[-1] + 1 for cells, used in zip(rows, filled, strict=True) if len(cells) == usual)
    for start, cells in enumerate(rows):
        is_title = cells[0].startswith("# ") or (filled[start] == [0] and width > 1)
        # R's header is a cell short, and so may be a title above the real one.
        is_title |= len(cells) < usual and _is_header_above_numbers(rows[start + 1 : start + 3])
        if not is_title and len(cells) >= width - 1 and filled[start][-1] < usual and 2 * len(filled[start]) >= width:
            return start, width
    raise InputError("has no header row: no line names the columns of the lines below it.")


def _is_header_above_numbers(rows: list[list[str]]) -> bool:
    has_numbers = [any(cell and to_number(cell) is not None for cell in cells[1:]) for cells in rows]
    return has_numbers == [False, True] and not MISSING.intersection(rows[1][1:])


def _aligned(rows: Iterator[Row], width: int) -> Iterator[Row]:
    for row in rows:
        if len(row.cells) != width:
            if len(row.cells) < width or any(cell.strip() for cell in row.cells[width:]):
                raise InputError(
                    f"line {row.line} has {len(row.cells):,} values where the table has {width:,} columns."
                    " The file may be truncated, or hold a note or a value with an unquoted separator."
                )
            del row.cells[width:]
        yield row
