"""The imputation methods that call their authors' packages, each in its own environment."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from spotcube.io import slots
from spotcube.numerics.expression import log_normalise
from tests.methods.contract import predict_each
from tests.support import toy_cells

pytestmark = pytest.mark.all_methods


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("gimvi", {"epochs": 60}),
        ("liger", {}),
        # This epsilon underflows, which the package must notice if it is to give any answer.
        ("novosparc", {"epsilon": 5e-5}),
        ("seurat", {}),
        ("stplus", {}),
        ("tangram", {}),
    ],
    ids=lambda value: value if isinstance(value, str) else ",".join(value) or "defaults",
)
def test_the_seed_fixes_the_answer_and_scant_data_work(name, settings, tmp_path):
    """The reference has no gene beyond the panel, and a cell with no counts in it."""
    cells = toy_cells(("A", "B", "C"), cells_per_type=60, genes=60)
    reference, slide = cells[::2].copy(), cells[1::2, ::2].copy()
    reference.X = sparse.csr_matrix(reference.X.multiply(np.arange(reference.n_obs)[:, None] > 0))
    slide.obsm[slots.SPATIAL] = np.random.default_rng(0).random((slide.n_obs, 2))
    slide.uns[slots.TARGET_GENES] = list(targets := cells.var_names[:0:-2])
    scant = slide[::-8].copy()
    scant.X = sparse.csr_matrix(scant.X.multiply(np.arange(scant.n_vars) >= 20))

    first, between, again = predict_each("imputation", name, settings, reference, [slide, scant, slide], tmp_path)

    pd.testing.assert_frame_equal(first, again, atol=1e-6)
    assert list(between.index) == list(scant.obs_names)
    assert np.isfinite(between).all(axis=None)
    assert (first >= 0).all(axis=None)
    truth = pd.DataFrame(log_normalise(cells.X).toarray(), cells.obs_names, cells.var_names)
    assert first.corrwith(truth.loc[slide.obs_names, targets]).mean() > 0.5
