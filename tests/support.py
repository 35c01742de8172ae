"""What tests in several folders need."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from spotcube.methods.base import Context
from spotcube.methods.deconvolution._contract import checked_result, method_input
from spotcube.methods.registry import load_method

ROOT = Path(__file__).resolve().parents[1]
CASES = ["pancreas_overlap", "pbmc_distinct", "pbmc_rare", "seqfish_cortex"]


def require(present, what):
    """Skip on a user's machine, but never in CI."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def shared(relative):
    path = ROOT.parent / "shared" / "data" / relative
    require(path.exists(), f"the real data in ../shared/data/{relative}")
    return path


def original_case(case):
    """The reference and the slide that the original R programs were run on."""
    return tuple(anndata.read_h5ad(shared(f"originals/{case}/{name}.h5ad")) for name in ("reference", "spots"))


def original_table(case, name):
    return pd.read_csv(shared(f"originals/{case}/{name}.tsv"), sep="\t", index_col=0, float_precision="round_trip")


def run_method(name, reference, slide, seed=0, **settings):
    """Run a method in this process, on data whose genes already have the same names."""
    method = load_method("deconvolution", name)
    genes = reference.var_names[reference.var_names.isin(slide.var_names)]
    with tempfile.TemporaryDirectory() as scratch:
        model = method.fit(reference, genes, method.settings.parse(settings), Context(seed, Path(scratch)))
        return checked_result(model.predict(method_input(slide), seed), slide, reference)


def spotcube(*arguments, **options):
    """Run the command line as a user would."""
    command = [sys.executable, "-m", "spotcube", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **options)


def toy_cells(types=("A", "B", "C", "D"), cells_per_type=30, genes=120, seed=0):
    """Small, well separated cell types with unequal library sizes."""
    rng = np.random.default_rng(seed)
    profiles = rng.gamma(2.0, 1.0, (len(types), genes))
    for index in range(len(types)):
        profiles[index, index :: len(types)] *= 8 + index
    codes = np.repeat(np.arange(len(types)), cells_per_type)
    counts = rng.poisson(profiles[codes] * rng.gamma(20, 1 / 20, (len(codes), 1)))
    return anndata.AnnData(
        sparse.csr_matrix(counts.astype(np.int32)),
        obs=pd.DataFrame(
            {"celltype": pd.Categorical(np.array(types, dtype=object)[codes])},
            index=[f"cell{index}" for index in range(len(codes))],
        ),
        var=pd.DataFrame(index=[f"Gene{index}" for index in range(genes)]),
    )
