"""The tables that users' own methods write, for the tasks other than deconvolution."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from spotcube.errors import listing
from spotcube.io.source import InputError
from spotcube.io.text_tables import open_table


def read_numbers(path: Path) -> pd.DataFrame:
    """A first column of ids, and columns of numbers."""
    with open_table(path) as table:
        rows = {row.cells[0]: table.numbers(row, range(1, len(table.header))) for row in table.rows}
        return pd.DataFrame(list(rows.values()), list(rows), table.header[1:])


def read_columns(path: Path, names: Sequence[str]) -> pd.DataFrame:
    """The columns of these names, in any letter case, as text."""
    with open_table(path) as table:
        header = [name.lower() for name in table.header]
        if absent := [name for name in names if name not in header]:
            raise InputError(
                f"has no column '{absent[0]}'. It needs {listing(names)}, and has {listing(table.header)}."
            )
        places = [header.index(name) for name in names]
        return pd.DataFrame([[row.cells[place].strip() for place in places] for row in table.rows], columns=list(names))
