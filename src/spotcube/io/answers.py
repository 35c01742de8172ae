"""The tables that users' own methods write, for the tasks other than deconvolution."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from spotcube.errors import listing
from spotcube.io.contents import InputError
from spotcube.io.text_tables import open_table


def read_numbers(path: Path) -> pd.DataFrame:
    """A first column of ids, and columns of numbers."""
    with open_table(path) as table:
        rows = [(row.cells[0], table.numbers(row, range(1, len(table.header)))) for row in table.rows]
        numbers = pd.DataFrame([values for _, values in rows], [name for name, _ in rows], table.header[1:])
        for side, names in (("rows", numbers.index), ("columns", numbers.columns)):
            if names.has_duplicates:
                raise InputError(f"has several {side} for {listing(names[names.duplicated()].unique(), 3)}. Keep one.")
        return numbers


def read_columns(path: Path, names: Sequence[str]) -> pd.DataFrame:
    """The columns of these names, in any letter case, as text."""
    with open_table(path) as table:
        header = [name.lower() for name in table.header]
        if absent := [name for name in names if name not in header]:
            raise InputError(
                f"has no column '{absent[0]}'. It needs {listing(names)}, and has {listing(table.header)}."
            )
        if repeated := [name for name in names if header.count(name) > 1]:
            raise InputError(f"has two columns called '{repeated[0]}'. Rename one.")
        places = [header.index(name) for name in names]
        return pd.DataFrame([[row.cells[place].strip() for place in places] for row in table.rows], columns=list(names))
