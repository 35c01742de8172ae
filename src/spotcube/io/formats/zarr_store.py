"""AnnData as a .zarr folder, alone or as a table of a SpatialData store."""

from pathlib import Path

import anndata
import numpy as np
import pandas as pd

from spotcube.errors import listing
from spotcube.io import slots
from spotcube.io.columns import text_index
from spotcube.io.contents import Contents, InputError, Request
from spotcube.io.files import parsing, reading
from spotcube.io.formats.annotated import read_anndata
from spotcube.io.formats.h5ad import anndata_reading, check_header
from spotcube.io.formats.reader import Reader, visible
from spotcube.io.formats.visium_hd import BIN_FOLDER, choose_size, is_stored_size


def _is_table(folder: Path) -> bool:
    return (folder / "obs").is_dir() and any((folder / name).exists() for name in (".zgroup", "zarr.json"))


def _find(folder: Path, request: Request) -> Path | None:
    if _is_table(folder):
        return folder
    tables = {path.name: path for path in visible(folder, "table*/*") if _is_table(path)}
    if sizes := {int(found[1]): path for name, path in tables.items() if (found := BIN_FOLDER.fullmatch(name))}:
        return sizes[choose_size(list(sizes), request.bin_size)]
    if len(tables) > 1 and "table" not in tables:
        raise InputError(f"holds several tables. Name one: {listing(tables.values())}.")
    if not tables and folder.suffix == ".zarr":
        raise InputError("holds no table of counts, neither as AnnData nor under `tables`.")
    return tables.get("table") or next(iter(tables.values()), None)


def _shapes(table: Path) -> dict[str, Path]:
    files = (
        visible(table.absolute().parents[1], "shapes/*/shapes.parquet") if table.parent.name.startswith("table") else []
    )
    return {file.parent.name: file for file in files}


def _companions(table: Path, request: Request) -> list[Path]:
    parts = [*sorted(table.rglob("*")), *_shapes(table).values()]
    return [path for path in parts if path.is_file()]


def _read(path: Path, request: Request) -> Contents:
    import zarr

    with anndata_reading("a .zarr store"):
        store = zarr.open_group(path, mode="r")
        if "X" in store:
            check_header(store["X"])
        data = anndata.read_zarr(store)
    contents = read_anndata(data)
    contents.is_binned = is_stored_size(path, request)
    if link := data.uns.get("spatialdata_attrs"):
        contents.looked_for = "the shapes that the table annotates"
        if slots.SPATIAL not in contents.obsm and {link.get("region_key"), link.get("instance_key")} <= set(data.obs):
            _add_centres(
                contents, data.obs[link["region_key"]], text_index(data.obs[link["instance_key"]]), _shapes(path)
            )
    return contents


def _add_centres(contents: Contents, elements: pd.Series, instances: pd.Index, shapes: dict[str, Path]) -> None:
    import shapely

    centres = np.full((len(elements), 2), np.nan)
    for name in set(elements) & set(shapes):
        with reading(shapes[name]), parsing("a Parquet file of shapes"):
            outlines = pd.read_parquet(shapes[name])["geometry"]
            points = shapely.centroid(shapely.from_wkb(outlines.to_numpy(), on_invalid="ignore"))
            table = pd.DataFrame(shapely.bounds(points)[:, :2], text_index(outlines.index))
            rows = (elements == name).to_numpy()
            centres[rows] = table.reindex(instances[rows]).to_numpy()
    contents.obsm[slots.SPATIAL] = centres


READER = Reader(_is_table, _read, _find, _companions)
