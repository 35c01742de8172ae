"""Saves the user's objects as they are, for whatever reads only files. The objects are never changed."""

import io
import logging
from pathlib import Path
from typing import Any

import anndata
import h5py
import pandas as pd
from anndata import AnnData
from anndata.io import write_elem

from spotcube.io.columns import text_index, writable
from spotcube.io.matrices import in_memory
from spotcube.io.results import write_proportions

logger = logging.getLogger(__name__)


def save_object(value: AnnData | pd.DataFrame, folder: Path, name: str) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    if isinstance(value, pd.DataFrame):
        write_proportions(value, path := folder / f"{name}.tsv")
        return path
    with (
        h5py.File(path := folder / f"{name}.h5ad", "w") as file,
        anndata.settings.override(allow_write_nullable_strings=True),
    ):
        file.attrs.update({"encoding-type": "anndata", "encoding-version": "0.1.0"})
        for key, element in _elements(value).items():
            write_elem(file, key, element)
    return path


def _elements(data: AnnData) -> dict[str, Any]:
    """`write_h5ad` would turn the object's text into categories, and stop at the first entry that it cannot save."""
    elements: dict[str, Any] = {side: _savable(getattr(data, side)) for side in ("obs", "var")}
    for group in ("layers", "obsm", "varm", "obsp", "varp", "uns"):
        entries = {key: in_memory(value) for key, value in getattr(data, group).items() if key}
        elements[group] = {key: value for key, value in entries.items() if _can_save(value, group, key)}
    if data.raw is not None:
        elements["raw"] = data.raw
    return elements if data.X is None else elements | {"X": in_memory(data.X)}


def _savable(table: pd.DataFrame) -> pd.DataFrame:
    return writable(table.set_axis(text_index(table.index).rename(None)))[0] if _fault(table) else table


def _can_save(value: Any, group: str, key: str) -> bool:
    if (fault := _fault(value, key) if isinstance(value, pd.DataFrame) or group == "uns" else None) is not None:
        logger.warning("%s['%s'] cannot be saved in a file, and is left out of the results: %s", group, key, fault)
    return fault is None


def _fault(value: Any, key: str = "trial") -> Exception | None:
    with h5py.File(io.BytesIO(), "w") as trial:
        try:
            write_elem(trial, "group", {key: value})
        except Exception as error:  # anndata has no class for these
            return error
    return None
