import re

import anndata
import numpy as np
import pytest

from spotcube.cli import main
from spotcube.io.datasets import read_dataset, stamped_settings
from tests.support import toy_cells

LABELS = ("007", "$x^$", "L2/3", "_NA")


@pytest.fixture
def simulate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells = toy_cells(LABELS, cells_per_type=100, genes=40)
    cells.obsm["spatial"] = np.random.default_rng(0).uniform(0, 500, (cells.n_obs, 2))
    cells.obs["zone"] = np.where(cells.obs.celltype.isin(LABELS[:2]), "inner", "outer")
    with anndata.settings.override(allow_write_nullable_strings=True):
        cells.write_h5ad("cells.h5ad")
    return lambda *words: main(["simulate", "--sc_input", "cells.h5ad", "--output", "slide.h5ad", *map(str, words)])


@pytest.mark.parametrize("nested", [False, True])
def test_flags_win_over_the_params_file(simulate, tmp_path, nested):
    text = "n_cells: 900\nplatform: st\ntissue:\n  delta: 4\n  lambda: 0.5\n  patterned: [007]\n"
    (tmp_path / "params.yaml").write_text("sccube:\n" + re.sub("(?m)^", "  ", text) if nested else text)
    assert simulate("--params-file", "params.yaml", "--platform", "imaging", "--tissue.lambda", 1, "--seed", 3) == 0
    slide = read_dataset(tmp_path / "slide.h5ad")
    tissue = stamped_settings(slide)["tissue"]
    assert (slide.n_obs, tissue["delta"], tissue["lambda"], slide.uns["spotcube"]["seed"]) == (900, 4, 1, 3)
    assert set(slide.obs.region) == {"007", "background"}


def test_a_real_section_is_binned_with_its_regions(simulate, tmp_path):
    assert simulate("--keep_positions", "--region_var", "zone", "--assay.gapless") == 0
    slide = read_dataset(tmp_path / "slide.h5ad")
    assert slide.X.sum() == anndata.read_h5ad("cells.h5ad").X.sum()
    assert set(slide.obs.region) == {"inner", "outer"}


def test_a_section_lends_its_positions(simulate, tmp_path):
    assert simulate("--section", "cells.h5ad", "--platform", "imaging") == 0
    slide, section = read_dataset(tmp_path / "slide.h5ad"), anndata.read_h5ad("cells.h5ad")
    np.testing.assert_array_equal(slide.obsm["spatial"], section[slide.obs_names].obsm["spatial"])


def test_real_patterns_read_the_cells_regions(simulate, tmp_path):
    assert (
        simulate("--n_cells", 900, "--tissue.kind", "abundance", "--tissue.pattern", "real", "--region_var", "zone")
        == 0
    )
    members = read_dataset(tmp_path / "slide.h5ad").uns["spot_cells"]
    assert (members.celltype.isin(LABELS[:2]) == (members.region == "inner")).all()


@pytest.mark.slow
def test_every_output_is_written(simulate, tmp_path):
    outputs = ["--tissue_output", "tissue.h5ad", "--fine_output", "fine.h5ad", "--plots", "plots"]
    block = ["--n_cells", 1000, "--tissue.dimensions", 3, "--tissue.slices", 2]
    assert simulate("--platform", "st", "--assay.gapless", *block, *outputs) == 0
    assert len({read_dataset(tmp_path / f"{name}.h5ad").X.sum() for name in ("slide", "tissue", "fine")}) == 1
    plots = {path.stem for path in (tmp_path / "plots").iterdir()}
    assert plots == {"types", "regions", "genes", "spots", "composition", "fine", "tissue_3d"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--platform", "visum"], "Did you mean 'visium'"),
        (["--tissue.patterned", "L2/4"], "Did you mean 'L2/3'"),
        (["--n_cells", 0], "n_cells"),
        (["--output", "cells.h5ad"], "also an input"),
        (["--keep_positions", "--n_cells", 5], "Leave out n_cells"),
        (["--fine_output", "fine.h5ad"], "assay.gapless"),
        (["--n_cells", 900, "--plots", "plots", "--plot_genes", "gene1"], "Did you mean 'Gene1'"),
    ],
)
def test_a_mistake_exits_2_and_writes_nothing(simulate, tmp_path, capsys, words, message):
    assert simulate(*words) == 2
    assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["cells.h5ad"]
