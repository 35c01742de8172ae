"""Any supported file or folder, as one checked AnnData. Every command reads its inputs through here."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd
from anndata import AnnData

from spotcube.errors import UserError
from spotcube.io import slots
from spotcube.io.assemble import add_metadata, assemble, name_columns, truth_of
from spotcube.io.counts import choose_counts
from spotcube.io.datasets import cell_types, depth
from spotcube.io.files import reading
from spotcube.io.formats.dispatch import open_source, split_name
from spotcube.io.metadata import read_metadata
from spotcube.io.shares import checked_truth, read_shares
from spotcube.io.source import InputError
from spotcube.io.text_tables import TABLE_SUFFIXES


def read_counts(
    path: Path,
    *,
    annot: str | None = None,
    metadata: Path | None = None,
    counts_layer: str | None = None,
    sample_key: str | None = None,
    region_key: str | None = None,
) -> AnnData:
    """Our form of the file, with all its cells or spots: what `spotcube convert` writes.

    X is CSR integer counts, and ids are unique text. obs['celltype'], obs['sample'] and obs['region'] come from the
    columns named, which may be in the `metadata` table. obsm has the coordinates and the truth, if the file has them.
    `spotcube.io.notes.notes` tells where the counts were found, and what was dropped.
    """
    keys = {slots.CELL_TYPE: annot, slots.SAMPLE: sample_key, slots.REGION: region_key}
    return _read(Path(path), keys, metadata, counts_layer)


def read_reference(
    path: Path,
    *,
    annot: str = "celltype",
    metadata: Path | None = None,
    counts_layer: str | None = None,
    sample_key: str | None = None,
    region_key: str | None = None,
    covariates: Sequence[str] = (),
    allow_log: bool = False,
) -> AnnData:
    """As `read_counts`, with only the cells that have a label and counts, and only the obs columns asked for.

    With `allow_log`, a file that has no counts gives its log values, and uns['spotcube']['values'] is 'log'.
    """
    keys = {slots.CELL_TYPE: annot, slots.SAMPLE: sample_key, slots.REGION: region_key}
    keys = {slot: key for slot, key in [*zip(covariates, covariates, strict=True), *keys.items()] if key is not None}
    cells = _read(Path(path), keys, metadata, counts_layer, as_reference=True, allow_log=allow_log)
    cells.obs = cells.obs[list(keys)].copy()
    types = cell_types(cells)
    if len(types) < 2:
        found = f"a single cell type, '{types[0]}'," if types else "no cell with both counts and a label"
        raise UserError(f"{path}: has {found} in '{annot}'. A reference needs two types or more: check annot.")
    if len(types) == cells.n_obs > 10:
        raise UserError(f"{path}: every cell has its own value in '{annot}', so these are not cell types: check annot.")
    for slot in cells.obs.columns:
        if missing := int(cells.obs[slot].isna().sum()):
            raise UserError(
                f"{path}: '{keys[slot]}' is missing for {missing:,} labelled cells. Fill it in, or remove those cells."
            )
    return cells


def read_slide(path: Path, *, metadata: Path | None = None, counts_layer: str | None = None) -> AnnData:
    """As `read_counts`: empty spots are kept, and so are the truth and obs['region']."""
    return read_counts(path, metadata=metadata, counts_layer=counts_layer)


def read_truth(path: Path) -> pd.DataFrame:
    """Spots by cell types, from a slide or a table. The index is a RangeIndex if a table has no ids.

    A spot with no counts gets a row of zeros, as one with no cells has, since no method can know it.
    """
    path = Path(path)
    if not path.is_dir() and split_name(path)[1] in ("", *TABLE_SUFFIXES):
        with reading(path):
            return checked_truth(read_shares(path))[0]
    with open_source(path) as source:
        if (truth := truth_of(source)) is None:
            raise InputError(
                f"holds no truth: neither obsm['{slots.PROPORTIONS}'] nor synthspot's composition."
                " Give a simulated slide, or a table of spots by cell types."
            )
        with suppress(InputError):  # a truth needs no counts beside it
            counts = assemble(source, choose_counts(source.matrices, None), as_reference=False)
            truth.loc[counts.obs_names[depth(counts) == 0]] = 0.0
        return truth


def dataset_name(path: Path) -> str:
    """A file's name without its format's suffixes, or a folder's name."""
    path = Path(path)
    if path.is_dir():
        return path.name if path.name not in ("", "..") else path.resolve().name
    return split_name(path)[0]


def _read(
    path: Path,
    keys: Mapping[str, str | None],
    metadata: Path | None,
    counts_layer: str | None,
    as_reference: bool = False,
    allow_log: bool = False,
) -> AnnData:
    table = None if metadata is None else read_metadata(Path(metadata))
    with open_source(path, table, [key for key in keys.values() if key]) as source:
        choice = choose_counts(source.matrices, counts_layer, allow_log)
        source.matrices = []  # frees the others
        if metadata is not None and table is not None:
            add_metadata(source, table, Path(metadata))
        name_columns(source, keys)
        return assemble(source, choice, as_reference)
