"""Tables and params as people and spreadsheets save them."""

import csv
import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from spotcube.errors import UserError
from spotcube.io.datasets import write_dataset
from spotcube.io.genes import read_gene_map
from spotcube.io.inputs import read_counts, read_reference, read_slide, read_truth
from spotcube.io.params_file import read_params_file
from spotcube.io.predictions import read_prediction
from spotcube.io.results import read_proportions, write_proportions

IDS = ["AAACCTGA-1", "AAACCTGC-1", "AAACCTGG-1"]
MATRIX = [["", *IDS], ["Actb", 1, 0, 2000], ["NA", 0, 3, 0], ["H2-K1", 4, 5, 6]]
LABELS = [["barcode", "celltype", "x", "y"], [IDS[2], "007", 0.5, 1], [IDS[0], "NA", 2, 3], [IDS[1], "T; a, b", 4, 5]]
SHARES = [["spot", "A+", "Müller glia"], [IDS[1], 0.25, 0.75], [IDS[0], 1, 0], [IDS[2], 0.5, 0.5]]
GENE_MAP = [["ENSG00000000001", "Actb"], ["ENSG00000000002", "Gfap"]]


def as_text(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def european(rows):
    return [[str(cell).replace(".", ",") if isinstance(cell, float) else cell for cell in row] for row in rows]


SAVED_AS = {
    "plain": as_text,
    "tabs": lambda rows: as_text(rows, delimiter="\t"),
    "semicolons": lambda rows: as_text(european(rows), delimiter=";"),
    "crlf": lambda rows: as_text(rows, lineterminator="\r\n"),
    "cr": lambda rows: as_text(rows, lineterminator="\r"),
    "bom": lambda rows: "\ufeff" + as_text(rows, quoting=csv.QUOTE_NONNUMERIC),
    "blank rows": lambda rows: as_text([[], rows[0], [""] * len(rows[0]), *rows[1:], [], []]),
    "title": lambda rows: "Table S1: results of run 3\n\n" + as_text(rows),
    "title with a comma": lambda rows: "Run 3, exported in May\n" + as_text(rows, delimiter="\t"),
    "padded title": lambda rows: as_text([["Run 3", *[""] * len(rows[0])], *([*row, ""] for row in rows)]),
    "comment": lambda rows: "# made by a tool, version 2\n" + as_text(rows),
    "gzip": lambda rows: gzip.compress(as_text(rows).encode()),
    "all at once": lambda rows: gzip.compress(
        ("\ufeffTitle\r\n\r\n" + as_text(european(rows), delimiter=";", lineterminator="\r\n\r\n")).encode()
    ),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_kind_of_table_in_every_form(form, save):
    def saved(rows, name):
        content = SAVED_AS[form](rows)
        return save(content, f"{name}.csv" + ".gz" * isinstance(content, bytes))

    for rows in (MATRIX, list(zip(*MATRIX, strict=True))):
        cells = read_reference(saved(rows, "counts"), metadata=saved(LABELS, "labels"))
        assert cells.to_df().T.reset_index().to_numpy().tolist() == MATRIX[1:] and cells.obs_names.tolist() == IDS
        assert cells.obs["celltype"].tolist() == ["NA", "T; a, b", "007"]
        assert cells.obsm["spatial"].tolist() == [[2, 3], [4, 5], [0.5, 1]]
    truth = read_truth(saved(SHARES, "truth"))
    assert [truth.columns.tolist(), *truth.reset_index().to_numpy().tolist()] == [SHARES[0][1:], *SHARES[1:]]
    assert read_prediction(saved(SHARES, "prediction"), truth.iloc[::-1])["A+"].tolist() == [0.5, 1, 0.25]
    assert read_gene_map(saved(GENE_MAP, "map")) == dict(GENE_MAP)


@pytest.mark.parametrize(
    "text",
    [
        '"","celltype"\n"AAACCTGA-1","NA"\n"AAACCTGC-1",NA\n"AAACCTGG-1","a,NA,b"\n',
        '"celltype"\n"AAACCTGA.1" "NA"\n"AAACCTGC.1" NA\n"AAACCTGG.1" "a,NA,b"\n',
        "celltype\tid\nNA\tAAACCTGA\n\tAAACCTGC\na,NA,b\tAAACCTGG\n",
        'id,celltype\nAAACCTGA-1,NA\nother,B\nAAACCTGG-1,"a,NA,b"\n',
    ],
)
def test_the_label_na_is_not_a_missing_label(text, save):
    cells = read_reference(save(as_text(MATRIX), "counts.csv"), metadata=save(text, "labels.txt"))
    assert cells.obs["celltype"].to_dict() == {IDS[0]: "NA", IDS[2]: "a,NA,b"}


@pytest.mark.parametrize(
    ("labels", "expected"),
    [(["1", "NA", "2"], ["1", "2"]), (["1.0", "", "2.0"], ["1", "2"]), (["1.1", "1.10", "01"], ["1.1", "1.10", "01"])],
)
def test_labels_that_look_like_numbers(labels, expected, save):
    table = save(as_text([["id", "celltype"], *zip(IDS, labels, strict=True)]), "labels.csv")
    assert read_reference(save(as_text(MATRIX), "counts.csv"), metadata=table).obs["celltype"].tolist() == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,celltype\nx,A\ny,B\n", "no column holds the ids"),
        (f"id,celltype\n{IDS[0]},A\n{IDS[0]},B\n", "differing rows"),
        (f"{IDS[0]},A\n{IDS[1]},B\n", "has no header"),
        (f"id,celltype,celltype\n{IDS[0]},A,B\n", "two columns called"),
        (f'id,celltype\n{IDS[0]},"A\n{IDS[1]},B\n', "quote"),
        (f'id,x,y\n{IDS[0]},"1,234",1\n{IDS[1]},999,2\n', "'1,234' in 'x' is not a plain number"),
        (f"id,celltype\n{IDS[0]},Müller\n".encode("cp1252"), "not UTF-8"),
    ],
)
def test_faults_of_a_metadata_table(text, cause, save):
    with pytest.raises(UserError, match=rf"labels\.csv: .*{cause}"):
        read_counts(save(as_text(MATRIX), "counts.csv"), metadata=save(text, "labels.csv"))


def test_columns_that_cannot_be_written_are_left_out(save, tmp_path):
    table = save(f"id,type/state,_index,note\n{IDS[0]},A,1,\n{IDS[1]},B,2,\n", "labels.csv")
    data = read_counts(save(as_text(MATRIX), "counts.csv"), metadata=table, annot="type/state")
    write_dataset(data, tmp_path / "out.h5ad")
    assert data.obs.columns.tolist() == ["note", "celltype"] and data.obs["celltype"].tolist()[:2] == ["A", "B"]


@pytest.mark.parametrize(
    "text",
    [
        "gene,p,q\nu,1,2\nv,3,4\n",
        "cell,u,v\np,1,3\nq,2,4\n",
        "gene,p,q,Total\nu,1,2,3\nv,3,4,7\nTotal,4,6,10\n",
        "Run 3, in May\ngene,p,q\nu,1,2\nv,3,4\n",
        ",gene,p,q\n0,u,1,2\n1,v,3,4\n",
        "p,q,gene\n1,2,u\n3,4,v\n",
        "gene,description,p,q\nu,a kinase,1.0,2\nv,,3e0,4\n",
        "spot,x,y,u,v\np,10,11,1,3\nq,12,13,2,4\n",
    ],
)
def test_layouts_of_a_matrix(text, save):
    assert read_counts(save(text, "m.csv")).to_df().to_dict() == {"u": {"p": 1, "q": 2}, "v": {"p": 3, "q": 4}}


def test_st_ids_give_the_orientation_and_the_coordinates(save):
    slide = read_slide(save("10x13\t2x7.5\nu\t1\t2\nv\t3\t4\nw\t5\t6\n", "m.tsv"))
    assert slide.var_names.tolist() == ["u", "v", "w"] and slide.obsm["spatial"].tolist() == [[10, 13], [2, 7.5]]


def test_metadata_settles_the_orientation(save):
    matrix, labels = save(",p,q\nu,1,2\nv,3,4\n", "m.csv"), save("id,celltype\nu,A\nv,B\n", "labels.csv")
    assert read_counts(matrix, metadata=labels).obs_names.tolist() == ["u", "v"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (",p,q\nu,1,2\nv,3,4\n", "ambiguous whether its rows"),
        (f"gene,u,v\n{IDS[0]},1,2\n{IDS[1]},3,4\n", "ambiguous whether its rows"),
        ("gene,p,q\nu,1,2\nv,3", "line 3 has 2 values.*truncated"),
        ("gene,p,q\nu,1,2\nv,,4\n", "line 3, column 'p' is empty"),
        ("gene,p,q\nu,oops,2\nv,3,4\nw,3,4\n", "line 2, column 'p': 'oops' is not a number"),
        ("gene;p;q\nu;2.000;2\nv;3;4\n", r"'2\.000' is ambiguous"),
        ("gene,p,q\nu,-1,2\n", "negative"),
        ("Actb,Gfap\n0,2\n0,4\n", "not names"),
        ("cell,type\np,A\nq,B\n", "no column of numbers"),
        ("\n \n,,\n", "empty"),
    ],
)
def test_faults_of_a_matrix(text, cause, save):
    with pytest.raises(UserError, match=rf"m\.csv: .*{cause}"):
        read_counts(save(text, "m.csv"))


TRUTH = pd.DataFrame({"L2/3 IT": [1.0, 0.5], "CD14+ Mono": [0.0, 0.5]}, index=["s-1", "s-2"])


@pytest.mark.parametrize(
    "text",
    [
        "spot\tL2/3 IT\tCD14+ Mono\tother\ns-2\tNA\tNA\tNA\ns-1\t0.7\t0.1\t0.3\n",
        "spot\tL2/3 IT\tCD14+ Mono\tother\ns-1\t0.7\t0.1\t0.3\n",
        '"L2.3.IT" "CD14..Mono" "other"\n"s.2" NA NA NA\n"s.1" 0.7 0.1 0.3\n',
        '"","L2.3.IT","CD14..Mono","other"\n"1",0.7,0.1,0.3\n"2",NA,NA,NA\n',
        "L23IT\tCD14+Mono\tother\n0.7\t0.1\t0.3\nNA\tNA\tNA\n",
        "L2/3 IT,CD14+ Mono,other,Total,name,region\n,,,,s-2,r\n0.7,0.1,0.3,1.1,s-1,r\n",
        ",s-2,s-1\nL2/3 IT,,0.7\nCD14+ Mono,,0.1\nother,,0.3\n",
    ],
)
def test_forms_of_a_prediction(text, save):
    prediction = read_prediction(save(text, "proportions"), TRUTH)
    assert prediction.columns.tolist() == [*TRUTH.columns, "other"] and prediction.index.equals(TRUTH.index)
    np.testing.assert_array_equal(prediction, [[0.7, 0.1, 0.3], [np.nan] * 3])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("L23IT\tB\n1\t0\n", "has 1 row for the truth's 2 spots"),
        ("spot,L23IT\ns-1,1\ns-9,1\n", "not the truth's"),
        ("spot,L23IT\ns-1,1\ns-1,1\n", "several rows for s-1"),
        ("spot,A,A\ns-1,1,0\n", "repeats the column A"),
        ("spot,A,B\ns-1,1,0\n", "shares no cell type"),
        ("spot,L23IT,B\ns-1,70,30\n", "not proportions"),
        ("spot,L23IT,B\ns-1,70%,30%\n", "not a number"),
        ("spot,L23IT,B\ns-1,-0.5,1\n", "negative"),
    ],
)
def test_faults_of_a_prediction(text, cause, save):
    with pytest.raises(UserError, match=rf"p\.csv: .*{cause}"):
        read_prediction(save(text, "p.csv"), TRUTH)


def test_a_truth_of_cell_numbers_or_without_ids(save):
    truth = read_truth(save("A\tB\n1\t3\n0\t0\n2\t0\n", "truth"))
    assert truth.to_numpy().tolist() == [[0.25, 0.75], [0, 0], [1, 0]]
    assert read_prediction(save("spot,A\n2,0.1\n1,0.2\n0,0.3\n", "p.csv"), truth)["A"].tolist() == [0.1, 0.2, 0.3]


NAMES = st.lists(
    st.sampled_from(["NA", "007", "1", "2", "1e3", "1_2", "a b", "a,b", "a;b", 'say "x"', "# x", "L2/3", "é", "name"]),
    min_size=3,
    max_size=5,
    unique=True,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(NAMES, NAMES, st.integers(0, 99))
def test_our_own_proportions_read_back_exactly(tmp_path, spots, labels, seed):
    table = pd.DataFrame(np.random.default_rng(seed).dirichlet([1] * len(labels), len(spots)), spots, labels)
    write_proportions(table.iloc[::-1], tmp_path / "p.tsv")
    read = read_prediction(tmp_path / "p.tsv", table)
    pd.testing.assert_frame_equal(read, table, check_exact=True, check_column_type=False)


TEXTS = st.sampled_from(["NA", "007", "", " a ", "#", '"', 'a"b', "a\tb", "a\nb", "a\r\nb", "Müller"])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], derandomize=True)
@given(st.lists(TEXTS, max_size=4), st.lists(TEXTS, min_size=1, max_size=3), st.data())
def test_any_id_label_and_number_passes_between_stages(tmp_path, spots, labels, data):
    size = len(spots) * len(labels)
    values = np.reshape(data.draw(st.lists(st.floats(), min_size=size, max_size=size)), (len(spots), len(labels)))
    write_proportions(pd.DataFrame(values, spots, labels), tmp_path / "p.tsv")
    read = read_proportions(tmp_path / "p.tsv")
    assert (list(read.index), list(read.columns)) == (spots, labels)
    np.testing.assert_array_equal(read, values)


PARAMS = "annot: 007\n\n# a comment\nnull: ~\nsizes: {NO: 1e3, 1.10: 'null'}\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.yaml", PARAMS),
        ("p.yml", "\ufeff" + PARAMS.replace("\n", "\r\n")),
        ("p.yaml.gz", gzip.compress(PARAMS.encode())),
        ("p.yaml", "<<: {annot: x}\nnull:\nannot: 007\nsizes: {NO: 1e3, 1.10: 'null'}\n"),
        ("p.json", '\ufeff{\r\n\t"annot": "007", "null": null, "sizes": {"NO": "1e3", "1.10": "null"}}'),
    ],
    ids=["yaml", "windows", "gzip", "merge key", "json"],
)
def test_params_keep_their_text(name, content, save):
    assert read_params_file(save(content, name)) == {
        "annot": "007",
        "null": None,
        "sizes": {"NO": "1e3", "1.10": "null"},
    }


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("p.yaml", "a:\n  b: 1\n  b: 2\n", "line 3: 'b' is given twice"),
        ("p.json", '{"a": 1, "a": 2}', "'a' is given twice"),
        ("p.json", '{"a": 1,}', "not valid JSON: line 1"),
        ("p.yaml", "My run\nseed: 1\n", "not valid YAML: line 2.*title"),
        ("p.yaml", "sp_input: *.h5ad\n", "quote a value"),
        ("p.yaml", "- a\n", "holds no params"),
        ("p.yaml", "", "is empty"),
    ],
)
def test_faults_of_a_params_file(name, content, cause, save):
    with pytest.raises(UserError, match=f"{name}: .*{cause}"):
        read_params_file(save(content, name))
