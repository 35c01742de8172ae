"""Stereo-seq's GEM tables and GEF files: counts by gene and by place on the chip, summed into bins or cells."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
import pandas as pd
from scipy import sparse

from spotcube.errors import listing
from spotcube.io import slots
from spotcube.io.archives import open_hdf5
from spotcube.io.columns import column_key, text_index
from spotcube.io.contents import Contents, Expression, InputError, Request, only_matrix
from spotcube.io.files import check_size, parsing
from spotcube.io.formats.molecules import Numbering, Tally
from spotcube.io.formats.reader import Reader, best_file, suffix_of
from spotcube.io.gene_names import GENE_IDS
from spotcube.io.matrices import chunks
from spotcube.io.text_tables import SAMPLE_LINES, TABLE_SUFFIXES, THOUSANDS, TOTAL, header_of, open_table, open_text

DEFAULT_BIN = 50
_MICRONS_PER_STEP = 0.5
_WIDEST_CHIP = 270_000  # steps
_ROWS_PER_BLOCK = 500_000
_GEF = "a GEF file"
_COLUMNS = {
    "id": "geneid|genes?",
    "name": "genename",
    "x": "x",
    "y": "y",
    "count": "(?:mid|umi)?counts?",
    "cell": "cellid|cell|label",
}
# From the best to the worst, since a run's folder holds several.
_FILES = ("*.tissue.gef", "*.tissuecut.gef", "*.tissue.gem", "*.gem", "*.gef")


class _Block(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    gene: np.ndarray
    counts: np.ndarray
    cell: np.ndarray | None = None


def _find(folder: Path, request: Request) -> Path | None:
    return best_file(
        folder, [inner + name for name in _FILES for inner in ("", "feature_expression/", "04.tissuecut/")]
    )


def _gem_columns(header: list[str]) -> dict[str, int]:
    """Empty unless it is a GEM's header."""
    found = {
        role: place
        for role, pattern in _COLUMNS.items()
        for place, name in reversed(list(enumerate(header)))
        if re.fullmatch(pattern, column_key(name))
    }
    return found if {"x", "y", "count"} <= set(found) and {"id", "name"} & set(found) else {}


def _takes(path: Path) -> bool:
    suffix = suffix_of(path)
    return suffix in (".gem", ".gef") or (suffix in TABLE_SUFFIXES and bool(_gem_columns(header_of(path))))


def _read(path: Path, request: Request) -> Contents:
    contents = _read_gef(path, request) if suffix_of(path) == ".gef" else _read_gem(path, request)
    contents.microns_per_unit = _MICRONS_PER_STEP
    return contents


def _read_gem(path: Path, request: Request) -> Contents:
    with open_table(path) as table:
        if not (columns := _gem_columns(table.header)):
            raise InputError(
                f"is not a GEM table: it needs geneID, x, y and MIDCount, and has {listing(table.header)}."
            )
        for row in islice(table.rows, SAMPLE_LINES):
            x, y, count = (THOUSANDS.fullmatch(row.cells[columns[role]].strip()) for role in ("x", "y", "count"))
            if count or (x and y):
                raise InputError(f"line {row.line} has thousands separators. Save plain whole numbers.")
    if request.bin_size:
        columns.pop("cell", None)
    stated = re.search(r"#BinSize=(\d+)", " ".join(table.titles)) or re.search(r"(?i)bin_?(\d+)", path.name)
    genes = Numbering(object)
    with open_text(path) as file:
        for _ in range(table.header_line):
            next(file)
        kinds = {place: object for role, place in columns.items() if role in ("id", "name", "cell")}
        frames = pd.read_csv(
            file,
            sep=table.delimiter,
            names=range(len(table.header)),
            usecols=list(columns.values()),
            index_col=False,
            dtype=kinds,
            keep_default_na=False,
            na_values=[""],
            skipinitialspace=True,
            chunksize=_ROWS_PER_BLOCK,
            low_memory=False,
        )
        roles = {place: role for role, place in columns.items()}
        blocks = (_gem_block(frame.rename(columns=roles), genes) for frame in frames)
        if "cell" in columns:
            contents, matrix = _sum_cells(blocks)
        else:
            contents, matrix = _sum_bins(blocks, int(stated[1]) if stated else None, request.bin_size)
    ids, names = zip(*(key.split("\t", 1) for key in genes.keys), strict=True)
    return _with_counts(contents, matrix, ids, names)


def _gem_block(frame: pd.DataFrame, genes: Numbering) -> _Block:
    ids, names = (
        frame[one if one in frame else other].astype("category") for one, other in (("id", "name"), ("name", "id"))
    )
    is_total = ids.isin(list(filter(TOTAL.fullmatch, ids.cat.categories)))
    frame = frame[frame.notna().any(axis=1) & ~is_total]
    ids, names = ids[frame.index], names[frame.index]
    numbers = frame[["x", "y", "count"]].apply(pd.to_numeric, errors="coerce").to_numpy(float)
    is_sound = (np.abs(numbers) < 2**31).all(axis=1) & (numbers[:, 2] >= 0) & (numbers[:, 2] % 1 == 0) & ids.notna()
    if not is_sound.all():
        row = frame[~is_sound].iloc[0]
        raise InputError(
            f"row {row.name + 1:,} below the header ({listing(row.dropna())}) is not a gene, x, y and a whole count."
            " The file may be truncated, or hold a note or thousands separators."
        )
    codes, pairs = pd.factorize(ids.cat.codes.to_numpy(np.int64) << 32 | names.cat.codes.to_numpy(np.int64) + 1)
    own_ids = ids.cat.categories.to_numpy(object)[pairs >> 32]
    own_names = np.array(["", *names.cat.categories], object)[pairs & 0xFFFFFFFF]
    keys = [f"{gene.strip()}\t{(name or gene).strip()}" for gene, name in zip(own_ids, own_names, strict=True)]
    cells = frame["cell"].to_numpy(object, na_value="0") if "cell" in frame else None
    return _Block(numbers[:, 0], numbers[:, 1], genes.of(np.array(keys, object))[codes], numbers[:, 2], cells)


def _read_gef(path: Path, request: Request) -> Contents:
    file = open_hdf5(path, request, _GEF)
    with parsing(_GEF):
        sizes = sorted(int(name.removeprefix("bin")) for name in file.get("geneExp", ()))
        if "cellBin" in file and not (sizes and request.bin_size):
            group = file["cellBin"]
            contents, matrix = _gef_cells(group)
        elif sizes:
            stored = max((size for size in sizes if (request.bin_size or DEFAULT_BIN) % size == 0), default=sizes[0])
            wanted = request.bin_size or (stored if DEFAULT_BIN % stored else DEFAULT_BIN)
            group = file[f"geneExp/bin{stored}"]
            contents, matrix = _sum_bins(_gef_blocks(group), stored, wanted)
        else:
            raise InputError(f"holds no counts: it has neither geneExp nor cellBin, but {listing(file)}.")
        genes = group["gene"][:]
        fields = [name for name in ("geneID", "gene", "geneName") if name in genes.dtype.names]
        return _with_counts(contents, matrix, text_index(genes[fields[0]]), text_index(genes[fields[-1]]))


def _gef_blocks(group: h5py.Group) -> Iterator[_Block]:
    starts, length = group["gene"]["offset"].astype(np.int64), len(group["expression"])
    check_size(0, len(starts), length)
    order = np.lexsort((group["gene"]["count"], starts)).astype(np.int32)
    for part in chunks(length, _ROWS_PER_BLOCK):
        rows = group["expression"][part]
        genes = order[np.searchsorted(starts[order], part.start + np.arange(len(rows)), side="right") - 1]
        yield _Block(rows["x"].astype(float), rows["y"].astype(float), genes, rows["count"])


def _gef_cells(group: h5py.Group) -> tuple[Contents, sparse.csr_matrix]:
    check_size(len(group["cell"]), len(group["gene"]), len(group["cellExp"]))
    cells, entries = group["cell"][:], group["cellExp"]
    starts = np.append(cells["offset"].astype(np.int64), len(entries))
    matrix = sparse.csr_matrix(
        (entries["count"].astype(np.int32), entries["geneID"], starts), (len(cells), len(group["gene"]))
    )
    matrix.check_format()
    ids = text_index(cells["id"] if "id" in cells.dtype.names else range(len(cells)))
    return Contents(pd.DataFrame(index=ids), [], {slots.SPATIAL: np.c_[cells["x"], cells["y"]]}), matrix


def _sum_bins(blocks: Iterator[_Block], stated: int | None, asked: int | None) -> tuple[Contents, sparse.csr_matrix]:
    """A bin's place is its corner, as in the maker's tools."""
    if (first := next((block for block in blocks if len(block.x)), None)) is None:
        raise InputError("holds no counts: it has a header but no rows.")
    own, scale = _own_size(first, stated)
    size = asked or (own if own > 1 else DEFAULT_BIN)
    if size % own:
        raise InputError(f"is already in bins of {own}. bin_size must be a multiple of that, not {size}.")
    # Bins that stay as they are keep their places.
    origin = np.array([first.x[0], first.y[0]]) * scale % size if size == own > 1 else np.zeros(2)
    places, tally = Numbering(np.int64), Tally()
    for block in chain([first], blocks):
        x, y = (
            np.floor((along * scale - start) / size).astype(np.int64)
            for along, start in zip(block[:2], origin, strict=True)
        )
        tally.add(places.of((x << 32) + y + 2**31), block.gene, block.counts)
    keys, order = places.keys.to_numpy(), places.keys.argsort()
    corners = np.c_[keys >> 32, (keys & 0xFFFFFFFF) - 2**31][order] * size + origin
    ids = pd.Index([f"{x}_{y}" for x, y in corners.astype(np.int64).tolist()], dtype=object)
    note = f"Read Stereo-seq's counts in bins of {size}, which are {size * _MICRONS_PER_STEP:g} µm wide (bin_size)."
    contents = Contents(pd.DataFrame(index=ids), [], {slots.SPATIAL: corners}, notes=[note], is_binned=True)
    return contents, tally.matrix()[order]


def _own_size(block: _Block, stated: int | None) -> tuple[int, int]:
    """The size of the bins that the file is in, and what turns its x and y into steps on the chip."""
    distinct = np.concatenate([np.diff(np.unique(along.astype(np.int64))) for along in block[:2]])
    spacing = int(np.gcd.reduce(distinct)) if len(distinct) else 0
    if not stated:
        return (spacing if len(distinct) >= 6 else 1), 1
    if spacing % stated == 0:
        return stated, 1
    # Some tools write a bin's number in place of its corner, and some name a file after bins that it is not in.
    return (stated, stated) if max(block.x.max(), block.y.max()) * stated < _WIDEST_CHIP else (1, 1)


def _sum_cells(blocks: Iterable[_Block]) -> tuple[Contents, sparse.csr_matrix]:
    cells, tally, sums = Numbering(object), Tally(), np.zeros((3, 0))
    for block in blocks:
        assert block.cell is not None
        inside = (block.cell != "0") & (block.cell != "0.0")
        rows = cells.of(block.cell[inside])
        tally.add(rows, block.gene[inside], block.counts[inside])
        more = [np.bincount(rows, weights, len(cells.keys)) for weights in (block.x[inside], block.y[inside], None)]
        sums = np.pad(sums, ((0, 0), (0, len(cells.keys) - sums.shape[1]))) + more
    if not len(cells.keys):
        raise InputError("has no molecule in any cell. Set bin_size to read it in bins.")
    note = "Summed Stereo-seq's counts by cell. Set bin_size for square bins."
    return Contents(
        pd.DataFrame(index=cells.keys), [], {slots.SPATIAL: (sums[:2] / sums[2]).T}, notes=[note]
    ), tally.matrix()


def _with_counts(contents: Contents, matrix: sparse.csr_matrix, ids: Iterable[str], names: Iterable[str]) -> Contents:
    var = pd.DataFrame({GENE_IDS: list(ids)}, pd.Index(list(names), dtype=object))
    matrix.resize(matrix.shape[0], len(var))  # the last genes may have no counts
    has_ids = (var[GENE_IDS] != var.index).any()
    contents.matrices = only_matrix("Stereo-seq's table", Expression(matrix, var if has_ids else var[[]]))
    return contents


READER = Reader(_takes, _read, _find)
