"""Curio Seeker's output: a Matrix Market file of beads, and their places in micrometres."""

from pathlib import Path

from spotcube.io.contents import Contents, Request
from spotcube.io.formats import tenx
from spotcube.io.formats.reader import Reader, beside, best_file
from spotcube.io.metadata import add_own_table

_MATRIX = "MoleculesPerMatchedBead"
_PLACES = "MatchedBeadLocation.csv"


def _read(path: Path, request: Request) -> Contents:
    contents = tenx.read_mtx(path, _MATRIX)
    contents.looked_for = f"{_PLACES} beside the matrix"
    if (places := beside(path, _MATRIX, _PLACES)) and add_own_table(contents, places):
        contents.microns_per_unit = 1.0
    return contents


READER = Reader(
    lambda path: f"{_MATRIX}.mtx" in path.name,
    _read,
    lambda folder, request: best_file(folder, [f"*{_MATRIX}.mtx", "*_anndata.h5ad"]),
    lambda path, request: [*tenx.lists(path, _MATRIX), *filter(None, [beside(path, _MATRIX, _PLACES)])],
)
