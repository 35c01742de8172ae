import numpy as np
import pandas as pd
import pytest
from anndata import read_h5ad
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from spotcube.errors import UserError
from spotcube.io.datasets import depth, set_truth, truth_table, without_truth
from spotcube.io.results import read_proportions
from spotcube.simulate.likeness import study_slide
from spotcube.simulate.lookalike import Lookalikes
from spotcube.tasks.deconvolution.remap import read_new_labels
from tests.methods.contract import LABELS
from tests.support import ALWAYS_A, dense_table, own_method, read_table, run_in_process, save, shared, toy_pair


def recommend(folder, reference, slide, **params):
    files = {"sc_input": save(reference, folder / "cells.h5ad"), "sp_input": save(slide, folder / "mine.h5ad")}
    return run_in_process(folder, mode="recommend", **{"methods": "dirichlet,nnls"} | files | params)


@pytest.mark.slow
@settings(max_examples=8)
@given(st.integers(0, 10**6), st.booleans())
def test_a_lookalike_has_the_slides_genes_depth_places_platform_and_composition(seed, counts_reads):
    cells, real = toy_pair(spots_per_region=25)
    rng = np.random.default_rng(seed)
    real.X = real.X.multiply(rng.choice([1, 4], real.n_vars)).tocsr()
    real = real[:, 10:].copy()
    made = Lookalikes(study_slide(without_truth(real), cells, rng), (), counts_reads).simulate(8, 1000, seed)

    assert (list(made.obs_names), list(made.var_names)) == (list(real.obs_names), list(real.var_names))
    np.testing.assert_array_equal(depth(made), depth(real))
    np.testing.assert_array_equal(made.obsm["spatial"], real.obsm["spatial"])
    genes = pd.DataFrame(
        {name: dense_table(data).sum() for name, data in {"real": real, "made": made, "cells": cells}.items()}
    )
    assert np.log(genes).corr().at["real", "made"] > 0.95 > np.log(genes).corr().at["real", "cells"]
    drawn = made.uns["spot_cells"].astype(str)
    assert list(cells.obs["celltype"][drawn["cell"]]) == list(drawn["celltype"])
    truth = truth_table(made)
    counted = pd.crosstab(drawn["spot"], drawn["celltype"], normalize="index")
    np.testing.assert_allclose(truth, counted.reindex_like(truth).fillna(0))
    kept = counted.columns
    assert len(kept) >= 2
    assert np.corrcoef(truth[kept].to_numpy().ravel(), truth_table(real)[kept].to_numpy().ravel())[0, 1] > 0.6


@pytest.mark.slow
def test_the_best_methods_result_is_written_and_the_slides_truth_is_never_used(tmp_path, no_report):
    reference, slide = toy_pair(LABELS)
    results = recommend(tmp_path, reference, slide)
    ranking, metrics = (read_table(results / name) for name in ("ranking.tsv", "metrics.tsv"))
    assert list(ranking["method"]) == ["nnls", "dirichlet"]
    assert list(ranking["worst_rank"]) == [1, 2]
    assert metrics["dataset"].nunique() == 6 and "mine" not in set(metrics["dataset"])
    assert (results / "recommended/mine.tsv").read_bytes() == (results / "proportions/mine/nnls.tsv").read_bytes()
    written = read_h5ad(results / "recommended/mine.h5ad")
    assert (written.X != slide.X).nnz == 0
    pd.testing.assert_frame_equal(
        truth_table(written, "proportions_pred"),
        read_proportions(results / "recommended/mine.tsv"),
        check_column_type=False,
    )
    assert written.obs["spotcube_residual"].notna().all()
    assert read_new_labels(results / "merges.tsv", list(LABELS)) == {label: label for label in LABELS}
    cells_used = {frozenset(read_h5ad(path).uns["spot_cells"]["cell"]) for path in results.glob("datasets/like_*12*")}
    assert len(frozenset.union(*cells_used)) > 0.5 * reference.n_obs > max(map(len, cells_used)), "three splits"

    blind = recommend(tmp_path, reference, without_truth(slide), outdir=tmp_path / "blind")
    assert (blind / "metrics.tsv").read_bytes() == (results / "metrics.tsv").read_bytes()


@pytest.mark.slow
def test_a_control_is_never_recommended(tmp_path):
    own = own_method(tmp_path, "always_a", ALWAYS_A)
    results = recommend(tmp_path, *toy_pair(pattern="auo"), methods="dirichlet", method_files=own)
    assert list(read_table(results / "ranking.tsv")["method"]) == ["dirichlet", "always_a"]
    assert (read_proportions(results / "recommended/mine.tsv")["A"] == 1).all()
    assert "No method beats the control dirichlet" in (results / "report.html").read_text()


@pytest.mark.slow
def test_a_type_too_small_to_simulate_is_called_untested(tmp_path, no_report):
    reference, slide = toy_pair()
    reference = reference[
        (reference.obs["celltype"] != "D") | (reference.obs.groupby("celltype", observed=True).cumcount() < 6)
    ]
    trust = read_table(recommend(tmp_path, reference.copy(), slide) / "trust.tsv").set_index("celltype")
    assert trust["verdict"].to_dict() == {"A": "trust", "B": "trust", "C": "trust", "D": "untested"}
    assert trust["share_of_slide"].sum() == pytest.approx(1)


@pytest.mark.all_methods
def test_t_cell_subsets_are_merged_and_b_cells_and_monocytes_are_not(tmp_path, no_report):
    case = shared("originals/pbmc_distinct")
    results = run_in_process(tmp_path, mode="recommend", sc_input=case / "reference.h5ad", sp_input=case / "spots.h5ad")
    trust = read_table(results / "trust.tsv").set_index("celltype")
    merged = trust.index[trust["merge_into"] != ""]
    assert len(merged) >= 2
    assert merged.str.match(r"CD[48]\+").all()


def test_there_is_no_advice_without_scores(tmp_path):
    with pytest.raises(UserError, match="skip_metrics: the advice"):
        recommend(tmp_path, *toy_pair(), skip_metrics=True)


@pytest.mark.slow
def test_a_slide_that_was_handed_back_can_be_given_again_with_more_types(tmp_path, no_report):
    reference, slide = toy_pair()
    fewer = reference[reference.obs["celltype"] != "D"].copy()
    truth = truth_table(slide).drop(columns="D") + 0.01
    slide = without_truth(slide)
    set_truth(slide, truth.div(truth.sum(axis=1), axis=0))
    first = read_h5ad(recommend(tmp_path, fewer, slide) / "recommended/mine.h5ad")
    again = read_h5ad(recommend(tmp_path, reference, first, outdir=tmp_path / "again") / "recommended/mine.h5ad")
    assert list(again.obsm["shares_pred"]) == ["A", "B", "C", "D"]


def test_background_and_bleed_are_measured_and_lookalikes_lie_only_at_known_places():
    cells, real = toy_pair(spots_per_region=60, pattern="aud")
    real.obsm["spatial"] = np.random.default_rng(0).random((real.n_obs, 2))
    real.obsm["spatial"][0] = np.nan
    clean = study_slide(real, cells, np.random.default_rng(0))
    assert clean.background + clean.bleed < 0.02
    assert np.isfinite(Lookalikes(clean).simulate(4, 1000, 0).obsm["spatial"]).all()

    stray = np.random.default_rng(0).poisson(np.outer(depth(real), real.to_df().sum() / real.X.sum()) * 0.15 / 0.85)
    real.X = sparse.csr_matrix(real.X + stray)
    hazy = study_slide(real, cells, np.random.default_rng(0))
    assert hazy.background + hazy.bleed == pytest.approx(0.15, abs=0.06)
