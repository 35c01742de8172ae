"""Our own form of cells and slides, in memory and as .h5ad."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import anndata
import h5py
import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from spotcube import __version__
from spotcube.io import slots
from spotcube.io.atomic import atomic_path
from spotcube.io.columns import unique_index
from spotcube.io.contents import InputError
from spotcube.io.files import reading
from spotcube.io.matrices import row_totals
from spotcube.io.sections import has_sections, lattice_apart, name_sections, places_apart, section_codes

FORMAT_VERSION = 1


def stamp(data: AnnData, settings: Mapping[str, Any], seed: int | None = None) -> None:
    """Record how `data` was made. Settings are stored as JSON text, since their keys may be users' labels."""
    record: dict[str, Any] = {"settings": json.dumps(settings, default=str)}
    if seed is not None:
        record["seed"] = seed
    data.uns[slots.SPOTCUBE] = {**data.uns.get(slots.SPOTCUBE, {}), **record}


def stamped_settings(data: AnnData) -> dict[str, Any]:
    return json.loads(data.uns.get(slots.SPOTCUBE, {}).get("settings", "{}"))


def write_dataset(data: AnnData, path: Path) -> None:
    _complete(data)
    with atomic_path(path) as partial, anndata.settings.override(allow_write_nullable_strings=True):
        data.write_h5ad(partial)


def _complete(data: AnnData) -> None:
    versions = {"format_version": FORMAT_VERSION, "version": __version__}
    data.uns[slots.SPOTCUBE] = {**data.uns.get(slots.SPOTCUBE, {}), **versions}
    label_shares(data)
    if slots.SPATIAL in data.obsm or slots.PROPORTIONS in data.obsm:
        name_sections(data)


def read_dataset(path: Path) -> AnnData:
    """Open a file that `write_dataset` wrote. Users' files go through `spotcube.io.inputs`."""
    data = anndata.read_h5ad(path)
    with reading(path):
        check_format_version(data.uns.get(slots.SPOTCUBE, {}))
    return data


def read_without_genes(path: Path, totals: sparse.csr_matrix | None = None) -> AnnData:
    """The obs, obsm and uns of such a file, which on a large slide are a small part of it."""
    with h5py.File(path) as file:
        data = AnnData(totals, **{name: anndata.io.read_elem(file[name]) for name in ("obs", "obsm", "uns")})
    with reading(path):
        check_format_version(data.uns.get(slots.SPOTCUBE, {}))
    return data


def read_outline(path: Path) -> AnnData:
    """Those, with each spot's total in place of its counts."""
    with h5py.File(path) as file:
        totals = row_totals(sparse.csr_matrix(anndata.io.read_elem(file["X"])))
    return read_without_genes(path, sparse.csr_matrix(totals[:, None]))


@contextmanager
def annotating(path: Path) -> Iterator[AnnData]:
    """Yield a file's obs, obsm and uns, and save them in place. That is not atomic, so it is only for a staged copy."""
    yield (data := read_without_genes(path))
    _complete(data)
    data.strings_to_categoricals()
    with h5py.File(path, "r+") as file, anndata.settings.override(allow_write_nullable_strings=True):
        for name, part in {"obs": data.obs, "obsm": dict(data.obsm), "uns": dict(data.uns)}.items():
            anndata.io.write_elem(file, name, part)


def read_spot_columns(path: Path) -> pd.DataFrame:
    """The obs of such a file, without the cost of the rest."""
    with h5py.File(path) as file:
        return anndata.io.read_elem(file["obs"])


def check_format_version(record: Mapping[str, Any]) -> None:
    if record.get("format_version", FORMAT_VERSION) > FORMAT_VERSION:
        raise InputError(f"written by a newer spotcube ({record.get('version')}). Upgrade spotcube to open it.")


def cell_types(cells: AnnData) -> list[str]:
    """The labels in use, in the order that all our tables give them."""
    return sorted(cells.obs[slots.CELL_TYPE].astype(str).unique())


def set_truth(slide: AnnData, cell_shares: pd.DataFrame, rna_shares: pd.DataFrame | None = None) -> None:
    """Store tables of spots by cell types, joined to the slide by id."""
    slide.uns[slots.CELL_TYPE_NAMES] = np.array(cell_shares.columns, dtype=object)
    slide.obsm[slots.PROPORTIONS] = cell_shares.loc[slide.obs_names].to_numpy(float)
    if rna_shares is not None:
        slide.obsm[slots.RNA_PROPORTIONS] = rna_shares.loc[slide.obs_names, cell_shares.columns].to_numpy(float)
    label_shares(slide)


def label_shares(slide: AnnData) -> None:
    """Copy the truth and the estimates to tables. Their headers become HDF5 keys, so `L2/3` is `L2_3` there."""
    for slot, name in slots.TABLES.items():
        if slots.CELL_TYPE_NAMES in slide.uns and (table := truth_table(slide, slot)) is not None:
            slide.obsm[name] = with_plain_headers(table)


def with_plain_headers(table: pd.DataFrame) -> pd.DataFrame:
    keys = table.columns.str.replace(r"/|^\.$|^_index$|^$", "_", regex=True)
    return table.set_axis(unique_index(keys), axis=1).copy()


def truth_table(slide: AnnData, slot: str = slots.PROPORTIONS) -> pd.DataFrame | None:
    if slot not in slide.obsm:
        return None
    names = [str(name) for name in slide.uns[slots.CELL_TYPE_NAMES]]
    return pd.DataFrame(np.asarray(slide.obsm[slot], float), index=slide.obs_names, columns=names)


def without_truth(slide: AnnData, *shown: str) -> AnnData:
    """What a method may see: the spots that have counts, their ids and coordinates, and `shown` of obs and uns.

    Several sections are named in obs, and lie so far apart that no method can take their spots for neighbours.
    """
    blind = AnnData(
        slide.X,
        obs=slide.obs[[name for name in shown if name in slide.obs]].copy(),
        var=pd.DataFrame(index=slide.var_names),
        uns={name: slide.uns[name] for name in shown if name in slide.uns},
    )
    if slots.SPATIAL in slide.obsm:
        blind.obsm[slots.SPATIAL] = places_apart(slide)
    if has_sections(slide):
        blind.obs[slots.SECTION] = slide.obs[slots.SECTION]
        if slots.LATTICE[0] in blind.obs:
            blind.obs[slots.LATTICE[0]] = lattice_apart(slide.obs[slots.LATTICE[0]], section_codes(slide))
    has_counts = depth(blind) > 0
    return blind if has_counts.all() else blind[has_counts].copy()


def target_genes(slide: AnnData) -> pd.Index:
    return pd.Index([str(gene) for gene in slide.uns[slots.TARGET_GENES]], dtype=object)


def depth(data: AnnData) -> np.ndarray:
    """Total counts per cell or spot."""
    return row_totals(sparse.csr_matrix(data.X))
