import h5py
import numpy as np
import pandas as pd
import pytest

from spotcube.errors import UserError
from spotcube.io.inputs import read_counts, read_reference, read_slide
from spotcube.io.notes import notes

BANNER = "%%MatrixMarket matrix coordinate integer general\n"
MATRIX = BANNER + "4 3 5\n1 1 2\n2 1 3\n3 2 900\n4 2 4\n1 3 1\n"
FEATURES = "".join(
    f"{row}\n"
    for row in (
        "ENSG00000000001\tTBCE\tGene Expression",
        "ENSG00000000002\tTBCE\tGene Expression",
        "CD3\tCD3_TotalSeqB\tAntibody Capture",
        "ENSG00000000003\tNA\tGene Expression",
    )
)


def write_folder(save, start, matrix=MATRIX, barcodes="A-1\nC-1\nG-1\n"):
    save(FEATURES, f"{start}features.tsv")
    save(barcodes, f"{start}barcodes.tsv")
    return save(matrix, f"{start}matrix.mtx")


def test_antibodies_go_and_a_shared_symbol_is_summed_only_in_a_reference(save):
    folder = write_folder(save, "run/GSM1_").parent
    data = read_counts(folder)
    assert data.to_df().to_dict("list") == {"TBCE": [2, 0, 1], "TBCE-1": [3, 0, 0], "NA": [0, 4, 0]}
    assert "Dropped 1 feature other than genes: Antibody Capture." in notes(data)
    reference = read_reference(folder, metadata=save("barcode,celltype\nG,x\nA,y\nC,x\n", "labels.csv"))
    assert reference.to_df().to_dict("list") == {"TBCE": [5, 0, 1], "NA": [0, 4, 0]}
    assert reference.obs["celltype"].tolist() == ["y", "x", "x"]


def test_a_raw_matrix_loses_the_spots_outside_the_tissue(save, tmp_path):
    write_folder(save, "run/outs/raw_feature_bc_matrix/")
    save("G-1,1,0,0,10,20\nC-1,0,0,2,11,21\nA-1,1,0,4,12,22\n", "run/outs/spatial/tissue_positions_list.csv")
    slide = read_slide(tmp_path / "run")
    assert slide.obs_names.tolist() == ["A-1", "G-1"] and slide.obsm["spatial"].tolist() == [[22, 12], [20, 10]]
    assert "Dropped 1 spot outside the tissue." in notes(slide)


def test_positions_of_other_barcodes_are_not_taken(save):
    save("TT-1,1,0,0,10,20\nGG-1,0,0,2,11,21\n", "run/spatial/tissue_positions_list.csv")
    assert "spatial" not in read_counts(write_folder(save, "run/cells_")).obsm


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_positions_with_a_header(suffix, save, tmp_path):
    table = pd.DataFrame({"barcode": ["G-1", "C-1", "A-1"], "pxl_row_in_fullres": 7, "pxl_col_in_fullres": [1, 2, 3]})
    save(getattr(table, f"to_{suffix[1:]}")(index=False), f"run/spatial/tissue_positions{suffix}")
    write_folder(save, "run/filtered_feature_bc_matrix/")
    assert read_slide(tmp_path / "run").obsm["spatial"].tolist() == [[3, 7], [2, 7], [1, 7]]


def test_faults_of_a_folder(save, tmp_path):
    with pytest.raises(UserError, match="not a 10x or Space Ranger folder"):
        read_counts(tmp_path)
    with pytest.raises(UserError, match="list 4 genes and 2 barcodes"):
        read_counts(write_folder(save, "short/", barcodes="A\nC\n"))
    with pytest.raises(UserError, match="too large: 90,000,000 cells"):
        read_counts(save(BANNER + "4 90000000 5\n", "huge/matrix.mtx"))
    with pytest.raises(UserError, match=r"has no features\.tsv"):
        read_counts(save(MATRIX, "alone/matrix.mtx"))
    write_folder(save, "two/a_")
    with pytest.raises(UserError, match=r"Name one: a_matrix\.mtx, b_matrix\.mtx"):
        read_counts(write_folder(save, "two/b_").parent)


def test_cell_ranger_2_with_two_genomes(tmp_path):
    with h5py.File(path := tmp_path / "both.h5", "w") as file:
        for value, genome in enumerate(["hg19", "mm10"], 1):
            numbers = {"data": [value], "indices": [0], "indptr": [0, 0, 1], "shape": [1, 2]}
            texts = {"barcodes": ["A", "C"], "genes": [f"{genome}_1"], "gene_names": [f"{genome}_x"]}
            for name, values in (numbers | {name: np.array(text, "S") for name, text in texts.items()}).items():
                file[f"{genome}/{name}"] = values
    assert read_counts(path).to_df().to_dict("list") == {"hg19_x": [0, 1], "mm10_x": [0, 2]}
