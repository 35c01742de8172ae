"""Real files, against what each format's own library reads."""

import gzip
import shutil
import sys

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io

from spotcube.cli import main
from spotcube.errors import UserError
from spotcube.io.datasets import read_dataset, truth_table
from spotcube.io.genes import match_genes
from spotcube.io.inputs import dataset_name, read_counts, read_reference, read_slide, read_truth
from spotcube.io.labels import align_truth
from spotcube.io.notes import notes
from spotcube.io.predictions import read_prediction
from tests.support import original_table, shared

# As Seurat, SingleCellExperiment and anndata give them.
STATED = {
    "r_objects/cerebro_pbmc_SCE.rds": (80, 230, 19_633),
    "r_objects/cerebro_pbmc_seurat.rds": (80, 230, 19_633),
    "r_objects/pbmc_small.rds": (80, 230, 19_633),
    "r_objects/pbmc_small_sce.rds": (80, 230, 19_633),
    "r_objects/pbmc_small_v5.rds": (80, 230, 19_633),
    "r_objects/seurat5_split_layers.rds": (600, 3000, 1_305_360),
    "r_objects/seurat5_visium.rds": (400, 500, 317_152),
    "r_objects/synthspot_output.rds": (249, 4000, 3_399_585),
    "h5ad/t-cells.h5ad": (8, 4, 12),
}
SLOW = pytest.mark.slow


def by_its_library(path):
    if path.is_dir():
        return by_its_library(next(file for end in ("*.h5", "*.mtx*") for file in path.rglob(end)))
    if ".mtx" in path.name:
        matrix = scipy.io.mmread(path, spmatrix=False)
        return *matrix.shape[::-1], matrix.sum()
    if path.suffix == ".h5":
        with h5py.File(path) as file:
            (group,) = file.values()
            return *group["shape"][:][::-1], group["data"][:].sum()
    table = pd.read_csv(path, index_col=0).T if path.suffix == ".csv" else pd.read_table(path, index_col=0)
    return *table.shape, table.to_numpy().sum()


@pytest.mark.parametrize(
    "name",
    [
        *STATED,
        *("10x/v2.h5", "10x/v2_mtx", "10x/v3.h5", "10x/v3_mtx", "spaceranger_old"),
        *("csv_sccube/demo_sc_data.csv", "csv_spacexr/dge.csv", "csv_spacexr/MappedDGEForR.csv"),
        pytest.param("spaceranger_new", marks=SLOW),
        pytest.param("tsv_st/H1.tsv.gz", marks=SLOW),
    ],
)
def test_converts_with_the_right_shape_and_total(name, tmp_path):
    path, output = shared(f"formats/{name}"), tmp_path / "out.h5ad"
    assert main(["convert", str(path), str(output)]) == 0
    data = read_dataset(output)
    assert (*data.shape, data.X.sum()) == (STATED.get(name) or by_its_library(path))
    assert (data.X.format, data.X.dtype) == ("csr", np.int32)
    assert data.obs_names.is_unique and data.var_names.is_unique


@pytest.mark.parametrize(
    "name", ["merfish_log_only", "merfish_log_only_posterior", "pbmc68k_reduced_oldformat", "squidpy_visium_test_data"]
)
def test_files_without_counts_say_so(name):
    with pytest.raises(UserError, match=r"holds no counts: .*log-normalised"):
        read_counts(shared(f"formats/h5ad/{name}.h5ad"))


@pytest.mark.parametrize(
    ("name", "annot", "shape", "types"),
    [("merfish_log_only", "Cell_type", (5343, 155), 9), ("pbmc68k_reduced_oldformat", "bulk_labels", (700, 765), 10)],
)
def test_log_values_pass_where_they_are_allowed(name, annot, shape, types):
    cells = read_reference(shared(f"formats/h5ad/{name}.h5ad"), annot=annot, allow_log=True)
    assert (cells.shape, cells.obs["celltype"].nunique(), cells.uns["spotcube"]["values"]) == (shape, types, "log")
    assert cells.X.dtype == np.float32 and cells.X.min() == 0
    assert ("spatial" in cells.obsm) == name.startswith("merfish")


def test_r_objects_agree_cell_by_cell():
    first, *others = (read_counts(shared(f"formats/{name}")).to_df() for name in STATED if "pbmc" in name)
    for other in others:
        pd.testing.assert_frame_equal(other.loc[first.index, first.columns], first)


@SLOW
def test_seurat_and_space_ranger_agree_on_x_and_y():
    folder = shared("formats/spaceranger_new")
    positions = pd.read_csv(folder / "spatial/tissue_positions.csv", index_col=0)
    for slide in (read_slide(folder), read_slide(shared("formats/r_objects/seurat5_visium.rds"))):
        expected = positions.loc[slide.obs_names, ["pxl_col_in_fullres", "pxl_row_in_fullres"]]
        np.testing.assert_allclose(slide.obsm["spatial"], expected)


def test_positions_without_a_header_and_a_matrix_named_directly():
    folder = shared("formats/spaceranger_old")
    slide = read_slide(folder / "filtered_feature_bc_matrix.h5")
    positions = pd.read_csv(folder / "spatial/tissue_positions_list.csv", index_col=0, header=None)
    np.testing.assert_array_equal(slide.obsm["spatial"], positions.loc[slide.obs_names, [5, 4]])


def test_label_and_coordinate_tables():
    folder = shared("formats/csv_spacexr")
    cells = read_reference(folder / "dge.csv", annot="cluster", metadata=folder / "meta_data.csv")
    labels = pd.read_csv(folder / "meta_data.csv", index_col=0, dtype=str)["cluster"]
    assert cells.obs["celltype"].tolist() == labels[cells.obs_names].tolist()
    slide = read_slide(folder / "MappedDGEForR.csv", metadata=folder / "BeadLocationsForR.csv")
    beads = pd.read_csv(folder / "BeadLocationsForR.csv", index_col=0)
    np.testing.assert_allclose(slide.obsm["spatial"], beads.loc[slide.obs_names])


def test_synthspot_list_keeps_its_truth_and_regions():
    slide = read_slide(shared("formats/r_objects/synthspot_output.rds"))
    expected = original_table("pbmc_rare", "truth")
    align_truth(slide, expected.columns)
    np.testing.assert_allclose(truth_table(slide).loc[expected.index, expected.columns], expected)
    assert slide.obs["region"].tolist() == [name.split("_")[0] for name in slide.obs_names]


@SLOW
@pytest.mark.parametrize("number", [1, 2])
def test_gold_standards_fit_their_references(number):
    reference = read_reference(shared(f"standards/reference/gold_standard_{number}.rds"))
    paths = sorted(shared(f"standards/gold_standard_{number}").glob("*.rds"))
    assert len(paths) == 7
    for path in paths:
        slide = match_genes(reference, read_slide(path))
        align_truth(slide, reference.obs["celltype"].unique())
        assert slide.var_names.equals(reference.var_names) and slide.obsm["spatial"].shape == (slide.n_obs, 2)
        assert set(truth_table(slide).columns) <= set(reference.obs["celltype"])
        np.testing.assert_allclose(truth_table(slide).sum(axis=1), 1)


def test_spotless_predictions_line_up_with_their_truth():
    truth = read_truth(shared("scorer/test_sp_data.rds"))
    paths = sorted(shared("scorer").glob("proportions_*"))
    assert len(paths) == 12
    for path in paths:
        prediction = read_prediction(path, truth)
        assert prediction.index.equals(truth.index) and set(prediction.columns) == set(truth.columns)
        np.testing.assert_allclose(prediction["L2.3.IT"], pd.read_table(path)["L23IT"])


@pytest.mark.parametrize(
    "name",
    ["r_objects/pbmc_small.rds", "h5ad/t-cells.h5ad", "10x/v3.h5", "10x/v3_mtx", "10x/v2_mtx", "tsv_st/H1.tsv.gz"],
)
def test_a_truncated_file_is_named_as_such(name, tmp_path):
    path = shared(f"formats/{name}")
    copy = tmp_path / path.name
    (shutil.copytree if path.is_dir() else shutil.copyfile)(path, copy)
    file = next(copy.glob("matrix*")) if copy.is_dir() else copy
    file.chmod(0o644)
    file.write_bytes(file.read_bytes()[: min(file.stat().st_size * 2 // 3, 60_000)])
    with pytest.raises(UserError, match="truncated"):
        read_counts(copy)


@pytest.mark.parametrize("share", [0.01, 0.3, 0.62, 0.99])
def test_a_truncated_rds_that_was_not_compressed(share, save):
    whole = gzip.decompress(shared("formats/r_objects/pbmc_small_v5.rds").read_bytes())
    with pytest.raises(UserError, match="truncated"):
        read_counts(save(whole[: int(len(whole) * share)], "cut.rds"))


def test_without_r_the_message_says_what_to_do(monkeypatch):
    monkeypatch.setitem(sys.modules, "rpy2", None)
    with pytest.raises(UserError, match=r"only R can read.*pip install rpy2.*saveRDS"):
        read_counts(shared("formats/r_objects/scpcat_pbmc_small.rds"))


def test_a_wrong_annot_lists_the_labels():
    with pytest.raises(UserError, match="look like labels") as error:
        read_reference(shared("formats/r_objects/pbmc_small.rds"))
    assert "'groups' (g1, g2)" in str(error.value) and "nCount_RNA" not in str(error.value)


def test_notes_say_where_the_counts_were():
    assert notes(read_counts(shared("formats/h5ad/t-cells.h5ad")))[:-1] == [
        "Found the counts in the layer 'raw_counts'."
    ]


def test_dataset_names(tmp_path):
    names = ["H1.tsv.gz", "v1.2.h5ad", "a b.RDS", "no_suffix", "x.y"]
    assert [dataset_name(tmp_path / name) for name in names] == ["H1", "v1.2", "a b", "no_suffix", "x.y"]
    (tmp_path / "run.h5").mkdir()
    assert dataset_name(tmp_path / "run.h5") == "run.h5"
