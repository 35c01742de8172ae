"""The tables that we write, and read back between stages."""

from pathlib import Path

import pandas as pd

from spotcube.io import slots
from spotcube.io.atomic import atomic_path

MISSING = "NA"


def write_table(table: pd.DataFrame, path: Path) -> None:
    with atomic_path(path) as partial:
        table.to_csv(partial, sep="\t", index=False, na_rep=MISSING, lineterminator="\n")


def write_proportions(proportions: pd.DataFrame, path: Path) -> None:
    write_table(proportions.rename_axis(slots.SPOT).reset_index(allow_duplicates=True), path)


def read_text_table(path: Path) -> pd.DataFrame:
    """The inverse of `write_table`, with every value as text."""
    return pd.read_csv(path, sep="\t", dtype=object, na_filter=False)


def read_proportions(path: Path) -> pd.DataFrame:
    """The inverse of `write_proportions`: ids and labels such as `007` or `NA` stay text, numbers stay exact."""
    text = pd.read_csv(path, sep="\t", header=None, dtype=object, na_filter=False).to_numpy()
    values = text[1:, 1:]
    values[values == MISSING] = "nan"
    return pd.DataFrame(values.astype(float), index=pd.Index(text[1:, 0]), columns=pd.Index(text[0, 1:]))
