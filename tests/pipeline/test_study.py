"""A study of several samples: its sheet, the fit of its slides together, and its tables."""

import json
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import spotcube
from spotcube.errors import UserError
from spotcube.io.sample_sheet import read_sample_sheet
from spotcube.pipeline.plan import make_plan
from spotcube.pipeline.study import named_samples
from spotcube.report.answer import key_points
from spotcube.report.outcome import Outcome
from tests.support import ALWAYS_A, dense_table, own_method, read_table, run_in_process, save, shared, toy_cells

SHEET = "sample,path,condition\n" + "".join(f"00{n},s{n}.h5ad,{'NA' if n < 3 else 'ill'}\n" for n in range(6))


def sample(share_of_a, seed, spots=24):
    """With the same ids and places as every other."""
    rng, cells = np.random.default_rng(seed), toy_cells()
    means = cells.to_df().groupby(cells.obs["celltype"], observed=True).mean().to_numpy()
    shares = rng.dirichlet(8 * np.r_[share_of_a, [(1 - share_of_a) / 3] * 3], spots)
    obs = pd.DataFrame({"region": np.repeat(["edge", "core"], spots // 2)}, [f"spot{n}" for n in range(spots)])
    slide = anndata.AnnData(sparse.csr_matrix(rng.poisson(3 * shares @ means)), obs, cells.var)
    slide.obsm = {"spatial": np.c_[np.divmod(np.arange(spots), 6)] * 10.0, "X_pca": shares}
    return slide


@pytest.fixture
def study(tmp_path):
    for number in range(6):
        sample(0.1 if number < 3 else 0.4, number).write_h5ad(tmp_path / f"s{number}.h5ad")
    (tmp_path / "samples.csv").write_text(SHEET)
    return {"sc_input": save(toy_cells(), tmp_path / "cells.h5ad"), "samples": tmp_path / "samples.csv"}


def pools(**params):
    (job,) = (job for job in make_plan(params | {"methods": "nnls"}).jobs if job.phase == "method")
    return json.loads(job.arguments)["pooled"]


@pytest.mark.slow
def test_a_sheet_gives_each_samples_composition_and_the_comparison(study, tmp_path):
    own = own_method(tmp_path, "mine", ALWAYS_A)
    params = {
        "methods": "rctd,mine,dirichlet",
        "method_files": own,
        "deconv_args": {"rctd": {"doublet_mode": "doublet"}},
    }
    outcome = Outcome(run_in_process(tmp_path, **study, **params))
    assert set(outcome.runs["status"]) == {"ok"}

    composition = outcome.composition.set_index(["method", "sample", "region", "celltype"])["share"]
    estimate = outcome.estimate("004", "rctd")
    assert list(estimate.index) == list(sample(0.4, 4).obs_names)
    assert composition["rctd", "004", "all", "A"] == pytest.approx(estimate["A"].mean())
    assert composition["rctd", "004", "core", "B"] == pytest.approx(estimate["B"].iloc[12:].mean())
    assert composition["mine", "001", "edge", "A"] == 1 and "dirichlet" not in composition

    row = outcome.comparison.set_index(["method", "region", "celltype"]).loc["rctd", "all", "A"]
    means = composition["rctd", :, "all", "A"]
    assert row["difference"] == pytest.approx(means.iloc[3:].mean() - means.iloc[:3].mean())
    assert row[["condition_1", "condition_2", "n_1", "n_2", "verdict"]].tolist() == ["NA", "ill", 3, 3, "untested"]
    assert row["p"] < row["p_adjusted"] < 0.05 and 0 < row["difference_low"] < row["difference"]
    assert any("A up from" in point for point in key_points(outcome))
    assert ">004<" in (outcome.outdir / "figures/samples.svg").read_text()

    slide = anndata.read_h5ad(outcome.outdir / "datasets/004.h5ad")
    np.testing.assert_array_equal(slide.obsm["X_pca"], sample(0.4, 4).obsm["X_pca"])
    np.testing.assert_array_equal(slide.obsm["spatial"], sample(0.4, 4).obsm["spatial"])
    for slot in ("shares_pred", "shares_by_rctd"):
        np.testing.assert_array_equal(slide.obsm[slot], estimate)
    classes = read_table(outcome.outdir / "diagnostics/004/rctd_classes.tsv").set_index("spot")
    assert list(slide.obs["rctd_spot_class"]) == list(classes["spot_class"])
    assert list(classes["spot_class"] == "singlet") == list((estimate > 0).sum(axis=1) == 1)


@pytest.mark.slow
def test_subjects_are_the_replicates_and_too_few_are_not_tested(study, tmp_path, no_report):
    sheet = pd.read_csv(study["samples"], dtype=str, keep_default_na=False).assign(subject=[1, 1, 1, 2, 2, 3])
    sheet.to_csv(study["samples"], index=False)
    outcome = Outcome(run_in_process(tmp_path, **study, methods="nnls"))
    row = outcome.comparison.query("region == 'all' and celltype == 'A'").iloc[0]
    means = outcome.composition.query("region == 'all' and celltype == 'A'")["share"].to_numpy()
    assert row["difference"] == pytest.approx((means[3:5].mean() + means[5]) / 2 - means[:3].mean())
    assert (row["n_1"], row["n_2"]) == (1, 2) and np.isnan(row["p"]) and "cannot be tested" in row["test"]


@pytest.mark.slow
def test_the_sheets_first_condition_is_the_baseline_whatever_the_samples_are_called(study, tmp_path, no_report):
    header, *rows = SHEET.splitlines()
    study["samples"].write_text("\n".join([header, *reversed(rows)]))
    outcome = Outcome(run_in_process(tmp_path, **study, methods="nnls"))
    row = outcome.comparison.query("region == 'all' and celltype == 'A'").iloc[0]
    assert (row["condition_1"], row["condition_2"]) == ("ill", "NA") and row["difference"] < 0


@pytest.mark.slow
def test_a_notebook_gives_a_table_and_gets_verdicts_beside_the_comparison(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sheet = pd.read_csv(study["samples"], dtype=str, keep_default_na=False).iloc[1:5].set_index("sample")
    quick = {"methods": "nnls", "recommend": {"reps": 1, "cells_per_spot": [6]}}
    outcome = spotcube.recommend(toy_cells(cells_per_type=60), samples=sheet, **quick)
    verdicts = outcome.comparison.query("region == 'all'").set_index("celltype")["verdict"]
    assert verdicts.to_dict() == outcome.trust.set_index("celltype")["verdict"].to_dict()
    assert set(outcome.composition["sample"]) == set(sheet.index) and "untested" not in set(verdicts)


@pytest.mark.slow
def test_samples_can_be_the_sections_of_one_file(study, tmp_path, no_report):
    slides = {f"00{n}": anndata.read_h5ad(tmp_path / f"s{n}.h5ad") for n in range(6)}
    anndata.concat(slides, label="library_id", index_unique="-").write_h5ad(merged := tmp_path / "merged.h5ad")
    apart = Outcome(run_in_process(tmp_path, **study, methods="nnls", outdir=tmp_path / "apart"))
    pd.read_csv(study["samples"], dtype=str, na_filter=False).assign(path=merged).to_csv(study["samples"], index=False)
    pd.testing.assert_frame_equal(
        Outcome(run_in_process(tmp_path, **study, methods="nnls")).comparison, apart.comparison
    )

    unlisted = Outcome(run_in_process(tmp_path, sc_input=study["sc_input"], sp_input=merged, methods="nnls"))
    columns = ["sample", "region", "celltype"]
    first, second = (each.composition.set_index(columns)["share"].sort_index() for each in (unlisted, apart))
    pd.testing.assert_series_equal(first, second)


def test_what_is_fitted_together(study, tmp_path):
    study["outdir"], names = tmp_path / "results", [f"00{n}" for n in range(6)]
    assert pools(**study, slides_per_job=2) == [names]
    pd.read_csv(study["samples"], dtype=str, na_filter=False).assign(batch=list("xyxyxz")).to_csv(study["samples"])
    assert pools(**study) == [names[::2], ["001", "003"]]
    sample(0.1, 0)[:, :50].copy().write_h5ad(tmp_path / "s0.h5ad")
    assert pools(**study) == [["001", "003"], ["002", "004"]]


def test_a_sample_keeps_all_its_sections_and_loses_an_earlier_runs_estimates(study, tmp_path, no_report):
    both = anndata.concat({"1": sample(0.1, 0), "2": sample(0.4, 1)}, label="batch", index_unique="-")
    both.obsm["shares_by_rctd"], both.obs["rctd_spot_class"] = dense_table(both).iloc[:, :2], "singlet"
    both.write_h5ad(tmp_path / "both.h5ad")
    study["samples"].write_text("sample,path\n2,both.h5ad\n")
    slide = Outcome(run_in_process(tmp_path, **study, methods="nnls")).slide("2")
    assert slide.n_obs == both.n_obs and "rctd_spot_class" not in slide.obs
    assert [slot for slot in slide.obsm if "_by_" in slot] == ["shares_by_nnls"]


def test_files_of_one_name_in_folders_of_one_name_are_told_apart():
    paths = [Path(folder, name) for folder in ("/wt", "/ko") for name in ("m1.h5ad", "m2.h5ad")]
    assert [each.sample for each in named_samples(paths)] == ["wt_m1", "wt_m2", "ko_m1", "ko_m2"]


def test_simulated_slides_are_fitted_apart(given, tmp_path):
    (again := tmp_path / "again.h5ad").write_bytes(given["sp_input"].read_bytes())
    assert pools(**given | {"sp_input": [given["sp_input"], again], "outdir": tmp_path / "results"}) == []


@pytest.mark.parametrize("inside", ["outs", "outs/filtered_feature_bc_matrix"])
def test_slides_are_named_by_their_sample_folders(inside, tmp_path):
    for name in ("left", "right"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "outs").symlink_to(shared("formats/spaceranger_new"))
    params = {"task": "domains", "domains": {"n_domains": 2}, "sp_input": f"{tmp_path}/*/{inside}"}
    summary = make_plan(params | {"outdir": tmp_path / "results"}).summary
    assert "slide (left)" in summary and "slide (right)" in summary


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", ";"),
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",", " , ").replace("sample", "Sample").replace("path", "PATH"),
        lambda text: text.replace("\n", ",,\n") + ",,,,\n\n",
        lambda text: "\n".join('"' + line.replace(",", '","') + '"' for line in text.splitlines()),
        lambda text: text.replace("\n", ",as before\n").replace("condition,as before", "condition,notes"),
    ],
)
def test_a_sheet_as_it_is_really_saved(change, study):
    clean = read_sample_sheet(study["samples"])
    study["samples"].write_text(change(SHEET), newline="")
    assert read_sample_sheet(study["samples"]) == clean


@pytest.mark.parametrize(
    ("changes", "causes"),
    [
        ({"condition": "conditon"}, ["Did you mean 'condition'"]),
        ({"path": "file"}, ["no column 'path'"]),
        ({"s1.": "s9.", "s2.h5ad,NA": "s2.h5ad,"}, ["line 3.*s9.h5ad does not exist", "line 4: has no condition"]),
        ({"001": "000", "s5.h5ad,ill": "s5.h5ad,Ill"}, ["'000' twice", "both 'ill' and 'Ill'"]),
        ({"condition": "Patient ID"}, ["line 2: has no subject"]),
        ({"001": "../up"}, ["cannot name a sample"]),
        ({"s1.": "s0."}, ["several samples have this file"]),
    ],
)
def test_a_sheet_is_checked_in_full_before_any_job(changes, causes, study, tmp_path):
    text = SHEET
    for old, new in changes.items():
        text = text.replace(old, new)
    study["samples"].write_text(text)
    with pytest.raises(UserError, match="(?s)" + ".*".join(causes)):
        make_plan(study | {"outdir": tmp_path / "results"})


@pytest.mark.slow
def test_the_difference_between_two_halves_does_not_depend_on_how_they_are_filed(tmp_path, no_report):
    case = shared("panel/merfish_hypo_zeisel")
    slide, truth = (
        anndata.read_h5ad(case / "spots.h5ad"),
        pd.read_csv(case / "truth.tsv", sep="\t", index_col=0, dtype={0: str}),
    )
    label = truth.drop(columns="other", errors="ignore").var().idxmax()
    is_rich = (truth[label] > truth[label].median()).loc[slide.obs_names]
    files = [save(slide[is_rich == each].copy(), tmp_path / f"{each}.h5ad") for each in (True, False)]
    slide.obs["library_id"] = is_rich.astype(str)
    slide.write_h5ad(tmp_path / "sections.h5ad")
    differences = []
    for slides in (case / "spots.h5ad", tmp_path / "sections.h5ad", files):
        params = {"sc_input": case / "reference.h5ad", "sp_input": slides, "methods": "rctd,consensus,adaptive"}
        outcome = Outcome(run_in_process(tmp_path, **params))
        shares = pd.concat(pd.concat(outcome.estimates(name), axis=1) for name in outcome.slides.index)
        means = shares.xs(label, axis=1, level=1).groupby(is_rich).mean()
        differences.append(means.loc[True] - means.loc[False])
    assert differences[0].min() > 0.05
    np.testing.assert_allclose(differences[1:], [differences[0]] * 2, rtol=0.05)
