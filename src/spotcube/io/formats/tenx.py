"""10x's matrices, as Matrix Market files with their lists or as .h5."""

import re
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import scipy.io
from scipy import sparse

from spotcube.errors import listing
from spotcube.io.archives import open_hdf5
from spotcube.io.contents import Contents, Expression, InputError, Request, only_matrix
from spotcube.io.files import check_size, parsing
from spotcube.io.formats.reader import HDF5_SUFFIXES, beside, suffix_of
from spotcube.io.gene_names import GENE_IDS
from spotcube.io.notes import count_of
from spotcube.io.text_tables import open_text

_MTX = r"(?:matrix)?\.mtx"  # GEO puts the sample's name before each file's


def is_matrix(path: Path) -> bool:
    return suffix_of(path) in (".mtx", *HDF5_SUFFIXES)


def outer(matrix: Path) -> Path:
    """What stands for the matrix among a run's files: the folder of a matrix.mtx, or else the file itself."""
    return matrix.absolute().parent if re.match(_MTX, matrix.name) else matrix


def read_matrix(path: Path, request: Request) -> Contents:
    if suffix_of(path) == ".mtx":
        return read_mtx(path)
    return _read_h5(open_hdf5(path, request, "a 10x .h5 file"), path)


def lists(matrix: Path, marker: str = _MTX) -> list[Path]:
    """The files of the genes and of the barcodes that a Matrix Market file needs."""
    if suffix_of(matrix) != ".mtx":
        return []
    found = []
    for names in (("features.tsv", "genes.tsv"), ("barcodes.tsv",)):
        if not (file := beside(matrix, marker, *names) or beside(matrix, "^", *names)):
            name = re.split(marker, matrix.name)[0] + names[0]
            raise InputError(f"has no {name} or {name}.gz beside it. Copy the whole folder.")
        found.append(file)
    return found


def read_mtx(path: Path, marker: str = _MTX) -> Contents:
    with parsing("a Matrix Market file"):
        genes, cells, stored, layout, *_ = scipy.io.mminfo(path)
    check_size(max(cells, genes), min(cells, genes), stored if layout == "coordinate" else None)
    features, barcodes = map(_read_list, lists(path, marker))
    is_transposed = (genes, cells) != (len(features), len(barcodes)) and (cells, genes) == (
        len(features),
        len(barcodes),
    )
    check_size(len(barcodes), len(features), 0)
    if not is_transposed and (genes, cells) != (len(features), len(barcodes)):
        raise InputError(
            f"is {genes:,} by {cells:,}, but the files beside it list {count_of(len(features), 'gene')} and"
            f" {count_of(len(barcodes), 'barcode')}. One is truncated, has a header, or is from another run."
        )
    with parsing("a Matrix Market file"):
        matrix = _by_cell(sparse.coo_matrix(scipy.io.mmread(path, spmatrix=False)), is_transposed)
    ids, names = [row[0] for row in features], [row[:2][-1] for row in features]
    kinds = [row[2] if len(row) > 2 else "" for row in features]
    return _contents(path, matrix, [row[0] for row in barcodes], ids, names, kinds)


def _by_cell(values: sparse.coo_matrix, is_transposed: bool) -> sparse.csr_matrix:
    values = values if is_transposed else values.T
    if (values.row[1:] < values.row[:-1]).any():
        if values.dtype.kind == "i" and max(-values.data.min(), values.data.max()) < 2**31:
            values.data = values.data.astype(np.int32)  # before the copy
        return values.tocsr()
    # 10x lists one cell after another, so its arrays need no copy.
    starts = np.searchsorted(values.row, np.arange(values.shape[0] + 1, dtype=values.row.dtype))
    return sparse.csr_matrix((values.data, values.col, starts), values.shape)


def _read_list(path: Path) -> list[list[str]]:
    with open_text(path) as file:
        return [[cell.strip('" ') for cell in line.rstrip("\n").split("\t")] for line in file if line.strip()]


def _matrix_groups(file: h5py.File) -> list[h5py.Group]:
    return [node for node in file.values() if isinstance(node, h5py.Group) and {"barcodes", "indptr"} <= set(node)]


def _read_h5(file: h5py.File, path: Path) -> Contents:
    """Cell Ranger 2 has a group per genome, and later versions have one for all."""
    ids: list[str] = []
    names: list[str] = []
    kinds: list[str] = []
    blocks = []
    with parsing("a 10x .h5 file"):
        if not (groups := _matrix_groups(file)):
            raise InputError(f"holds no counts: it is neither AnnData nor a 10x matrix, but has {listing(file)}.")
        for group in groups:
            genes, cells = (int(size) for size in group["shape"][:])
            check_size(cells, genes, group["data"].shape[0])
            blocks.append(sparse.csr_matrix((group["data"][:], _indices(group), group["indptr"][:]), (cells, genes)))
            blocks[-1].check_format()
            is_new = "features" in group
            ids += _texts(group["features/id" if is_new else "genes"])
            names += _texts(group["features/name" if is_new else "gene_names"])
            kinds += _texts(group["features/feature_type"]) if is_new else [""] * genes
        barcodes = _texts(groups[0]["barcodes"])
        if any(_texts(group["barcodes"]) != barcodes for group in groups[1:]):
            raise InputError("holds several genomes, each with its own cells. Name one genome's matrix.mtx folder.")
    matrix = blocks.pop() if len(blocks) == 1 else sparse.hstack(blocks, format="csr")
    return _contents(path, matrix, barcodes, ids, names, kinds)


def _indices(group: h5py.Group) -> np.ndarray:
    return group["indices"].astype(np.int32)[:]  # stored in 64 bits, which would double their memory


def _texts(dataset: h5py.Dataset) -> list[str]:
    return dataset.asstr("utf-8")[:].tolist()


def _contents(
    path: Path, matrix: sparse.csr_matrix, barcodes: list[str], ids: list[str], names: list[str], kinds: list[str]
) -> Contents:
    var = pd.DataFrame({GENE_IDS: ids, **({"feature_types": kinds} if any(kinds) else {})}, index=names)
    obs = pd.DataFrame(index=pd.Index(barcodes, dtype=object))
    return Contents(obs, only_matrix(f"the 10x matrix {path.name}", Expression(matrix, var)))
