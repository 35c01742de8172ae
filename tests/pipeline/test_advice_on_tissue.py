"""The advice of `recommend`, held against real tissue whose composition it never sees."""

import runpy

import pandas as pd
import pytest

import spotcube
from spotcube.errors import UserError
from spotcube.report.answer import answer, warnings
from spotcube.report.outcome import Outcome
from tests.scoring.test_reference_fit import shuffled
from tests.support import run_in_process, save, shared

pytestmark = pytest.mark.slow
QUICK = {"methods": "adaptive,dirichlet", "recommend": {"reps": 1}}


def recommend(folder, reference, slide, **params):
    return Outcome(run_in_process(folder, **{"mode": "recommend", "sc_input": reference, "sp_input": slide} | params))


def files(case):
    return shared(f"panel/{case}/reference.h5ad"), shared(f"panel/{case}/spots.h5ad")


def test_three_panel_cases(tmp_path, no_report):
    (cases := tmp_path / "cases").mkdir()
    outcomes = {}
    for case in ("brain_cells_from_nuclei", "iss_heart_10x", "merfish_hypo_zeisel"):
        (cases / case).symlink_to(shared(f"panel/{case}"))
        outcomes[case] = recommend(tmp_path, *files(case), outdir=tmp_path / case, recommend={"reps": 1})
    panel = runpy.run_path(str(shared("../tools/panel.py")))
    by_slide, by_type = panel["judge"](cases, tmp_path)
    figures = panel["summarise"](by_slide, by_type)
    assert figures["regret"] <= 0.95 and figures["worst"] <= 1.15
    # The networks have learnt from these cases, so they err less here than they expect to on new tissue.
    assert (by_slide["predicted"] / by_slide["jsd"]).between(1 / 1.5, 2).all()
    assert figures["false_calls"] <= 0.08 and figures["true_calls"] >= 0.72
    assert figures["trust_right"] >= 0.92
    verdicts = outcomes["brain_cells_from_nuclei"].trust.set_index("celltype")["verdict"]
    assert (verdicts["OPC"], verdicts["Astrocyte"]) == ("not detected", "trust")


def test_the_type_that_takes_missing_tissue_loses_its_trust_and_its_genes_are_named(tmp_path, no_report):
    reference, slide = files("pancreas_indrop_from_smartseq2")
    cells = spotcube.read(reference)
    lacking = save(cells[cells.obs["celltype"] != "ductal"].copy(), tmp_path / "lacking.h5ad")
    outcome = recommend(tmp_path, lacking, slide, **QUICK)
    trust = outcome.trust.set_index("celltype")
    assert trust.at["alpha", "verdict"] == "trust"
    assert tuple(trust.loc["delta", ["verdict", "reason"]]) == ("do not trust", "takes tissue that the reference lacks")
    (warning,) = (text for text in warnings(outcome) if "tissue that the reference lacks" in text)
    assert any(marker in warning for marker in ("KRT19", "KRT7", "SPP1", "MMP7", "CFTR", "LCN2"))


def test_a_reference_that_does_not_fit_gets_estimates_but_no_advice(tmp_path):
    outcome = recommend(tmp_path, files("pancreas_indrop_from_smartseq2")[0], files("starmap_visp_zeisel")[1], **QUICK)
    for text in (answer(outcome), outcome.report.read_text()):
        assert "The reference does not fit spots" in text and "another species" in text and "Use adaptive" not in text
    assert set(outcome.trust["verdict"]) == {"do not trust"}
    assert outcome.estimate("spots", "adaptive") is not None
    assert not (outcome.outdir / "recommended").exists()
    with pytest.raises(UserError, match="No method is advised"):
        outcome.recommended()


def test_one_slide_that_does_not_fit_leaves_the_advice_on_the_other_alone(tmp_path, no_report):
    reference, slide = files("merfish_hypo_section")
    wrong = save(shuffled(spotcube.read(slide)), tmp_path / "wrong.h5ad")
    both = recommend(tmp_path, reference, [slide, wrong], **QUICK)
    alone = recommend(tmp_path, reference, slide, outdir=tmp_path / "alone", **QUICK)
    assert "does not fit wrong" in answer(both) and "Use adaptive on spots." in answer(both)
    pd.testing.assert_frame_equal(both.trust, alone.trust)
    pd.testing.assert_frame_equal(both.ranking, alone.ranking)
    assert both.has("recommended/spots.tsv") and not both.has("recommended/wrong.tsv")

    plain = recommend(tmp_path, reference, wrong, mode="run_dataset", methods="nnls", outdir=tmp_path / "plain")
    assert answer(plain).startswith("The reference does not fit wrong")
