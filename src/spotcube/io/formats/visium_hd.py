"""Visium HD: square bins of a chosen size, or the cells that Space Ranger 4 segments."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from spotcube.errors import listing
from spotcube.io import slots
from spotcube.io.contents import Contents, InputError, Request, only_matrix
from spotcube.io.formats import tenx, visium
from spotcube.io.formats.reader import Reader, beside, best_file, visible
from spotcube.io.text_tables import open_text

DEFAULT_MICRONS = 16
BIN_FOLDER = re.compile(r"square_(\d+)um")
_BIN_ID = r"s_(\d+)um_(\d+)_(\d+)"
_CELL_MATRIX = r"(?:filtered|raw)_feature_cell_matrix"
_CELL_PLACES = tuple(f"*{kind}_feature_cell_matrix{end}" for kind in ("filtered", "raw") for end in (".h5", "/*.mtx"))


def _find(folder: Path, request: Request) -> Path | None:
    folders = [*visible(folder, "binned_outputs/square_*"), *visible(folder, "square_*")]
    if sizes := {int(found[1]): path for path in folders if (found := BIN_FOLDER.fullmatch(path.name))}:
        return visium.READER.find(sizes[choose_size(list(sizes), request.bin_size)], request)
    return best_file(folder / "segmented_outputs", _CELL_PLACES) or best_file(folder, _CELL_PLACES)


def choose_size(sizes: list[int], asked: int | None) -> int:
    """Which of the stored sizes to read."""
    if asked is None:
        return min(sizes, key=lambda size: abs(np.log(size / DEFAULT_MICRONS)))
    if not (fitting := [size for size in sizes if asked % size == 0]):
        raise InputError(f"has bins of {listing(sorted(sizes))} µm. bin_size must be a multiple of one, not {asked}.")
    return max(fitting)


def is_stored_size(folder: Path, request: Request) -> bool:
    return bool((size := BIN_FOLDER.fullmatch(folder.name)) and int(size[1]) == request.bin_size)


def _takes(path: Path) -> bool:
    return tenx.is_matrix(path) and bool(re.search(_CELL_MATRIX, tenx.outer(path).name))


def _outlines(matrix: Path) -> Path | None:
    return beside(tenx.outer(matrix), _CELL_MATRIX, "cell_segmentations.geojson")


def _pictures(matrix: Path, request: Request) -> dict[str, Path]:
    outer = tenx.outer(matrix)
    found = visium.picture_files(outer.parent / "spatial" / outer.name, _CELL_MATRIX, request)
    return found or visium.picture_files(outer, _CELL_MATRIX, request)


def _companions(path: Path, request: Request) -> list[Path]:
    return [*tenx.lists(path), *filter(None, [_outlines(path)]), *_pictures(path, request).values()]


def _read_cells(path: Path, request: Request) -> Contents:
    contents = tenx.read_matrix(path, request)
    contents.looked_for = "cell_segmentations.geojson beside the matrix"
    if outlines := _outlines(path):
        with open_text(outlines) as file:
            cells = json.load(file, object_hook=_with_centre)["features"]
            centres = {int(cell["properties"]["cell_id"]): cell["geometry"] or (np.nan, np.nan) for cell in cells}
        numbers = contents.obs.index.str.extract(r"(\d+)", expand=False).fillna("-1").astype(int)
        contents.obsm[slots.SPATIAL] = np.array([centres.get(number, (np.nan, np.nan)) for number in numbers], float)
    visium.add_pictures(contents, _pictures(path, request), request)
    return contents


def _with_centre(entry: dict[str, Any]) -> Any:
    """An outline gives way to its centre as it is parsed, since all outlines would take gigabytes."""
    from shapely.geometry import shape

    if entry.get("type") not in ("Polygon", "MultiPolygon", "Point"):
        return entry
    return next(iter(shape(entry).centroid.coords), None)


def _read_bins(path: Path, request: Request) -> Contents:
    contents = visium.READER.read(path, request)
    contents.is_binned = is_stored_size(tenx.outer(path).parent, request)
    _resize(contents, request)
    return contents


def _resize(contents: Contents, request: Request) -> None:
    """Sum bins to `bin_size`, on the grid that Space Ranger would use for it. Other spots are left as they are."""
    ids = contents.obs.index
    if not len(ids) or not (first := re.match(_BIN_ID, str(ids[0]))):
        return
    contents.is_binned, own = True, choose_size([int(first[1])], request.bin_size)
    size = request.bin_size or own
    contents.notes.append(f"Read bins of {size} µm{f', summed from those of {own} µm' * (size > own)} (bin_size).")
    if size == own:
        return
    if not ids.str.fullmatch(rf"s_0*{own}um_\d+_\d+(?:-1)?").all():
        raise InputError("has ids that are not of one section's bins, so they cannot be summed. Leave out bin_size.")
    lattice = np.fromiter((int(part) for name in ids for part in name.removesuffix("-1").split("_")[2:]), int)
    lattice, factor = lattice.reshape(-1, 2), size // own
    inside = (contents.obs.get("in_tissue", pd.Series(1, ids)) != 0).to_numpy()
    used = np.flatnonzero(inside | request.keep_outside_tissue)
    keys, targets = np.unique((lattice[used] // factor) @ [1 << 32, 1], return_inverse=True)
    coarse = np.c_[np.divmod(keys, 1 << 32)]

    expression = contents.matrices.pop().load()
    members = sparse.csr_matrix((np.ones(len(used), np.int32), (targets, used)), (len(coarse), len(ids)))
    contents.matrices = only_matrix("the summed bins", expression._replace(values=members @ expression.values))
    names = pd.Index([f"s_{size:03}um_{row:05}_{column:05}-1" for row, column in coarse.tolist()], dtype=object)
    contents.obs = pd.DataFrame(coarse, names, list(slots.LATTICE)).assign(in_tissue=(members @ inside > 0).astype(int))
    if (pixels := contents.obsm.get(slots.SPATIAL)) is not None:
        # A bin at the tissue's edge has only some of its parts, whose mean is not its centre.
        steps = visium.lattice_to_pixels(lattice, pixels)
        centres = np.c_[coarse * factor + (factor - 1) / 2, np.ones(len(coarse))]
        means = (members @ pixels) / np.bincount(targets)[:, None]
        contents.obsm[slots.SPATIAL] = means if steps is None else centres @ steps
    for section in contents.uns.get(slots.IMAGES, {}).values():
        for name in {"spot_diameter_fullres", "bin_size_um"} & set(section["scalefactors"]):
            section["scalefactors"][name] *= factor


CELLS = Reader(_takes, _read_cells, _find, _companions)
# Only its barcodes tell a matrix of bins from one of spots.
SPOTS_OR_BINS = visium.READER._replace(read=_read_bins)
