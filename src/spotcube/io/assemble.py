"""From what a reader found to our form: one matrix of counts, unique ids, and checked coordinates and truth."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from spotcube.errors import listing
from spotcube.io import coordinates, slots
from spotcube.io.columns import as_labels, labels_in, text_index, unique_index, writable
from spotcube.io.counts import Choice
from spotcube.io.files import reading
from spotcube.io.gene_names import DATE, merge_genes
from spotcube.io.matrices import keep_rows, row_totals
from spotcube.io.metadata import join_metadata
from spotcube.io.notes import add_note, count_of, notes
from spotcube.io.shares import checked_truth
from spotcube.io.source import InputError, Source

_FOUND = "Found the counts in"
_PARAMS = {slots.CELL_TYPE: "annot", slots.SAMPLE: "sampleID", slots.REGION: "region_var"}
_FEATURE_TYPES = ("feature_types", "feature_type", "Type")


def add_metadata(source: Source, table: pd.DataFrame, path: Path) -> None:
    """The table's columns and coordinates win over the file's own."""
    joined, absent = join_metadata(table, text_index(source.obs.index), path)
    if replaced := [name for name in joined.columns if name in source.obs.columns]:
        source.notes.append(f"Took from the metadata, in place of the file's own: {listing(replaced)}.")
    if absent:
        source.notes.append(f"The metadata has no row for {absent:,} of the {len(joined):,} ids.")
    source.obs = source.obs.drop(columns=replaced).assign(**{name: joined[name].to_numpy() for name in joined.columns})
    with reading(path):
        if (found := coordinates.from_columns(joined)) is not None:
            source.obsm[slots.SPATIAL] = found


def name_columns(source: Source, keys: Mapping[str, str | None]) -> None:
    """Fill each of our obs slots from the column that the user named for it."""
    obs = source.obs.loc[:, ~source.obs.columns.duplicated()]
    if slots.REGION not in obs and slots.DOMAIN in obs:
        obs = obs.assign(**{slots.REGION: obs[slots.DOMAIN]})
    filled = {slot: as_labels(obs[slot]) for slot in (slots.CELL_TYPE, slots.REGION) if slot in obs}
    filled |= {
        slot: labels_in(obs, key, _PARAMS.get(slot, "covariates")) for slot, key in keys.items() if key is not None
    }
    source.obs = obs.assign(**filled)


def truth_of(source: Source) -> pd.DataFrame | None:
    if slots.PROPORTIONS not in source.obsm:
        return None
    shares = source.obsm[slots.PROPORTIONS]
    names = shares.columns if isinstance(shares, pd.DataFrame) else source.uns.get(slots.CELL_TYPE_NAMES)
    if names is None or shares.shape != (len(source.obs), len(names)):
        raise InputError(
            f"its truth, obsm['{slots.PROPORTIONS}'], needs one name per column in uns['{slots.CELL_TYPE_NAMES}']."
        )
    values = _as_floats(shares, "its truth")
    truth, found = checked_truth(pd.DataFrame(values, unique_index(text_index(source.obs.index)), text_index(names)))
    source.notes += found
    return truth


def assemble(source: Source, choice: Choice, as_reference: bool) -> AnnData:
    """A reference loses its unlabelled and empty cells, and has one column per gene symbol."""
    matrix, var, cells = choice.expression
    if matrix.shape != (len(source.obs if cells is None else cells), len(var)):
        raise InputError(f"is damaged: {choice.matrix.place} is not of the size of its lists of cells and genes.")
    truth = None if as_reference else truth_of(source)
    if truth is not None:
        _store_truth(source, truth)
    matrix, rows = _in_order_of_cells(source, matrix, cells)
    matrix, var = _only_genes(source, matrix, var.set_axis(text_index(var.index)))
    matrix, var, merged = merge_genes(matrix, var, by_symbol=as_reference)
    source.notes += merged
    if dates := [name for name in var.index if DATE.fullmatch(name)]:
        source.notes.append(f"A spreadsheet made dates of {count_of(len(dates), 'gene name')}: {listing(dates, 3)}.")

    keep = np.ones(len(rows), bool) if source.unwanted is None else ~source.unwanted[rows]
    if as_reference:
        keep = _usable_cells(source, source.obs[slots.CELL_TYPE].iloc[rows], row_totals(matrix), keep)
    matrix, rows = keep_rows(matrix, keep), rows[keep]
    matrix.eliminate_zeros()
    matrix.sum_duplicates()

    obs = _obs(source, rows)
    obsm = {} if as_reference else {name: _take(value, rows, obs.index) for name, value in source.obsm.items()}
    obsm.pop(slots.SPATIAL, None)
    if (positions := _positions(source, rows, obs)) is not None:
        obsm[slots.SPATIAL] = positions
    uns = {name: value for name, value in source.uns.items() if name == slots.SPOTCUBE or not as_reference}
    data = AnnData(matrix, obs=obs, var=writable(var)[0], obsm=obsm, uns=uns)
    _record(data, choice, source.notes)
    return data


def _store_truth(source: Source, truth: pd.DataFrame) -> None:
    """As `set_truth` lays it out, but before the ids are final."""
    source.obsm[slots.PROPORTIONS] = truth.to_numpy()
    source.uns[slots.CELL_TYPE_NAMES] = truth.columns.to_numpy(object)
    if (rna := source.obsm.get(slots.RNA_PROPORTIONS)) is not None:
        what = f"obsm['{slots.RNA_PROPORTIONS}']"
        rna = _as_floats(rna.reindex(columns=truth.columns) if isinstance(rna, pd.DataFrame) else rna, what)
        if rna.shape != truth.shape:
            raise InputError(f"{what} is not of the shape of obsm['{slots.PROPORTIONS}']. Mend or remove it.")
        source.obsm[slots.RNA_PROPORTIONS] = rna


def _in_order_of_cells(
    source: Source, matrix: sparse.csr_matrix, cells: pd.Index | None
) -> tuple[sparse.csr_matrix, np.ndarray]:
    """The matrix in the order of obs, and its rows' positions there."""
    ids = text_index(source.obs.index)
    if cells is None or cells.equals(ids):
        return matrix, np.arange(len(ids))
    rows = ids.get_indexer(cells) if ids.is_unique else np.array([-1])
    if (rows < 0).any():
        raise InputError("the cells of its counts are not those of its meta.data. Mend the names in R, and save it.")
    if len(rows) < len(ids):
        source.notes.append(f"Dropped {count_of(len(ids) - len(rows), 'cell')} that the assay does not hold.")
    order = np.argsort(rows)
    return matrix[order], rows[order]


def _only_genes(source: Source, matrix: sparse.csr_matrix, var: pd.DataFrame) -> tuple[sparse.csr_matrix, pd.DataFrame]:
    for name in _FEATURE_TYPES:
        if name in var.columns:
            kinds = pd.Series(as_labels(var[name]))
            is_gene = ((kinds == "Gene Expression") | kinds.isna()).to_numpy()
            if not is_gene.all() and ((kinds == "Gene Expression").any() or (kinds == "Antibody Capture").any()):
                dropped = listing(kinds[~is_gene].unique())
                if not is_gene.any():
                    raise InputError(f"holds no counts of genes, only {dropped}.")
                source.notes.append(
                    f"Dropped {count_of(int((~is_gene).sum()), 'feature')} other than genes: {dropped}."
                )
                return matrix[:, is_gene], var.loc[is_gene]
    return matrix, var


def _usable_cells(source: Source, labels: pd.Series, totals: np.ndarray, keep: np.ndarray) -> np.ndarray:
    for unusable, reason in ((labels.isna().to_numpy(), "with no label"), (totals == 0, "with no counts")):
        if dropped := int((keep & unusable).sum()):
            source.notes.append(f"Dropped {count_of(dropped, 'cell')} {reason}.")
        keep = keep & ~unusable
    if lost := sorted(set(labels.dropna()) - set(labels[keep])):
        source.notes.append(f"No cell with counts is left of {listing(lost)}.")
    if doubtful := sorted({"NA", "nan", "NaN", "None", "<NA>"} & set(labels[keep])):
        source.notes.append(f"Kept {listing(doubtful)} as a cell type. Leave the label empty to drop those cells.")
    return keep


def _obs(source: Source, rows: np.ndarray) -> pd.DataFrame:
    ids = text_index(source.obs.index)
    if ids.has_duplicates:
        repeated = ids[ids.duplicated()].unique()
        source.notes.append(f"Numbered the repeats of {count_of(len(repeated), 'id')}: {listing(repeated, 3)}.")
    obs, left_out = writable(source.obs.set_axis(unique_index(ids)).iloc[rows])
    if left_out := list(filter(None, left_out)):
        source.notes.append(f"Left out columns whose names .h5ad cannot hold: {listing(left_out)}.")
    if "in_tissue" in obs and (outside := int((obs["in_tissue"] == 0).sum())):
        source.notes.append(f"Kept {count_of(outside, 'spot')} that in_tissue marks as outside the tissue.")
    return obs


def _take(value: Any, rows: np.ndarray, ids: pd.Index) -> Any:
    return value.iloc[rows].set_axis(ids) if isinstance(value, pd.DataFrame) else value[rows]


def _as_floats(value: Any, what: str) -> np.ndarray:
    try:
        return np.asarray(value.toarray() if sparse.issparse(value) else value, float)
    except (TypeError, ValueError):
        raise InputError(f"{what} holds something other than numbers.") from None


def _positions(source: Source, rows: np.ndarray, obs: pd.DataFrame) -> np.ndarray | None:
    stored = source.obsm.get(slots.SPATIAL)
    if isinstance(stored, pd.DataFrame) and (named := coordinates.from_columns(stored)) is not None:
        stored = named
    if stored is None:
        with suppress(InputError):  # columns that happen to be called x and y
            stored = coordinates.from_columns(source.obs)
    if stored is None:
        if (found := coordinates.from_ids(obs.index)) is not None:
            source.notes.append(f"Took the coordinates from ids such as {obs.index[0]}.")
        return found
    found = _as_floats(stored, f"obsm['{slots.SPATIAL}']")
    if found.ndim != 2 or found.shape[1] < 2 or len(found) != len(source.obs):
        source.notes.append("Left out the coordinates, which are not an x and a y for each row.")
        return None
    if found.shape[1] > 2:
        source.notes.append(f"Kept the first two of the {found.shape[1]} coordinates.")
    found = found[rows, :2]
    if unplaced := int((~np.isfinite(found)).any(axis=1).sum()):
        source.notes.append(f"Left out the coordinates, because {unplaced:,} of the {len(found):,} rows have none.")
        return None
    return found


def _record(data: AnnData, choice: Choice, found: list[str]) -> None:
    data.uns[slots.SPOTCUBE] = {**data.uns.get(slots.SPOTCUBE, {}), "values": "log" if choice.is_log else "counts"}
    reasons = f" ({'; '.join(choice.passed_over)})" if choice.passed_over else ""
    if choice.is_log:
        add_note(data, f"Found no counts, and took the log values in {choice.matrix.place}.")
    elif choice.matrix.name != "X" or not any(note.startswith(_FOUND) for note in notes(data)):
        # A file that we converted already says where its counts first came from.
        add_note(data, f"{_FOUND} {choice.matrix.place}{reasons}.")
    for note in found:
        add_note(data, note)
