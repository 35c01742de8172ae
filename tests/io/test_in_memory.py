"""An AnnData passes the checks that a file does, and is never changed."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from spotcube.errors import UserError
from spotcube.io.datasets import truth_table
from spotcube.io.inputs import read_counts, read_reference, read_slide, read_truth
from spotcube.pipeline.single import deconvolve
from tests.support import dense_table, toy_pair

pytestmark = pytest.mark.filterwarnings("ignore:.*names are not unique")


def as_scanpy_leaves_it(data, counts_in="layer"):
    data = anndata.AnnData(data.X.astype(np.float32), data.obs.rename(columns={"celltype": "cell_type"}), data.var)
    if counts_in == "layer":
        data.layers["counts"] = data.X.copy()
    else:
        data.raw = data.copy()
    data.X = data.X.log1p()
    return data


FORMS = {
    "csr": lambda data, save: data,
    "csc array": lambda data, save: anndata.AnnData(sparse.csc_array(data.X), data.obs, data.var),
    "dense": lambda data, save: anndata.AnnData(data.X.toarray().astype(float), data.obs, data.var),
    "view": lambda data, save: data[np.arange(data.n_obs)],
    "backed": lambda data, save: anndata.read_h5ad(save(data, "backed.h5ad"), backed="r"),
    "backed dense view": lambda data, save: anndata.read_h5ad(
        save(anndata.AnnData(data.X.toarray(), data.obs, data.var), "backed.h5ad"), backed="r"
    )[: data.n_obs],
    "layer": lambda data, save: as_scanpy_leaves_it(data),
    "raw": lambda data, save: as_scanpy_leaves_it(data, "raw"),
    "backed raw": lambda data, save: anndata.read_h5ad(save(as_scanpy_leaves_it(data, "raw"), "r.h5ad"), backed="r"),
}


@pytest.mark.parametrize("form", FORMS)
def test_an_object_reads_as_its_file_does_and_is_left_alone(form, cells, save):
    cells.X = cells.X.astype(np.float32)
    cells.var_names = ["twin", "twin", *cells.var_names[2:]]
    cells.obs.loc["cell3", "celltype"] = np.nan
    expected = read_reference(save(cells))
    given = FORMS[form](cells, save)
    before, was_view = given.to_memory(copy=True), given.is_view
    read = read_reference(given, annot=given.obs.columns[0])
    pd.testing.assert_frame_equal(read.to_df(), expected.to_df())
    pd.testing.assert_frame_equal(read.obs, expected.obs)

    read.X.data[:] = 0
    assert given.is_view == was_view
    after = given.to_memory(copy=True)
    for layer in (None, *before.layers):
        pd.testing.assert_frame_equal(dense_table(after, layer), dense_table(before, layer))
    pd.testing.assert_frame_equal(after.obs, before.obs)
    assert not after.uns and (before.raw is None or (after.raw.X != before.raw.X).nnz == 0)


def test_an_object_is_refused_as_its_file_is(cells):
    with pytest.raises(UserError, match="the AnnData of 32 by 40: has no column 'kind'"):
        read_reference(cells, annot="kind")
    cells.X = cells.X.log1p()
    with pytest.raises(UserError, match="holds no counts: X holds small fractions"):
        read_counts(cells)


def test_the_truth_of_an_object():
    slide = toy_pair()[1]
    np.testing.assert_array_equal(read_truth(slide), truth_table(slide))
    read_slide(slide).obsm["proportions_true"][:] = 0
    assert slide.obsm["proportions_true"].any()


def test_deconvolve_finds_the_counts_of_objects():
    reference, slide = toy_pair()
    expected = deconvolve(reference, slide, "nnls")
    logged = as_scanpy_leaves_it(reference)
    logged.obs["celltype"] = logged.obs["cell_type"]
    pd.testing.assert_frame_equal(deconvolve(logged, as_scanpy_leaves_it(slide), "nnls"), expected)
    dense = anndata.AnnData(slide.X.toarray(), slide.obs, slide.var)
    pd.testing.assert_frame_equal(
        deconvolve(as_scanpy_leaves_it(reference), dense, "nnls", annot="cell_type"), expected
    )
