"""MERSCOPE's output: a table of cells by genes, and one with the cells' centres in micrometres."""

from pathlib import Path

from spotcube.io.contents import Contents, Request
from spotcube.io.formats.reader import Reader, best_file, suffix_of, visible
from spotcube.io.formats.text_matrix import read_text_matrix
from spotcube.io.metadata import add_own_table
from spotcube.io.text_tables import TABLE_SUFFIXES

_MATRIX, _CELLS = "cell_by_gene", "cell_metadata"


def _cells(matrix: Path) -> list[Path]:
    """The public data sets put the sample's name after the file's, and others before it."""
    name = matrix.name.replace(_MATRIX, _CELLS).removesuffix(".gz")
    return [path for packed in ("", ".gz") if (path := matrix.with_name(name + packed)).exists()][:1]


def _read(path: Path, request: Request) -> Contents:
    contents = read_text_matrix(path, request, cells_in_rows=True)
    contents.looked_for = f"{_CELLS}.csv beside the table"
    if any(add_own_table(contents, cells) for cells in _cells(path)):
        contents.microns_per_unit = 1.0
    stains = visible(path.parent, "images/mosaic_DAPI_z*.tif")
    contents.image_file = stains[len(stains) // 2] if stains else None
    return contents


READER = Reader(
    lambda path: _MATRIX in path.name and suffix_of(path) in TABLE_SUFFIXES,
    _read,
    lambda folder, request: best_file(folder, [f"{inner}*{_MATRIX}*.csv" for inner in ("", "region_*/", "Cellpose/")]),
    lambda path, request: _cells(path),
)
