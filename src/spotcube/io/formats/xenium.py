"""Xenium's output: a 10x matrix, and a table of cells with their centres in micrometres."""

from pathlib import Path

from spotcube.io.contents import Contents, Request
from spotcube.io.formats import tenx
from spotcube.io.formats.reader import Reader, beside, best_file
from spotcube.io.metadata import add_own_table
from spotcube.io.text_tables import header_of

_MATRIX = "cell_feature_matrix"
_IMAGES = ("morphology_focus.ome.tif", "morphology_mip.ome.tif", "morphology.ome.tif")


def _cells(matrix: Path) -> Path | None:
    # GEO also has the three files of the matrix beside the table, without their folder.
    return beside(tenx.outer(matrix), _MATRIX, "cells.parquet", "cells.csv") or beside(
        matrix, "matrix", "cells.parquet", "cells.csv.gz"
    )


def _has_centroids(table: Path | None) -> bool:
    return table is not None and (".parquet" in table.name or "x_centroid" in header_of(table))


def _takes(path: Path) -> bool:
    return tenx.is_matrix(path) and (_MATRIX in tenx.outer(path).name or _has_centroids(_cells(path)))


def _read(path: Path, request: Request) -> Contents:
    contents = tenx.read_matrix(path, request)
    contents.looked_for = "cells.parquet and cells.csv.gz beside the matrix"
    if (cells := _cells(path)) and add_own_table(contents, cells):
        contents.microns_per_unit = 1.0
    contents.image_file = beside(tenx.outer(path), _MATRIX, *_IMAGES)
    return contents


READER = Reader(
    _takes,
    _read,
    lambda folder, request: best_file(folder, [f"*{_MATRIX}.h5", f"*{_MATRIX}/*.mtx"]),
    lambda path, request: [*tenx.lists(path), *filter(None, [_cells(path)])],
)
