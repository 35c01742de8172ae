"""Genes and labels matched across files."""

import anndata
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from spotcube.errors import UserError
from spotcube.io.genes import match_genes, read_gene_map
from spotcube.io.inputs import read_slide
from spotcube.io.labels import match_labels, r_name
from spotcube.io.notes import notes
from spotcube.io.summary import summarise

E1, E2, E3 = (f"ENSG0000000000{number}" for number in (1, 2, 3))


def genes(names, **columns):
    """One row, in which each gene has a power of two, so that a sum shows what went into it."""
    counts = sparse.csr_matrix(2 ** (np.arange(len(names))[None] % 20))
    return anndata.AnnData(counts, var=pd.DataFrame(columns, index=names))


@pytest.mark.parametrize("names", [["a", "b", "c"], ["c", "x", "a"]])
def test_matching_leaves_the_slide_as_it_was_and_adds_up_repeated_entries(names):
    slide = genes(names)
    slide.X = sparse.csr_matrix(([1, 2, 4], [2, 0, 2], [0, 3]), (1, 3))
    found = match_genes(genes(["a", "b", "c"]), slide)
    assert (slide.X.data.tolist(), slide.X.indices.tolist()) == ([1, 2, 4], [2, 0, 2])
    assert sorted(found.X.data) == [2, 5]
    assert found[:, names].X.toarray().tolist() == [[2, 0, 5]]


def matched(reference, slide, gene_map=None):
    return list(match_genes(reference, slide, gene_map).to_df().iloc[0].items())


@pytest.mark.parametrize(
    ("reference", "slide", "expected"),
    [
        (["a", "b", "c"], ["z", "c", "a"], [("a", 4), ("c", 2), ("z", 1)]),
        (["H2-K1", "7SK", "a_b"], ["a-b", "X7SK", "H2.K1"], [("H2-K1", 4), ("7SK", 2), ("a_b", 1)]),
        (["Abc", "x"], ["ABC", "Abc", "X"], [("Abc", 2), ("x", 4), ("ABC", 1)]),
        (["abc", "x"], ["ABC", "Abc", "x"], [("x", 4), ("ABC", 1), ("Abc", 2)]),
        (["Abc", "ABC", "x"], ["abc", "x"], [("x", 2), ("abc", 1)]),
        (["AC01.1", "x"], ["AC01.2", "x"], [("x", 2), ("AC01.2", 1)]),
        ([E1, E2], [f"{E2}.7", f"{E1}.1", f"{E1}.1_PAR_Y"], [(E1, 6), (E2, 1)]),
        (["SEPT7", "MARCH1", "MARCHF3"], ["1-Mar", "3-Mar", "7-Sep"], [("SEPT7", 4), ("MARCHF3", 2), ("1-Mar", 1)]),
    ],
)
def test_names(reference, slide, expected):
    assert matched(genes(reference), genes(slide)) == expected


def test_ids_outrank_symbols_that_changed_hands():
    reference, slide = genes(["a", "b"], gene_ids=[E1, E2]), genes(["b", "c", "a"], ensembl=[E1, E2, E3])
    assert matched(reference, slide) == [("a", 1), ("b", 2), ("a (unmatched)", 4)]


def test_two_genes_that_excel_gave_one_date_are_not_summed(save):
    slide = read_slide(save("gene,p\n1-Mar,1\nActb,2\n1-Mar,4\n", "m.csv"))
    assert slide.X.toarray().tolist() == [[1, 2, 4]] and "made dates of" in notes(slide)[-2]


@pytest.mark.parametrize("text", [f"id,symbol\n{E1},a\n{E2},a\n{E3},b\n", f"a\t{E1}.4\na\t{E2}\nb\t{E3}\nc\t\n"])
def test_a_gene_map_works_in_either_order(text, save):
    gene_map = read_gene_map(save(text, "map.txt"))
    assert matched(genes(["b", "a"]), genes([f"{E1}.9", E2, E3]), gene_map) == [("b", 4), ("a", 3)]


def test_too_little_overlap_names_the_steps():
    with pytest.raises(UserError, match=r"no shared genes.* 0 by Ensembl id, 0 by name.*gene_map"):
        match_genes(genes(["a", "b"]), genes([E1, E2]))
    with pytest.raises(UserError, match="0 through gene_map"):
        match_genes(genes(["a", "b"]), genes([E1, E2]), {E3: "a"})
    first, second = ([f"{letter}{number}" for number in range(100)] for letter in "ab")
    with pytest.raises(UserError, match="only 3 shared genes"):
        match_genes(genes(first), genes(second + first[:3]))
    silent = genes(["a", "z"])
    silent.X = sparse.csr_matrix([[0, 5]])
    with pytest.raises(UserError, match="all zero in the slide"):
        match_genes(genes(["a", "b"]), silent)


@given(st.permutations(list("abcdefgh")), st.sets(st.sampled_from("abcdefgh")))
def test_matching_keeps_every_count_and_changes_neither_input(order, upper):
    reference, slide = genes(list("fedcba")), genes([name.upper() if name in upper else name for name in order])
    before = slide.to_df()
    result = match_genes(reference, slide)
    assert result.var_names[:6].equals(reference.var_names) and result.X.sum() == 255
    assert result.X.toarray()[0, :6].tolist() == [2 ** order.index(name) for name in "fedcba"]
    assert summarise(result, "slide")["n_shared_genes"] == 6 and "Shares 6 genes" in notes(result)[0]
    assert slide.to_df().equals(before) and not notes(slide) and not notes(reference)


def test_r_names():
    given = ["L2/3 IT", "007", "NA", "Müller glia", "_a", ".1", "A+"]
    assert list(map(r_name, given)) == ["L2.3.IT", "X007", "NA.", "Müller.glia", "X_a", "X.1", "A."]


@pytest.mark.parametrize(
    ("labels", "known", "expected"),
    [
        (["L2.3.IT", "X007", "NA.", "new"], ["NA", "007", "L2/3 IT"], ["L2/3 IT", "007", "NA", "new"]),
        (["L23IT", "T_NK", "CD14+Mono"], ["CD14+ Mono", "T_&NK", "L2/3 IT"], ["L2/3 IT", "T_&NK", "CD14+ Mono"]),
        (["L23IT", "CD14+Mono", "007"], ["CD14..Mono", "X007", "L2.3.IT"], ["L2.3.IT", "CD14..Mono", "X007"]),
        (["L2/3 IT"], ["L2.3.IT"], ["L2.3.IT"]),
        (["A+", "A"], ["A-", "A+"], ["A+", "A-"]),
        (["CD4T", "CD4+T"], ["CD4+ T", "CD4- T"], ["CD4- T", "CD4+ T"]),
        (["A+"], ["A-"], ["A+"]),
        (["A.", "A+"], ["A.", "A+", "A-"], ["A.", "A+"]),
        (["b cell", "Mu\u0308ller"], ["B cell", "Müller"], ["B cell", "Müller"]),
    ],
)
def test_labels(labels, known, expected):
    assert match_labels(labels, known) == dict(zip(labels, expected, strict=True))


@pytest.mark.parametrize(("labels", "known"), [(["A."], ["A+", "A-"]), (["A+", "A-"], ["A."]), (["A"], ["A+", "A-"])])
def test_ambiguous_labels(labels, known):
    with pytest.raises(UserError, match=r"could stand for any of 'A\+', 'A-'"):
        match_labels(labels, known)
