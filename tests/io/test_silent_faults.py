"""Inputs that could pass with a wrong result."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from spotcube.errors import UserError
from spotcube.io import inputs
from spotcube.io.answers import read_numbers
from spotcube.io.genes import match_genes
from spotcube.io.inputs import read_counts, read_reference, read_slide, read_truth
from spotcube.io.notes import notes
from spotcube.pipeline.plan import make_plan
from spotcube.pipeline.single import deconvolve
from tests.support import read_table, run_in_process, shared, toy_cells, toy_pair


def two_slides(save, tables):
    reference, slide = toy_pair()
    bare = anndata.AnnData(slide.X, slide.obs[[]], slide.var)
    rows = [pd.DataFrame({"barcode": slide.obs_names, **columns}) for columns in tables]
    return {
        "sc_input": save(reference, "cells.h5ad"),
        "sp_input": [save(bare, f"GSM{number}_{name}_counts.h5ad") for number, name in enumerate("AB")],
        "sp_metadata": save(pd.concat(rows).to_csv(index=False), "regions.csv"),
        "methods": "dirichlet",
    }


@pytest.mark.parametrize("table", [{"region": "cortex"}, {"region": "cortex", "sample": "A"}])
def test_one_slides_metadata_is_not_given_to_another(table, save, tmp_path):
    with pytest.raises(UserError, match=r"regions\.csv: is given for 2 slides"):
        make_plan({"outdir": tmp_path / "out"} | two_slides(save, [table]))


@pytest.mark.slow
def test_each_slide_gets_its_own_rows(save, tmp_path):
    params = two_slides(save, [{"region": "cortex", "slide": "A"}, {"region": "pons", "slide": "B"}])
    datasets = run_in_process(tmp_path, **params) / "datasets"
    regions = [set(anndata.read_h5ad(datasets / path.name).obs["region"]) for path in params["sp_input"]]
    assert regions == [{"cortex"}, {"pons"}]
    assert set(read_slide(params["sp_input"][1], metadata=params["sp_metadata"]).obs["region"]) == {"pons"}


@pytest.mark.slow
def test_one_row_does_not_decide_the_letter_case_of_a_table_of_pairs(save, tmp_path):
    cells = toy_cells()
    cells.obsm["spatial"] = np.random.default_rng(0).random((cells.n_obs, 2))
    table = "ligand,receptor\n" + "".join(f"GENE{number},GENE{number + 1}\n" for number in range(20))
    params = {"task": "interactions", "sp_input": save(cells), "methods": "random"}
    results = run_in_process(tmp_path, **params, interactions={"pairs": save(table + "Gene1,Gene5\n", "pairs.csv")})
    assert len(anndata.read_h5ad(results / "datasets" / "input.h5ad").uns["lr_pairs"]) == 21


def test_a_table_of_two_species_gives_the_slides_own():
    from spotcube.io.genes import gene_spellings

    table, genes = pd.read_csv(shared("celltalkdb.csv")), read_counts(shared("cells/starmap_visp.h5ad")).var_names
    names = table[["ligand", "receptor"]].to_numpy().ravel()
    assert gene_spellings(names, genes) == {name: name for name in names if name in genes}
    assert gene_spellings(["ENSG00000000003.7", "ACTB", "Gfap"], ["ENSG00000000003", "Actb", "Gfap"]) == {
        "ENSG00000000003.7": "ENSG00000000003",
        "ACTB": "Actb",
        "Gfap": "Gfap",
    }


def test_a_gene_map_in_another_letter_case(cells):
    slide = cells.copy()
    slide.var_names = [f"probe{number}" for number in range(40)]
    gene_map = {f"probe{number}": f"GENE{number}" for number in range(40)} | {"probe0": "Gene0"}
    assert match_genes(cells, slide, gene_map).var_names.equals(cells.var_names)


@pytest.mark.parametrize(("text", "cause"), [("id,g\na,1\na,2\n", "rows for a"), ("id,g,g\na,1,2\n", "columns for g")])
def test_an_answer_that_repeats_an_id(text, cause, save):
    with pytest.raises(UserError, match=f"has several {cause}"):
        read_numbers(save(text, "answer.csv"))


@pytest.mark.parametrize("marks", [[1, 0], [True, False], ["1", "0"], ["TRUE", "FALSE"]])
def test_spots_outside_the_tissue_go_in_every_format(marks, save):
    slide = toy_pair()[1][:10].copy()
    table = pd.DataFrame({"in_tissue": marks * 5}, slide.obs_names)
    inside = slide.obs_names[::2].tolist()
    assert read_slide(save(slide), metadata=save(table.to_csv(), "spots.csv")).obs_names.tolist() == inside
    slide.obs["in_tissue"] = table["in_tissue"]
    assert read_slide(save(slide)).obs_names.tolist() == read_truth(save(slide)).index.tolist() == inside
    assert read_slide(save(slide), keep_outside_tissue=True).n_obs == 10


@pytest.mark.parametrize("method", ["nnls", "card"])
def test_one_missing_coordinate_costs_only_what_needs_it(method, save):
    reference, slide = toy_pair()
    slide.obsm["spatial"][3, 1] = np.nan
    read = read_slide(save(slide))
    np.testing.assert_array_equal(np.delete(read.obsm["spatial"], 3, 0), np.delete(slide.obsm["spatial"], 3, 0))
    missing = deconvolve(reference, read, method).isna().all(axis=1)
    assert missing[missing].index.tolist() == [slide.obs_names[3]] * (method == "card")


@pytest.mark.slow
@pytest.mark.parametrize(
    "params",
    [
        {"methods": "nnls"},
        {"task": "domains", "methods": "kmeans"},
        {"mode": "run_section", "methods": "nnls", "section": {"cells_per_spot": 2, "reference": "all_cells"}},
    ],
    ids=["deconvolution", "domains", "section"],
)
def test_a_run_copes_with_a_missing_coordinate(params, save, tmp_path):
    reference, slide = toy_pair()
    if "mode" in params:
        slide = toy_cells()
        slide.obsm["spatial"] = np.random.default_rng(0).random((slide.n_obs, 2))
    elif "task" not in params:
        params = params | {"sc_input": save(reference, "cells.h5ad")}
    slide.obsm["spatial"][3] = np.nan
    results = run_in_process(tmp_path, sp_input=save(slide), **params)
    assert set(read_table(results / "runs.tsv")["status"]) == {"ok"}
    assert "The slide has no coordinates" not in (results / "report.html").read_text()


@pytest.mark.parametrize("genes", [slice(None), slice(20)])
@pytest.mark.parametrize("round_counts", [{}, {"round_counts": True}])
def test_tpm_is_never_to_be_rounded(genes, round_counts, cells, save):
    rates = cells.X.toarray() / np.random.default_rng(0).uniform(1, 5, 40)
    cells.X = 1e6 * rates / rates.sum(axis=1, keepdims=True)
    with pytest.raises(UserError, match="TPM") as refusal:
        read_counts(save(cells[:, genes].copy()), **round_counts)
    assert "round" not in str(refusal.value).split(": ", 1)[1]


def test_decontaminated_counts_are_rounded_when_asked_and_log_values_never(cells, save):
    counts = cells.X.toarray()
    for scale in (1, 0.2):
        cells.X = sparse.csr_matrix(scale * counts * np.random.default_rng(0).uniform(0.7, 1, counts.shape))
        with pytest.raises(UserError, match="set round_counts"):
            read_counts(save(cells))
        np.testing.assert_array_equal(read_counts(save(cells), round_counts=True).to_df(), np.rint(cells.to_df()))
    cells.X = np.log1p(1e4 * counts / counts.sum(axis=1, keepdims=True))
    with pytest.raises(UserError, match="log-normalised"):
        read_counts(save(cells[:, :30].copy()), round_counts=True)


@pytest.mark.parametrize("text", ['gene,p,q\nu,"1,234",2\nv,3,4\n', "gene;p;q\nu;1.234;2.345\nv;3;4\n"])
def test_a_thousands_separator_is_named(text, save):
    with pytest.raises(UserError, match=r"line 2: '1.234' is ambiguous.*thousands"):
        read_counts(save(text, "m.csv"))


@pytest.mark.parametrize(
    ("labels", "note"), [([1, 2], "plain numbers"), (["T", "t"], "'T' and 't'"), (["T", "T "], "'T' and 'T '")]
)
def test_doubtful_labels_are_noted(labels, note, cells, save):
    cells.obs["celltype"] = labels * 16
    assert note in " ".join(notes(read_reference(save(cells))))


def test_the_files_that_a_matrix_brings_with_it(save):
    names = ["A_matrix.mtx", "A_features.tsv", "A_barcodes.tsv", "A_tissue_positions.csv", "labels.csv"]
    files = [save("text", name) for name in names]
    save("text", "B_features.tsv")
    assert inputs.files_read(files[0], metadata=files[-1]) == files
