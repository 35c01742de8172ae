"""Every enhancement method inherits this test."""

import pytest

from tests.methods.contract import every_method, odd_cells, scores_on_easy_case


@pytest.mark.parametrize("name", list(every_method("enhancement")))
def test_contract(name, tmp_path, no_report):
    # Pure patches, whose edges cut through the spots.
    params = {"enhancement": {"markers": 10}, "sccube": {"n_cells": 5000, "tissue": {"lambda": 1, "delta": 10}}}
    own, control = scores_on_easy_case("enhancement", name, "parent", odd_cells(), tmp_path, **params)
    assert own["n_na"] == 0
    assert control["corr"] > 0.5
    # Predicting each gene's mean would score 0.
    assert own["corr"] > 0.5
    if name in ("bayesspace", "card") and own["corr"] <= control["corr"]:
        pytest.xfail(f"{name} does not beat copying the parent: {own['corr']:.3f} against {control['corr']:.3f}")
    assert name == "parent" or own["corr"] > control["corr"]
