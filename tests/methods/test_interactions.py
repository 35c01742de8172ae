"""Every method that finds interactions inherits this test."""

import pytest

from tests.methods.contract import every_method, odd_cells, scores_on_easy_case


@pytest.mark.parametrize("name", list(every_method("interactions")))
def test_contract(name, tmp_path, no_report):
    tissue = {"kind": "abundance", "pattern": "aud", "n_regions": 2, "arrangement": "stripes"}
    params = {"interactions": {"n_pairs": 40, "planted": 6, "decoys": 2}, "sccube": {"n_cells": 500, "tissue": tissue}}
    own, control = scores_on_easy_case("interactions", name, "random", odd_cells(), tmp_path, **params)
    assert control["F1"] < 0.1
    if name != "random":
        assert own["F1"] > control["F1"]
        assert own["prc"] > 0.2
