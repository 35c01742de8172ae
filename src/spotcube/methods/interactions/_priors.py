"""Joins the genes of a user's prior knowledge to the slide's."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from spotcube.errors import UserError, listing
from spotcube.io.genes import gene_spellings


def spelling(names: pd.Index, genes: pd.Index, path: Path) -> dict[str, str]:
    """The slide's gene for each of `names` that has one."""
    if not (found := gene_spellings(names := names.unique(), genes)):
        raise UserError(
            f"{path} names none of the slide's genes. It has {listing(names, 3)}; the cells have {listing(genes, 3)}."
        )
    return found


def respelt(table: pd.DataFrame, columns: Sequence[str], genes: pd.Index, path: Path) -> pd.DataFrame:
    """The table with the slide's names in `columns`, and NaN for the genes that the slide lacks."""
    found = spelling(pd.Index(table[list(columns)].to_numpy().ravel()), genes, path)
    return table.assign(**{column: table[column].map(found).astype(object) for column in columns})
