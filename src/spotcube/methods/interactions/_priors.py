"""Joins the genes of a user's prior knowledge to the slide's."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from spotcube.errors import UserError, listing


def spelling(names: pd.Index, genes: pd.Index, path: Path) -> dict[str, str]:
    """The slide's gene for each of `names` that has one.

    Letter case tells human genes from mouse ones, and a file may hold both. So it is ignored only if the file is in
    another case altogether, which a few names such as C3 must not hide.
    """
    names, by_letters = names.unique(), {gene.casefold(): gene for gene in genes}
    exact = {name: name for name in names[names.isin(genes)]}
    loose = {name: by_letters[name.casefold()] for name in names if name.casefold() in by_letters}
    if not loose:
        raise UserError(
            f"{path} names none of the slide's genes. It has {listing(names, 3)}; the cells have {listing(genes, 3)}."
        )
    return exact if 2 * len(exact) >= len(set(loose.values())) else loose


def respelt(table: pd.DataFrame, columns: Sequence[str], genes: pd.Index, path: Path) -> pd.DataFrame:
    """The table with the slide's names in `columns`, and NaN for the genes that the slide lacks."""
    found = spelling(pd.Index(table[list(columns)].to_numpy().ravel()), genes, path)
    return table.assign(**{column: table[column].map(found).astype(object) for column in columns})
