"""Every method that finds domains inherits this test."""

import pytest

from tests.methods.contract import every_method, odd_cells, scores_on_easy_case


@pytest.mark.parametrize("name", list(every_method("domains")))
def test_contract(name, tmp_path, no_report):
    tissue = {"kind": "abundance", "pattern": "aud", "n_regions": 3, "arrangement": "stripes"}
    params = {"sccube": {"n_cells": 8000, "tissue": tissue}}
    own, control = scores_on_easy_case("domains", name, "random", odd_cells(), tmp_path, **params)
    assert own["n_na"] == 0
    assert abs(control["ARI"]) < 0.05
    assert name == "random" or own["ARI"] > 0.5
