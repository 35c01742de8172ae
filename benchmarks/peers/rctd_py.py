"""Calls the peer rctd-py, in an environment that has it.

Usage: rctd_py.py REFERENCE SLIDE OUTPUT, or with no arguments to write the tables that $RCTD_Q_MATRICES names.
"""

import os
import sys

import anndata
import numpy as np
import pandas as pd
import rctd


def write_tables() -> None:
    """It would download these 404 MB. Ours stand in, and a sample is checked against its own."""
    from rctd._likelihood import build_x_vals, compute_q_matrix

    from spotcube.methods.deconvolution._rctd_likelihood import Tables

    tables, knots = Tables(np.arange(1003), 0.004), build_x_vals()
    np.testing.assert_allclose(tables(0.5)[:23], compute_q_matrix(0.5, knots, 20), atol=0.01)
    sigmas = np.r_[10:71, 72:201:2]
    np.savez(os.environ["RCTD_Q_MATRICES"], X_vals=knots, **{f"Q_{sigma}": tables(sigma / 100) for sigma in sigmas})


def deconvolve(reference: str, slide: str, output: str) -> None:
    spots, cells = anndata.read_h5ad(slide), rctd.Reference(anndata.read_h5ad(reference), "celltype", cell_min=5)
    result = rctd.run_rctd(spots, cells, "full", rctd.RCTDConfig(compile=False, device="cpu"))
    weights = pd.DataFrame(result.weights, spots.obs_names[result.pixel_mask], result.cell_type_names).clip(lower=0)
    weights.div(weights.sum(axis=1), axis=0).to_csv(output, sep="\t")


if __name__ == "__main__":
    deconvolve(*sys.argv[1:]) if sys.argv[1:] else write_tables()
