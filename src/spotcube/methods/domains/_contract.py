"""What a method that finds domains receives, and what becomes of its answer.

A method gets no reference. Its slides hold integer counts, coordinates, no empty spot, and uns['n_domains'], the number
of domains to find. A slide on one lattice also has obs['array_row'] and obs['array_col']; others, such as single cells,
have not. It returns what `answer` makes of each spot's label, and may leave out spots that it cannot place.
"""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd
from anndata import AnnData

from spotcube.io import slots
from spotcube.io.answers import read_columns
from spotcube.io.datasets import without_truth
from spotcube.io.results import MISSING, read_text_table, write_proportions
from spotcube.methods.answers import refuse_strangers

write_result = write_proportions


def answer(labels: Iterable[object], spots: pd.Index) -> pd.DataFrame:
    return pd.DataFrame({slots.DOMAIN: list(labels)}, spots)


def method_input(slide: AnnData) -> AnnData:
    return without_truth(slide, *slots.LATTICE, slots.N_DOMAINS)


def checked_result(table: pd.DataFrame, slide: AnnData, reference: None) -> pd.DataFrame:
    """Domains are numbered from 1, in order of their first spot."""
    refuse_strangers("spots", table.index, slide.obs_names)
    codes = pd.factorize(table[slots.DOMAIN].reindex(slide.obs_names))[0]
    if (codes < 0).all():
        raise ValueError("the method placed no spot")
    return answer(codes + 1, slide.obs_names).astype("Int64").mask((codes < 0)[:, None])


def read_result(path: Path) -> pd.DataFrame:
    labels = read_text_table(path).set_index(slots.SPOT)
    return labels.mask(labels == MISSING)


def read_answer(path: Path, slide: AnnData, reference: None) -> pd.DataFrame:
    labels = read_columns(path, [slots.SPOT, slots.DOMAIN]).set_index(slots.SPOT)
    return labels.mask(labels.isin(["", MISSING]))
