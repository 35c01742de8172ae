import json

import numpy as np
import pandas as pd
import pytest
from anndata import read_h5ad

from spotcube.errors import UserError
from spotcube.io.datasets import depth, truth_table, without_truth
from spotcube.pipeline.plan import make_plan
from spotcube.report.outcome import Outcome
from spotcube.simulate.typical_slide import TypicalTissue, typical_likeness
from tests.methods.contract import LABELS
from tests.support import dense_table, read_table, run_in_process, save, toy_cells, toy_pair

QUICK = {"reps": 1, "spots": 120}


def design(folder, cells, options, **params):
    params = {"mode": "design", "sc_input": save(cells, folder / "cells.h5ad"), "methods": "nnls"} | params
    return Outcome(run_in_process(folder, design=QUICK | options, **params))


def by_value(outcome, factor, column="corr"):
    return outcome.design.query("factor == @factor").pivot(index="value", columns="celltype", values=column)


@pytest.mark.slow
def test_each_factor_is_varied_by_itself_and_the_report_opens_with_the_advice(tmp_path):
    options = {"depth": "3,3000", "reference_cells": "5,500", "samples": "2,20", "types": [LABELS[0]]}
    outcome = design(tmp_path, toy_cells(LABELS, 60), options, methods="dirichlet,nnls")
    table = outcome.design
    assert set(table["method"]) == {"nnls"} and set(table["celltype"]) == set(LABELS)
    assert ((table["corr_low"] < table["corr"]) & (table["corr"] <= table["corr_high"])).all()
    assert (by_value(outcome, "depth").diff().iloc[1] > 0.15).all()
    assert (by_value(outcome, "samples", "power").diff().iloc[1].dropna() > 0.3).all()
    assert by_value(outcome, "reference_cells", "basis").iloc[:, 0].to_dict() == {5: "simulated", 500: "extrapolated"}

    shallow, deep = (outcome.slide(f"depth{counts}_rep1") for counts in (3, 3000))
    assert (depth(shallow).mean(), depth(deep).mean()) == pytest.approx((3, 3000), rel=0.15)
    assert truth_table(shallow).equals(truth_table(deep))
    references = [read_h5ad(path) for path in tmp_path.glob("tmp*/train-*/5.h5ad")]
    assert [list(each.obs["celltype"].value_counts()) for each in references] == [[5] * len(LABELS)]
    assert references[0].obs_names.intersection(deep.uns["spot_cells"]["cell"]).empty

    assert repr(outcome).startswith(f"To map {LABELS[0]}, sequence to 3,000 counts per spot.")
    page = outcome.report.read_text()
    assert page.index("sequence to 3,000 counts") < page.index("Each type at each setting")
    assert {path.stem for path in outcome.folder.glob("figures/design_*")} == {
        f"design_{name}" for name in set(table["factor"])
    }


@pytest.mark.slow
def test_a_pilot_is_the_starting_point_and_its_truth_is_never_used(tmp_path, no_report):
    cells, pilot = toy_pair(spots_per_region=20, cells_per_type=100, genes=60)
    options = {"depth": [10], "panel_size": [4], "cells_per_spot": [16], "genes": ["Gene7"]}
    outcome = design(tmp_path, cells, options, sp_input=save(pilot, tmp_path / "mine.h5ad"))
    start, larger = outcome.slide("start_rep1"), outcome.slide("cells_per_spot16_rep1")
    assert np.corrcoef(depth(start), depth(pilot[start.obs_names]))[0, 1] > 0.95
    assert (depth(start).mean(), depth(larger).mean() / 2) == pytest.approx([depth(pilot).mean()] * 2, rel=0.05)
    thinned = outcome.slide("mine_at_depth10")
    assert depth(thinned).mean() == pytest.approx(10, rel=0.1)
    assert (dense_table(thinned) <= dense_table(pilot)).all(axis=None)

    panel = list(outcome.panel["gene"])
    assert panel[0] == "Gene7" and list(outcome.panel["required"]) == [True, False, False, False]
    for name in ("panel_size4_rep1", "mine_at_panel_size4"):
        assert sorted(outcome.slide(name).var_names) == sorted(panel)
    assert list(outcome.trust["celltype"]) == ["A", "B", "C", "D"]
    assert (outcome.trust["corr"] > 0.9).all(), "the shallow slides have no say in the pilot's verdicts"

    blind = save(without_truth(pilot), tmp_path / "mine.h5ad")
    pd.testing.assert_frame_equal(
        outcome.design, design(tmp_path, cells, options, sp_input=blind, outdir=tmp_path / "blind").design
    )


@pytest.mark.slow
def test_a_grid_of_bins_has_every_combination_and_small_bins_hold_parts_of_cells(tmp_path, no_report):
    options = {"platform": "visium_hd", "bin_size": [4, 32], "depth": [20, 500], "grid": True, "abundance": {"A": 0.6}}
    outcome = design(tmp_path, toy_cells(cells_per_type=50), options)
    for factor, rows in outcome.design.groupby("factor"):
        assert len(rows.drop_duplicates(["bin_size", "depth", "celltype"])) == len(rows) == 16
        assert rows["value"].equals(rows[factor])
    small, large = (outcome.slide(f"depth500_bin_size{size}_rep1") for size in (4, 32))
    assert (depth(small).mean(), depth(large).mean()) == pytest.approx((500, 500), rel=0.05)
    assert truth_table(small).max(axis=1).mean() > 0.9 > truth_table(large).max(axis=1).mean()
    assert truth_table(large)["A"].mean() == pytest.approx(0.6, abs=0.08)


def test_two_labels_for_one_type_stay_alike_on_a_slide_with_no_pilot():
    cells, rng = toy_cells(cells_per_type=80), np.random.default_rng(0)
    cells.obs["celltype"] = cells.obs["celltype"].astype(str).mask(np.arange(cells.n_obs) < 40, "A2")
    tissue = TypicalTissue(pd.Series(0.2, ["A", "A2", "B", "C", "D"]), 50, rng)
    first, twin, other = np.log(typical_likeness(cells, tissue, False, True, rng).own_shift[:3])
    assert (first - twin).std() < 0.05 < 0.5 < (first - other).std()


@pytest.mark.slow
def test_resolutions_are_judged_each_by_itself(tmp_path, no_report):
    options = {
        "cells": "real",
        "n_cells": 1500,
        "reps": 1,
        "resolutions": "20,2",
        "fidelity": False,
        "assay": {"depth": 40},
    }
    cells = save(toy_cells(cells_per_type=50), tmp_path / "cells.h5ad")
    results = run_in_process(
        tmp_path, mode="generate_and_run", sc_input=cells, simulator="sccube", sccube=options, methods="nnls"
    )
    trust, table = (
        read_table(results / name).set_index(["factor", "value", "celltype"]) for name in ("trust.tsv", "design.tsv")
    )
    assert list(trust.index) == [("cells_per_spot", size, label) for size in (2, 20) for label in "ABCD"]
    for size in (2, 20):
        name = f"visium_{size}cells_rep1"
        own = (
            Outcome(results).estimate(name, "nnls").corrwith(truth_table(read_h5ad(results / f"datasets/{name}.h5ad")))
        )
        for each in (trust, table):
            np.testing.assert_allclose(each.loc["cells_per_spot", size]["corr"], own, atol=1e-3)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, (cells, pilot) = tmp_path_factory.mktemp("design"), toy_pair()
    unplaced = pilot.copy()
    del unplaced.obsm["spatial"]
    return {
        name: save(data, folder / f"{name}.h5ad")
        for name, data in {"cells": cells, "pilot": pilot, "unplaced": unplaced}.items()
    }


@pytest.mark.parametrize(
    ("platform", "factors"),
    [("visium", set()), ("visium_hd", {"bin_size"}), ("imaging", {"panel_size"})],
)
def test_the_defaults_vary_all_that_suits_the_platform(files, tmp_path, platform, factors):
    plan = make_plan(
        {"mode": "design", "sc_input": files["cells"], "outdir": tmp_path, "design": {"platform": platform}}
    )
    settings = json.loads(plan.jobs[-1].arguments)["sweep"]["settings"]
    assert {name for each in settings for name in each["values"]} == {"depth", "reference_cells", "samples", *factors}


@pytest.mark.parametrize(
    ("pilot", "options", "more", "message"),
    [
        (None, {"types": "E"}, {}, "design.types: the reference has no type 'E'"),
        (None, {"panel_size": 9, "genes": "Gen7"}, {}, "lacks Gen7. Did you mean 'Gene7'"),
        (None, {"panel_size": 2, "genes": "Gene1,Gene2,Gene3"}, {}, "3 genes do not fit in a panel of 2"),
        (None, {"panel_size": 500}, {}, "only 120 genes"),
        (None, {"depth": 100, "change": 3}, {}, "Give design.samples too"),
        (None, {"platform": "imaging", "bin_size": 8}, {}, "imaging measures single cells"),
        (None, {"abundance": {"A": 0.5, "B": 0.5}}, {}, "leaves nothing for C, D"),
        (None, {}, {"bin_size": 8}, "give design.bin_size"),
        ("pilot", {"start": {"depth": 100}}, {}, "a pilot has its own"),
        ("unplaced", {"cells_per_spot": 30}, {}, "the pilot has no coordinates"),
        ("unplaced", {"bin_size": 30}, {}, "Give design.start.bin_size"),
    ],
)
def test_mistakes(files, tmp_path, pilot, options, more, message):
    params = {"mode": "design", "sc_input": files["cells"], "sp_input": files.get(pilot), "outdir": tmp_path}
    with pytest.raises(UserError, match=message):
        make_plan(params | {"design": options} | more)
