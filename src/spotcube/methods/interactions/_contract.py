"""What a method that finds interactions receives, and what becomes of its answer.

A method gets no reference. Its slides are single cells with integer counts, coordinates and obs['celltype'].
uns['lr_pairs'] lists the candidate `ligand` and `receptor` genes, all of which the slide has. It returns the
interactions that it calls at its own threshold: a table of `sender` and `receiver` (cell types), `ligand`, `receptor`
and `score`, which is higher for a surer call. Calls within one cell type are dropped.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

from spotcube.io import slots
from spotcube.io.answers import read_columns
from spotcube.io.datasets import cell_types, without_truth
from spotcube.io.results import read_text_table, write_table
from spotcube.methods.answers import refuse_strangers

COLUMNS = [*slots.INTERACTION, "score"]

write_result = write_table


def lr_pairs(slide: AnnData) -> pd.DataFrame:
    return slide.uns[slots.LR_PAIRS].astype(str).reset_index(drop=True)


def method_input(slide: AnnData) -> AnnData:
    return without_truth(slide, slots.CELL_TYPE, slots.LR_PAIRS)


def checked_result(calls: pd.DataFrame, slide: AnnData, reference: None) -> pd.DataFrame:
    """The surest call comes first."""
    calls = calls[COLUMNS].astype(dict.fromkeys(slots.INTERACTION, str) | {"score": float})
    refuse_strangers("cell types", [*calls["sender"], *calls["receiver"]], cell_types(slide))
    refuse_strangers("pairs", _joined(calls), _joined(lr_pairs(slide)))
    if not np.isfinite(calls["score"]).all():
        raise ValueError("the method returned a score that is not a number")
    calls = calls[calls["sender"] != calls["receiver"]].sort_values(list(slots.INTERACTION))
    calls = calls.sort_values("score", ascending=False, kind="stable").drop_duplicates(list(slots.INTERACTION))
    return calls.reset_index(drop=True)


def _joined(pairs: pd.DataFrame) -> list[str]:
    return [f"{ligand} to {receptor}" for ligand, receptor in zip(pairs["ligand"], pairs["receptor"], strict=True)]


def read_result(path: Path) -> pd.DataFrame:
    return read_text_table(path).astype({"score": float})


def read_answer(path: Path, slide: AnnData, reference: None) -> pd.DataFrame:
    return read_columns(path, COLUMNS)
