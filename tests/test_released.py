"""The two promises to users of a release: their programs keep running, and what they stored opens whole."""

import shutil
import subprocess
import sys

import anndata
import numpy as np
import pandas as pd
import pytest

from spotcube.cli import main
from spotcube.io.datasets import truth_table
from spotcube.io.inputs import read_slide, read_truth
from spotcube.report.outcome import Outcome
from spotcube.simulate.vae.files import load_model, save_model
from tests.support import read_table, shared


@pytest.fixture(params=["9890ce1"])
def release(request):
    return shared(f"released/{request.param}")


@pytest.mark.slow
def test_its_program_runs(release, tmp_path):
    subprocess.run([sys.executable, release / "program.py"], cwd=tmp_path, check=True)
    assert (tmp_path / "results/report.html").exists()


def test_its_results_open_whole(release):
    folder = release / "results"
    outcome = Outcome(folder)
    for name in ("ranking", "metrics", "runs"):
        stored = read_table(folder / f"{name}.tsv")
        found = getattr(outcome, name)[stored.columns]
        pd.testing.assert_frame_equal(found.mask(found.isin(["NA"])), stored, check_dtype=False)
    assert outcome.best_method == "nnls"
    paths = list(folder.glob("proportions/*/*.tsv"))
    assert len(paths) == 6
    for path in paths:
        stored = read_table(path).set_index("spot")
        found = outcome.estimate(path.parent.name, path.stem)
        assert (list(found.index), list(found.columns)) == (list(stored.index.astype(str)), list(stored.columns))
        np.testing.assert_allclose(found, stored)


@pytest.mark.slow
def test_its_results_give_a_report_and_keep_their_tables(release, tmp_path):
    copy = shutil.copytree(release / "results", tmp_path / "results", copy_function=shutil.copyfile)
    (copy / "report.html").unlink()
    assert main(["report", str(copy)]) == 0
    page = (copy / "report.html").read_text()
    assert "Use nnls on spots" in page
    assert all(label in page for label in read_table(copy / "trust.tsv")["celltype"])
    assert 'class="maps"' in page
    for path in (release / "results").glob("*.tsv"):
        assert (copy / path.name).read_bytes() == path.read_bytes()


@pytest.mark.parametrize("name", ["datasets/spots", "datasets/like_spots_6cells_rep1", "recommended/spots"])
def test_its_datasets_open_whole(release, name):
    path = release / f"results/{name}.h5ad"
    stored, slide = anndata.read_h5ad(path), read_slide(path)
    assert (list(slide.obs_names), list(slide.var_names)) == (list(stored.obs_names), list(stored.var_names))
    assert (slide.X != stored.X).nnz == 0
    np.testing.assert_array_equal(slide.obs[stored.obs.columns], stored.obs)
    for key, values in stored.obsm.items():
        np.testing.assert_allclose(slide.obsm[key], values, err_msg=key)
    assert set(slide.uns) >= set(stored.uns)
    if "proportions_true" in stored.obsm:
        for truth in (truth_table(slide), read_truth(path)):
            np.testing.assert_allclose(truth[stored.uns["cell_type_names"]], stored.obsm["proportions_true"])


def test_its_model_opens_whole_and_draws_cells(release, tmp_path):
    model = load_model(release / "model.spotcube")
    cells = model.draw(dict.fromkeys(model.type_counts.index, 5), seed=0)
    assert cells.shape == (5 * len(model.type_counts), len(model.genes))
    assert cells.X.getnnz(axis=1).all()
    save_model(model, tmp_path / "again.spotcube")
    with np.load(release / "model.spotcube") as stored, np.load(tmp_path / "again.spotcube") as again:
        for name in set(stored) - {"header"}:
            np.testing.assert_array_equal(again[name], stored[name])
