"""Every imputation method inherits this test."""

import pytest

from tests.methods.contract import every_method, odd_cells, scores_on_easy_case


@pytest.mark.parametrize("name", list(every_method("imputation")))
def test_contract(name, tmp_path, no_report):
    params = {"imputation": {"panels": "marker", "n_genes": 100}, "sccube": {"n_cells": 200}}
    own, control = scores_on_easy_case("imputation", name, "mean", odd_cells(), tmp_path, **params)
    assert (own["n_spots"], own["n_genes"], own["n_na"], control["corr"]) == (200, 20, 0, 0)
    if name != "mean":
        # With cells or genes shuffled, it would be near 0.
        assert own["corr"] > 0.5
        assert own["jsd"] < control["jsd"]
