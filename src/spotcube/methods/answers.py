"""Checks of a method's answer that every task's contract makes."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from spotcube.errors import listing


def refuse_strangers(kind: str, given: Iterable[str], known: Iterable[str]) -> None:
    ids = pd.Index(given)
    if len(strangers := ids[~ids.isin(known)].unique()):
        raise ValueError(f"the method returned {kind} that it was not given: {listing(strangers)}")


def on_grid(table: pd.DataFrame, rows: pd.Index, columns: pd.Index) -> pd.DataFrame:
    """Numbers joined to `rows` and `columns` by id, with NA for whatever the method left out."""
    refuse_strangers("rows", table.index, rows)
    refuse_strangers("columns", table.columns, columns)
    joined = table.reindex(index=rows, columns=columns).astype(float)
    joined = joined.where(np.isfinite(joined))
    if joined.isna().all(axis=None):
        raise ValueError("the method estimated nothing")
    return joined
