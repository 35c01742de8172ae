"""However the same data was saved, NNLS gives the proportions that it gives on the clean files."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from spotcube.io.genes import match_genes
from spotcube.io.inputs import read_reference, read_slide
from tests.support import run_method, toy_cells

pytestmark = pytest.mark.filterwarnings("ignore:Variable names are not unique")
LABELS = dict(zip("ABCDEF", ["A+", "A-", "L2/3", "007", "NA", "Müller glia"], strict=True))


def clean():
    reference = toy_cells(tuple(LABELS), cells_per_type=8, genes=60)
    members = sparse.csr_matrix(np.random.default_rng(1).random((12, reference.n_obs)) < 0.15, dtype=np.int32)
    spots = pd.DataFrame(index=[f"spot{number}" for number in range(12)])
    return reference, anndata.AnnData(members @ reference.X, obs=spots, var=reference.var.copy())


def normalised(data):
    return sparse.csr_matrix(np.log1p(1e4 * data.X.toarray() / data.X.toarray().sum(axis=1, keepdims=True)))


def in_layer(data, name="counts"):
    data.layers[name], data.X = data.X, normalised(data)
    return data


def in_raw(data):
    data.raw = data.copy()
    scaled = data[:, :10].copy()
    scaled.X = normalised(scaled).toarray() - 1
    return scaled


def with_x(change):
    return lambda data: anndata.AnnData(change(data.X), obs=data.obs, var=data.var)


def renamed(change):
    return lambda data: anndata.AnnData(data.X, obs=data.obs, var=pd.DataFrame(index=data.var_names.map(change)))


def ensembl(name):
    return f"ENSG{int(name[4:]):011d}"


def ids_in_column(data):
    data.var["gene_ids"] = data.var_names.map(ensembl)
    return data


def symbols_in_column(data):
    return anndata.AnnData(
        data.X, obs=data.obs, var=pd.DataFrame({"SYMBOL": data.var_names}, data.var_names.map(ensembl))
    )


def split_gene(data):
    counts = data.X.toarray()
    half = counts[:, [3]] // 2
    counts[:, [3]] -= half
    return anndata.AnnData(np.hstack([counts, half]), obs=data.obs, var=data.var.iloc[[*range(data.n_vars), 3]])


def split_with_own_id(data):
    data = split_gene(ids_in_column(data))
    data.var["gene_ids"] = [*data.var["gene_ids"][:-1], "ENSG00000099999"]
    return data


def some_unlabelled(data):
    extra = data[:4].copy()
    extra.obs = pd.DataFrame({"celltype": pd.Categorical([None, "", " ", None])}, index=list("wxyz"))
    return anndata.concat([extra, data])


def unchanged(data):
    return data


EITHER_SIDE = {
    "counts layer": in_layer,
    "layer of another name": lambda data: in_layer(data, "UMIs"),
    "raw": in_raw,
    "dense": with_x(lambda counts: counts.toarray()),
    "csc": with_x(sparse.csc_matrix),
    "float": with_x(lambda counts: counts.astype(np.float32)),
    "through a logarithm": with_x(lambda counts: counts.astype(np.float32).log1p().expm1()),
    "gene order": lambda data: data[:, ::-1].copy(),
    "letter case": renamed(str.upper),
    "split gene": split_gene,
    "symbols in a column": symbols_in_column,
}
CASES = {
    **{f"reference: {name}": (change, unchanged) for name, change in EITHER_SIDE.items()},
    **{f"slide: {name}": (unchanged, change) for name, change in EITHER_SIDE.items()},
    "versioned ids on the slide": (ids_in_column, renamed(lambda name: ensembl(name) + ".12")),
    "versioned ids in the reference": (renamed(lambda name: ensembl(name) + ".3"), ids_in_column),
    "a symbol with two ids in the reference": (split_with_own_id, unchanged),
    "a symbol with two ids on the slide": (ids_in_column, split_with_own_id),
    "a symbol with two ids in both": (split_with_own_id, lambda data: renamed(str)(split_gene(data))),
    "unlabelled cells": (some_unlabelled, unchanged),
}


@pytest.fixture(scope="module")
def expected():
    return run_method("nnls", *clean())


def from_files(save, reference, slide):
    reference = read_reference(save(reference, "my reference.h5ad"))
    return run_method("nnls", reference, match_genes(reference, read_slide(save(slide, "my slide.h5ad"))))


@pytest.mark.parametrize("case", CASES)
def test_storage_and_gene_names(case, save, expected):
    reference, slide = (change(data) for change, data in zip(CASES[case], clean(), strict=True))
    pd.testing.assert_frame_equal(from_files(save, reference, slide), expected, atol=1e-9, check_index_type=False)


def test_odd_labels_come_back_as_given(save, expected):
    reference, slide = clean()
    reference.obs["celltype"] = reference.obs["celltype"].map(LABELS)
    np.testing.assert_allclose(from_files(save, reference, slide)[list(LABELS.values())], expected, atol=1e-9)


def test_empty_spots_are_kept_as_missing(save, expected):
    reference, slide = clean()
    slide.X = sparse.diags((np.arange(12) % 5 > 0).astype(float)) @ slide.X
    result = from_files(save, reference, slide)
    assert result.index[result.isna().all(axis=1)].tolist() == ["spot0", "spot5", "spot10"]
    np.testing.assert_allclose(result.dropna(), expected.drop(["spot0", "spot5", "spot10"]), atol=1e-9)
