"""Any supported file or folder, as one checked AnnData."""

from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from spotcube.errors import UserError, suggest
from spotcube.io import slots
from spotcube.io.datasets import depth, read_dataset, truth_table
from spotcube.io.results import read_proportions


def read_counts(
    path: Path,
    *,
    annot: str | None = None,
    metadata: Path | None = None,
    counts_layer: str | None = None,
    sample_key: str | None = None,
    region_key: str | None = None,
) -> AnnData:
    data = read_dataset(Path(path))
    data.X = sparse.csr_matrix(data.layers[counts_layer] if counts_layer else data.X).astype(np.int32)
    for slot, key in ((slots.CELL_TYPE, annot), (slots.SAMPLE, sample_key), (slots.REGION, region_key)):
        if key is not None:
            if key not in data.obs:
                raise UserError(f"{path}: no column '{key}'. {suggest(key, data.obs.columns)}")
            data.obs[slot] = data.obs[key].astype(str).astype("category")
    return data


def read_reference(
    path: Path,
    *,
    annot: str = "celltype",
    metadata: Path | None = None,
    counts_layer: str | None = None,
    sample_key: str | None = None,
    region_key: str | None = None,
    allow_log: bool = False,
) -> AnnData:
    data = read_counts(path, annot=annot, counts_layer=counts_layer, sample_key=sample_key, region_key=region_key)
    asked = {slots.CELL_TYPE: annot, slots.SAMPLE: sample_key, slots.REGION: region_key}
    data.obs = data.obs[[slot for slot, key in asked.items() if key]]
    data.uns[slots.SPOTCUBE] = {**data.uns.get(slots.SPOTCUBE, {}), "values": "counts"}
    return data[depth(data) > 0].copy()


def read_slide(path: Path, *, metadata: Path | None = None, counts_layer: str | None = None) -> AnnData:
    return read_counts(path, metadata=metadata, counts_layer=counts_layer)


def read_truth(path: Path) -> pd.DataFrame:
    truth = truth_table(read_dataset(Path(path))) if Path(path).suffix == ".h5ad" else read_proportions(path)
    if truth is None:
        raise UserError(f"{path}: holds no truth.")
    return truth


def dataset_name(path: Path) -> str:
    return Path(path).stem
