"""Cell Ranger's and Space Ranger's folders and .h5 files."""

import importlib.util
import re
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import scipy.io
from scipy import sparse

from spotcube.errors import listing
from spotcube.io import coordinates, slots
from spotcube.io.contents import Contents, Expression, InputError, Request, only_matrix
from spotcube.io.files import check_file, check_size, parsing, reading
from spotcube.io.gene_names import GENE_IDS
from spotcube.io.metadata import find_id_column, join_metadata, read_metadata
from spotcube.io.notes import count_of
from spotcube.io.text_tables import open_text

MATRIX_FILE = re.compile(r"(.*?)(?:matrix)?\.mtx(?:\.gz)?")
_POSITIONS = ("barcode", "in_tissue", "array_row", "array_col", "pxl_row_in_fullres", "pxl_col_in_fullres")
# From the best to the worst, since a run's folder holds several.
_PLACES = (
    "*filtered_feature_bc_matrix.h5",
    "filtered_feature_bc_matrix/*.mtx*",
    "*filtered_gene_bc_matrices*.h5",
    "filtered_gene_bc_matrices/*/*.mtx*",
    "*.mtx*",
    "*raw_feature_bc_matrix.h5",
    "raw_feature_bc_matrix/*.mtx*",
    "*.h5",
    "*/matrix.mtx*",
)


def find_matrix(folder: Path, request: Request) -> Path:
    if (folder / "outs").is_dir():
        folder = folder / "outs"
    if bins := sorted([*folder.glob("binned_outputs/square_*"), *folder.glob("square_*um")]):
        raise InputError(f"holds Visium HD bins of several sizes. Name one folder: {listing(bins)}.")
    # Only the raw matrix has the spots outside the tissue.
    for place in sorted(_PLACES, key=lambda place: request.keep_outside_tissue and "raw_" not in place):
        found = [file for file in sorted(folder.glob(place)) if not file.name.startswith(".")]
        if len({file.with_name(file.name.removesuffix(".gz")) for file in found}) > 1:
            raise InputError(
                f"holds several matrices. Name one: {listing(file.relative_to(folder) for file in found)}."
            )
        if found:
            return found[0]
    names = listing(sorted(file.name for file in folder.iterdir())) or "nothing"
    raise InputError(f"is not a 10x or Space Ranger folder: it has no matrix.mtx or .h5, but {names}. Name a file.")


def read_mtx(path: Path) -> Contents:
    with parsing("a Matrix Market file"):
        genes, cells, stored, layout, *_ = scipy.io.mminfo(path)
    check_size(max(cells, genes), min(cells, genes), stored if layout == "coordinate" else None)
    features, barcodes = _list_beside(path, "features", "genes"), _list_beside(path, "barcodes")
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


def companions(matrix: Path) -> list[Path]:
    lists = [_beside(matrix, "features", "genes"), _beside(matrix, "barcodes")] if ".mtx" in matrix.name else []
    return [*lists, *filter(None, [_positions_file(matrix)])]


def _list_beside(matrix: Path, *names: str) -> list[list[str]]:
    with open_text(_beside(matrix, *names)) as file:
        return [[cell.strip('" ') for cell in line.rstrip("\n").split("\t")] for line in file if line.strip()]


def _beside(matrix: Path, *names: str) -> Path:
    prefix = MATRIX_FILE.sub(r"\1", matrix.name)  # GEO puts the sample's name before each file's
    choices = [
        matrix.with_name(f"{start}{name}.tsv{gz}") for start in (prefix, "") for name in names for gz in ("", ".gz")
    ]
    if not (found := [choice for choice in choices if choice.exists()]):
        raise InputError(
            f"has no {prefix}{names[0]}.tsv or {prefix}{names[0]}.tsv.gz beside it. Copy the whole folder."
        )
    return found[0]


def is_tenx(file: h5py.File) -> bool:
    return bool(_matrix_groups(file))


def _matrix_groups(file: h5py.File) -> list[h5py.Group]:
    return [node for node in file.values() if isinstance(node, h5py.Group) and {"barcodes", "indptr"} <= set(node)]


def read_h5(file: h5py.File, path: Path) -> Contents:
    """Cell Ranger 2 has a group per genome, and later versions have one for all."""
    ids: list[str] = []
    names: list[str] = []
    kinds: list[str] = []
    blocks = []
    with parsing("a 10x .h5 file"):
        groups = _matrix_groups(file)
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
    contents = Contents(obs, only_matrix(f"the 10x matrix {path.name}", Expression(matrix, var)))
    if positions := _positions_file(path):
        _add_positions(contents, positions)
    return contents


def _positions_file(matrix: Path) -> Path | None:
    run = matrix.parent.parent if matrix.parent.name.endswith("_bc_matrix") else matrix.parent
    prefix = re.sub(r"(?:(?:filtered|raw)_feature_bc_)?matrix\.(?:h5|mtx)(?:\.gz)?$", "", matrix.name)
    endings = [".csv", "_list.csv", ".csv.gz", "_list.csv.gz"]
    if importlib.util.find_spec("pyarrow"):
        endings.append(".parquet")
    choices = (run / f"{start}tissue_positions{end}" for start in (prefix, "spatial/") for end in endings)
    return next((choice for choice in choices if choice.exists()), None)


def _add_positions(contents: Contents, path: Path) -> None:
    if path.suffix == ".parquet":
        with reading(path), parsing("a Parquet file"):
            check_file(path)
            table = pd.read_parquet(path).set_index("barcode").reindex(contents.obs.index)
    else:
        table = read_metadata(path, headerless=_POSITIONS)
        if (find_id_column(table, contents.obs.index)[1] < 0).all():
            contents.notes.append(f"Left out {path.name}, which is about other barcodes.")
            return
        table, _ = join_metadata(table, contents.obs.index, path)
    contents.obs = table.drop(columns=coordinates.coordinate_columns(table.columns))
    if (found := coordinates.from_columns(table)) is not None:
        contents.obsm[slots.SPATIAL] = found
