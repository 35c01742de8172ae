"""A slide that is handed back keeps all that it had, and what a method gets does not."""

from functools import partial

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from spotcube.cli import main
from spotcube.io.datasets import annotating, read_dataset, set_truth, truth_table, without_truth, write_dataset
from spotcube.io.inputs import read_slide
from spotcube.io.labels import align_truth
from spotcube.io.notes import notes
from spotcube.simulate.cells import RealCells
from spotcube.simulate.sccube import simulate
from spotcube.simulate.sccube_options import SimulationOptions
from tests.support import run_with_squidpy, toy_cells, toy_pair

# Ids are plain objects, whichever type of text pandas prefers.
assert_same = partial(pd.testing.assert_frame_equal, check_index_type=False, check_column_type=False)


@pytest.fixture
def analysed(cells):
    rng = np.random.default_rng(0)
    cells.layers["counts"], cells.X = cells.X, cells.X.log1p()
    cells.layers["scaled"], cells.raw = rng.normal(size=cells.shape), cells.copy()
    cells.obs["in_tissue"] = [0, *[1] * 31]
    cells.obs["zone"] = pd.Categorical(["rim", "core"] * 16, ["rim", "core"], ordered=True)
    cells.var["feature_types"] = ["Antibody Capture", *["Gene Expression"] * 39]
    cells.obsm = {"spatial": rng.random((32, 2)), "X_pca": rng.random((32, 5))}
    cells.varm["PCs"], cells.obsp["distances"] = rng.random((40, 5)), sparse.random(32, 32, 0.2, "csr", rng=rng)
    cells.uns = {"zone_colors": np.array(["red", "blue"], object), "spatial": {"A1": {"images": {"hires": np.eye(3)}}}}
    return cells


@pytest.mark.parametrize("form", ["object", "view", "backed", "converted"])
def test_the_whole_slide_keeps_everything(form, analysed, save, tmp_path):
    expected = analysed[1:, 1:].copy()
    if form == "converted":
        assert main(["convert", str(save(analysed)), str(tmp_path / "out.h5ad")]) == 0
        slide = read_dataset(tmp_path / "out.h5ad")
    else:
        given = {"object": analysed, "view": analysed[:], "backed": anndata.read_h5ad(save(analysed), backed="r")}
        slide = read_slide(given[form], whole=True)
    assert_same(slide.to_df(), expected.to_df("counts"))
    assert_same(slide.to_df("original_X"), expected.to_df())
    assert_same(slide.to_df("scaled"), expected.to_df("scaled"))
    assert_same(slide.obs.drop(columns="section"), expected.obs)
    np.testing.assert_equal([dict(slide.obsm), dict(slide.varm)], [dict(expected.obsm), dict(expected.varm)])
    np.testing.assert_equal({name: slide.uns[name] for name in expected.uns}, expected.uns)
    assert (slide.obsp["distances"] != expected.obsp["distances"]).nnz == (slide.raw.X != expected.raw.X).nnz == 0

    slide.uns["spatial"]["A1"]["images"]["hires"][:] = slide.obsm["X_pca"][:] = 0
    assert analysed.uns["spatial"]["A1"]["images"]["hires"].any() and analysed.obsm["X_pca"].all()
    light = read_slide(slide)
    assert (set(light.uns), set(light.obsm), light.raw) == ({"spotcube"}, {"spatial"}, None)
    assert not any(light.layers)


def test_annotating_in_place_gives_what_writing_it_all_again_would(analysed, tmp_path):
    def annotate(slide):
        slide.obs["call"] = np.resize(["a", "b"], slide.n_obs)
        slide.uns["method"], slide.obsm["shares"] = "nnls", slide.obsm.pop("X_pca")

    write_dataset(slide := read_slide(analysed, whole=True), tmp_path / "in_place.h5ad")
    with annotating(tmp_path / "in_place.h5ad") as spots:
        annotate(spots)
    annotate(slide)
    write_dataset(slide, tmp_path / "whole.h5ad")

    found, expected = (read_dataset(tmp_path / name) for name in ("in_place.h5ad", "whole.h5ad"))
    assert repr(found) == repr(expected)
    assert_same(found.obs, expected.obs)
    assert_same(found.to_df("scaled"), expected.to_df("scaled"))
    np.testing.assert_equal([dict(found.obsm), dict(found.uns)], [dict(expected.obsm), dict(expected.uns)])
    assert (found.X != expected.X).nnz == (found.raw.X != expected.raw.X).nnz == 0


def test_a_layer_that_was_passed_over_stays_so(analysed):
    analysed.layers["umis"] = 2 * analysed.layers["counts"]
    once = read_slide(analysed, counts_layer="umis", whole=True)
    assert read_slide(read_slide(once, whole=True)).X.sum() == once.X.sum() == 2 * once.layers["counts"].sum()


def test_counts_in_raw_with_more_genes(cells):
    cells.raw, cells.X = cells.copy(), cells.X.log1p()
    cells = cells[:, :10].copy()
    cells.var["mean"], cells.obsm["X_umap"] = np.arange(10.0), np.ones((32, 2))
    slide = read_slide(cells, whole=True)
    assert slide.n_vars == 40 and slide.var["mean"].dropna().tolist() == list(range(10)) and "X_umap" in slide.obsm
    assert "Left out what is about other genes than .raw's: X." in notes(slide)


def test_the_labelled_truth_follows_the_truth_and_reaches_no_method(cells, tmp_path):
    set_truth(cells, pd.DataFrame(np.tile([0.25, 0.75], (32, 1)), cells.obs_names, ["L2.3", "B cell"]))
    align_truth(cells, ["L2/3", "B cell"])
    write_dataset(cells, tmp_path / "slide.h5ad")
    slide = anndata.read_h5ad(tmp_path / "slide.h5ad")
    assert slide.obsm["shares_true"].iloc[0].to_dict() == {"L2_3": 0.25, "B cell": 0.75}
    assert truth_table(slide).columns.tolist() == ["L2/3", "B cell"] and not without_truth(slide).obsm


@pytest.mark.slow
def test_squidpy_draws_simulated_slides(tmp_path):
    visium = simulate(RealCells(toy_cells()), SimulationOptions.parse({"platform": "visium", "n_cells": 3000}), 0)
    write_dataset(visium, tmp_path / "visium.h5ad")
    write_dataset(toy_pair()[1], tmp_path / "synthspot.h5ad")
    program = """
import anndata, squidpy as sq
from spotcube.io.datasets import truth_table

for name in ("visium", "synthspot"):
    slide = anndata.read_h5ad(f"{name}.h5ad")
    sq.pl.spatial_scatter(slide, color="region")
    axes = sq.pl.spatial_scatter(sq.pl.extract(slide, "shares_true"), color="A", return_ax=True)
    axes.figure.savefig(f"{name}.png")
    assert list(axes.collections[0].get_array()) == list(truth_table(slide)["A"])
    centres = [path.get_extents().get_points().mean(axis=0) for path in axes.collections[0].get_paths()]
    assert all(axes.viewLim.contains(*centre) for centre in centres)
"""
    run_with_squidpy(program, tmp_path)
