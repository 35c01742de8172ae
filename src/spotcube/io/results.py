"""The tables that we write, and read back between stages."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic_core import to_json

from spotcube.io import slots
from spotcube.io.atomic import atomic_path
from spotcube.io.matrices import chunks

MISSING = "NA"
# A row must fit in a block, and may have a value for every gene.
_BLOCK_BYTES = 1 << 24
# So few values stay in the processor's cache, and are written twice as fast.
_WRITTEN_AT_ONCE = 4096
_NEEDS_QUOTES = re.compile(r'[\t\n\r"]')


def write_table(table: pd.DataFrame, path: Path) -> None:
    with atomic_path(path) as partial:
        table.to_csv(partial, sep="\t", index=False, na_rep=MISSING, lineterminator="\n")


def write_proportions(proportions: pd.DataFrame, path: Path) -> None:
    if set(proportions.dtypes) != {np.dtype(float)} or proportions.index.inferred_type != "string":
        write_table(proportions.rename_axis(slots.SPOT).reset_index(allow_duplicates=True), path)
        return
    values, ids = proportions.to_numpy(), proportions.index
    with atomic_path(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        file.write("\t".join(_quoted([slots.SPOT, *map(str, proportions.columns)])) + "\n")
        for rows in chunks(len(values), max(1, _WRITTEN_AT_ONCE // values.shape[1])):
            # As exact as pandas' own digits, which take ten times as long.
            text = to_json(values[rows].tolist()).decode()[2:-2].replace("NaN", MISSING).replace(",", "\t")
            file.write("\n".join(map("\t".join, zip(_quoted(list(ids[rows])), text.split("]\t["), strict=True))) + "\n")


def _quoted(texts: list[str]) -> list[str]:
    if not _NEEDS_QUOTES.search("".join(texts)):
        return texts
    return ['"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text for text in texts]


def read_text_table(path: Path) -> pd.DataFrame:
    """The inverse of `write_table`, with every value as text."""
    return pd.read_csv(path, sep="\t", dtype=object, na_filter=False)


def read_proportions(path: Path) -> pd.DataFrame:
    """The inverse of `write_proportions`: ids and labels such as `007` or `NA` stay text, numbers stay exact."""
    from pyarrow import csv

    header = pd.read_csv(path, sep="\t", header=None, nrows=1, dtype=object, na_filter=False).to_numpy()[0]
    # Labels may repeat.
    types = {str(column): "float64" if column else "string" for column in range(len(header))}
    table = csv.read_csv(
        path,
        csv.ReadOptions(column_names=list(types), skip_rows_after_names=1, use_threads=False, block_size=_BLOCK_BYTES),
        csv.ParseOptions(delimiter="\t", newlines_in_values=True),
        csv.ConvertOptions(column_types=types, null_values=[MISSING]),
    )
    ids, *numbers = (column.to_numpy() for column in table.columns)
    values = np.array(numbers, float).reshape(len(numbers), len(ids)).T
    return pd.DataFrame(values, pd.Index(ids), pd.Index(header[1:]), copy=False)
