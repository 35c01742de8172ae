"""How the data are laid out, and how the work is cut up, must not move a result."""

import numpy as np
import pytest

from spotcube.methods.deconvolution import _rctd_fit
from spotcube.numerics import profiles
from tests.support import original_case, run_method


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("nnls", {}),
        ("music", {}),
        pytest.param("rctd", {}, marks=pytest.mark.slow),
        pytest.param("rctd", {"doublet_mode": "doublet"}, marks=pytest.mark.slow),
        pytest.param("rctd", {"doublet_mode": "multi"}, marks=pytest.mark.slow),
    ],
)
def test_order_and_chunk_size_change_nothing(name, settings, monkeypatch):
    reference, spots = original_case("pbmc_distinct")
    spots = spots[::12].copy()
    expected = run_method(name, reference, spots, **settings)

    rng = np.random.default_rng(0)
    genes = rng.permutation(reference.n_vars)
    reference, spots = (data[rng.permutation(data.n_obs)][:, genes].copy() for data in (reference, spots))
    reversed_names = {label: f"{99 - index}" for index, label in enumerate(expected.columns)}
    reference.obs["celltype"] = reference.obs["celltype"].astype(str).map(reversed_names)
    monkeypatch.setattr(profiles, "CHUNK_ENTRIES", 5000)
    monkeypatch.setattr(_rctd_fit, "_BLOCK_ENTRIES", 2000)
    found = run_method(name, reference, spots, **settings)

    assert abs((found - expected.rename(columns=reversed_names)).to_numpy()).max() < 1e-7
