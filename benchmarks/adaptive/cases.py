"""The real data behind `adaptive`, in three groups that share no study."""

from pathlib import Path

import anndata
import pandas as pd
from scipy import sparse

# The cells that slides are simulated from, and the cases with known truth or an expert's regions.
CELLS = {
    "mouse_brain": ["references/cortex", "cells/merfish_posterior", "cells/starmap_mpfc", "cells/seqfish_cortex"],
    "blood_pancreas": [
        "references/pbmc3k",
        "references/pancreas_human",
        "references/pancreas_smartseq2",
        "references/pdac",
        "originals/pbmc_distinct/reference",
    ],
    "others": [
        "panel/her2st_h1_regions/reference",
        "panel/iss_heart_10x/reference",
        "panel/brain_cells_from_nuclei/reference",
        "panel/visium_dlpfc_darmanis/reference",
    ],
}
PREFIXES = {"mouse_brain": ("merfish", "osmfish", "seqfish", "starmap"), "blood_pancreas": ("pbmc", "pancreas", "pdac")}


def group_of(case: str) -> str:
    return next((group for group, prefixes in PREFIXES.items() if case.startswith(prefixes)), "others")


def read(path: Path) -> anndata.AnnData:
    data = anndata.read_h5ad(path.with_suffix(".h5ad"))
    data.X = sparse.csr_matrix(data.X)
    return data


def table(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", index_col=0, dtype={0: str}, keep_default_na=False, na_values=["", "NA"])
