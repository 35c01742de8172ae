import subprocess
import sys
from itertools import pairwise

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import sparse

from spotcube.cli import main
from spotcube.errors import UserError
from spotcube.io import matrices
from spotcube.io.datasets import read_dataset, set_truth, stamp, stamped_settings, truth_table, write_dataset
from spotcube.io.inputs import read_counts, read_reference, read_slide, read_truth
from spotcube.io.notes import notes
from spotcube.io.summary import format_summary, summarise

pytestmark = pytest.mark.filterwarnings("ignore:.*names are not unique")
LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"


def with_value(cells, value):
    cells.X = cells.X.astype(float)
    cells.X.data[-1] = value
    return cells


@pytest.mark.parametrize("suffix", [".h5ad", ".rds", ".h5", ".csv", ".tsv.gz", ".mtx"])
@pytest.mark.parametrize(("content", "cause"), [("", "is empty"), (LFS_POINTER, "Git LFS pointer")])
def test_files_that_are_not_data(suffix, content, cause, save, tmp_path, capsys):
    assert main(["convert", str(save(content, f"in{suffix}")), str(tmp_path / "out.h5ad")]) == 2
    message = capsys.readouterr().err
    assert cause in message and f"in{suffix}" in message and not (tmp_path / "out.h5ad").exists()


@pytest.mark.parametrize("suffix", [".h5ad", ".rds", ".h5", ".csv", ".tsv.gz", ".mtx", ".loom"])
def test_a_web_page_in_place_of_data(suffix, save):
    with pytest.raises(UserError, match=f"in{suffix}: is "):
        read_counts(save("<html>Not found</html>", f"in{suffix}"))


@pytest.mark.parametrize(
    ("value", "cause"), [(-1, "negative"), (np.nan, "NaN"), (np.inf, "infinite"), (40.5, "fractions"), (1e30, "large")]
)
def test_one_bad_value_is_enough(value, cause, cells, save):
    with pytest.raises(UserError, match=f"holds no counts: X holds .*{cause}"):
        read_counts(save(with_value(cells, value)))


def test_rounded_counts_per_million_are_not_counts(cells, save):
    dense = cells.X.toarray()
    cells.X = np.rint(1e6 * dense / dense.sum(axis=1, keepdims=True))
    with pytest.raises(UserError, match="a million per cell"):
        read_counts(save(cells))
    assert read_counts(save(cells), counts_layer="X").X.sum() == cells.X.sum()


def test_the_choice_among_layers(cells, save):
    total = cells.X.sum()
    cells.layers["umis"], cells.layers["spliced"] = cells.X * 2, cells.X * 3
    assert read_counts(save(cells)).X.sum() == total
    cells.X = cells.X.log1p()
    assert read_counts(save(cells)).X.sum() == 2 * total
    cells.layers["denoised"] = cells.layers["umis"] * 2
    with pytest.raises(UserError, match="any of 'denoised', 'umis' could be the counts"):
        read_counts(save(cells))
    assert read_counts(save(cells), counts_layer="spliced").X.sum() == 3 * total
    with pytest.raises(UserError, match="Did you mean 'umis'"):
        read_counts(save(cells), counts_layer="umi")
    with pytest.raises(UserError, match="X holds small fractions"):
        read_counts(save(cells), counts_layer="X")


def test_a_counts_layer_wins_and_nothing_stands_in_for_a_damaged_one(cells, save):
    cells.layers["counts"] = cells.X * 2
    assert read_counts(save(cells)).X.sum() == 2 * cells.X.sum()
    cells.layers["counts"] = -cells.X
    with pytest.raises(UserError, match="'counts' holds negative"):
        read_counts(save(cells))


@pytest.mark.parametrize(("dtype", "value"), [(np.uint8, 200), (np.int32, 2_000_000_000)])
def test_summing_a_repeated_gene_does_not_overflow(dtype, value, save):
    data = anndata.AnnData(np.full((2, 3), value, dtype), var=pd.DataFrame(index=["a", "b", "a"]))
    assert read_counts(save(data)).to_df().iloc[0].to_dict() == {"a": 2 * value, "b": value}


@given(arrays(np.int32, array_shapes(min_dims=2, max_dims=2, max_side=9), elements=st.integers(0, 3)), st.randoms())
def test_changes_in_place_match_dense_arithmetic(dense, random):
    keep = np.array([random.random() < 0.6 for _ in dense])
    targets = np.array([random.randrange(3) for _ in dense.T])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(matrices, "chunks", lambda length, size=0: (slice(at, at + 2) for at in range(0, length, 2)))
        matrix = matrices.to_integers(sparse.csr_matrix(dense.astype(np.float32)))
        matrix = matrices.sum_columns(matrices.keep_rows(matrix, keep), targets, 3)
        np.testing.assert_array_equal(matrices.row_totals(matrix), dense[keep].sum(axis=1))
    np.testing.assert_array_equal(matrix.toarray(), dense[keep] @ np.eye(3)[targets])


@pytest.mark.parametrize(("shape", "cause"), [((30_000_000, 40), "cells or spots"), ((32, 5_000_000), "genes")])
def test_limits_come_from_the_header(shape, cause, cells, save):
    with h5py.File(path := save(cells), "r+") as file:
        file["X"].attrs["shape"] = shape
    with pytest.raises(UserError, match=f"too large: [0-9,]+ {cause}, and the limit is"):
        read_counts(path)


def test_a_reference_keeps_only_what_was_asked_for(cells, save):
    cells.obs["cluster"] = [1.0, 2.0, np.nan, 2.5] * 8
    cells.obs["sample"], cells.obs["donor"], cells.obs["region"] = "stray", [7, 8] * 16, "stray"
    cells.obsm["spatial"] = np.arange(64.0).reshape(32, 2)
    cells.X = sparse.diags((np.arange(32) > 0).astype(float)) @ cells.X
    reference = read_reference(save(cells), annot="cluster")
    assert reference.obs.to_dict("list") == {"celltype": (["1", "2", "2.5"] * 8)[1:]}
    assert notes(reference)[1:] == ["Dropped 8 cells with no label.", "Dropped 1 cell with no counts."]
    np.testing.assert_array_equal(reference.obsm["spatial"], cells[reference.obs_names].obsm["spatial"])
    np.testing.assert_array_equal(reference.X.toarray(), cells[reference.obs_names].X.toarray())
    assert set(read_reference(save(cells), sample_key="donor").obs["sample"]) == {"7", "8"}
    summary = summarise(reference, "reference")
    assert summary["cells_per_type"] == {"1": 7, "2": 8, "2.5": 8}
    assert "23 cells by 40 genes" in format_summary(summary) and "with no label" in format_summary(summary)


@pytest.mark.parametrize(
    ("labels", "cause"), [("T", "a single cell type, 'T'"), (np.nan, "no cell with both"), (range(32), "its own value")]
)
def test_labels_that_make_no_reference(labels, cause, cells, save):
    cells.obs["celltype"] = labels
    with pytest.raises(UserError, match=cause):
        read_reference(save(cells))


def as_slide(cells):
    shares = pd.DataFrame(np.tile([0.25, 0.75], (32, 1)), cells.obs_names, ["L2/3", "NA"])
    set_truth(cells, shares, 1 - shares)
    return cells


def test_converting_twice_changes_nothing(cells, save, tmp_path):
    slide = as_slide(cells)
    slide.obs_names = ["twin", "twin", *cells.obs_names[2:]]
    slide.obs["x"], slide.obs["y"], slide.obs["flag"] = np.arange(32), 2.5, pd.array([True, None] * 16, "boolean")
    slide.var_names = ["a", "a", "b", "b", *cells.var_names[4:]]
    slide.var["gene_ids"] = ["1", "1", *map(str, range(2, 40))]
    slide.layers["counts"], slide.X = slide.X, slide.X.log1p()
    paths = [save(slide), tmp_path / "once.h5ad", tmp_path / "twice.h5ad"]
    for source, output in pairwise(paths):
        assert main(["convert", str(source), str(output), "--annot", "celltype"]) == 0
    once, twice = map(read_dataset, paths[1:])
    assert once.obs_names[:2].tolist() == ["twin", "twin-1"] and once.var_names[:3].tolist() == ["a", "b", "b-1"]
    pd.testing.assert_frame_equal(once.to_df(), twice.to_df())
    pd.testing.assert_frame_equal(once.obs, twice.obs)
    pd.testing.assert_frame_equal(once.var, twice.var)
    pd.testing.assert_frame_equal(once.obsm.pop("shares_true"), twice.obsm.pop("shares_true"))
    np.testing.assert_equal(dict(once.obsm), dict(twice.obsm))
    assert notes(once) == notes(twice) and once.uns.keys() == twice.uns.keys()
    assert set(once.obsm) == {"spatial", "proportions_true", "rna_proportions_true"}
    assert read_reference(paths[1]).var_names[:3].tolist() == ["a", "b", "Gene4"]


def test_our_own_files_keep_their_record_and_a_newer_one_is_refused(cells, tmp_path):
    stamp(cells, {"pattern": "aud"}, seed=3)
    write_dataset(cells, path := tmp_path / "ours.h5ad")
    assert stamped_settings(read_slide(path)) == {"pattern": "aud"}
    with h5py.File(path, "r+") as file:
        file["uns/spotcube/format_version"][()] = 99
    with pytest.raises(UserError, match="newer spotcube"):
        read_slide(path)


def test_truth_is_read_without_counts_and_is_checked(cells, save):
    slide = as_slide(cells)
    expected = truth_table(slide)
    slide.X = None
    pd.testing.assert_frame_equal(read_truth(save(slide)), expected, check_index_type=False, check_column_type=False)
    slide.obsm["proportions_true"] = expected.to_numpy() * 1.7
    with pytest.raises(UserError, match=r"adds up to 1\.7"):
        read_truth(save(slide))
    slide.uns["cell_type_names"] = ["one"]
    with pytest.raises(UserError, match="one name per column"):
        read_truth(save(slide))
    del slide.obsm["proportions_true"]
    with pytest.raises(UserError, match="holds no truth"):
        read_truth(save(slide))


def test_inputs_are_never_changed(cells, save, tmp_path, capsys):
    path = save(cells, "a folder/my cells.h5ad")
    before = path.read_bytes()
    path.chmod(0o444)
    path.parent.chmod(0o555)
    assert main(["convert", str(path), str(tmp_path / "out.h5ad")]) == 0
    assert main(["convert", str(path), str(path)]) == 2 and "never changed" in capsys.readouterr().err
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]
    path.parent.chmod(0o755)


@pytest.mark.slow
def test_rdata_is_imported_only_for_rds(cells, save):
    code = "import sys, spotcube.io.inputs as io; io.read_counts(sys.argv[1]); sys.exit('rdata' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, save(cells)], check=True)


def test_covariates_are_kept_only_when_named(cells, save):
    cells.obs["digest"] = ["nuclei", "whole"] * (cells.n_obs // 2)
    path = save(cells)
    assert list(read_reference(path).obs) == ["celltype"]
    assert list(read_reference(path, covariates=["digest"]).obs["digest"]) == list(cells.obs["digest"])
    with pytest.raises(UserError, match="covariates"):
        read_reference(path, covariates=["digst"])
