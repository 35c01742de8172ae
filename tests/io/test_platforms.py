"""Each platform's files, as its maker and GEO lay them out."""

import gzip
import io
import json
import shutil
import tarfile
import tempfile
import zipfile

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import rdata
import scipy.io
import shapely
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import sparse

from spotcube.cli import main
from spotcube.errors import UserError
from spotcube.io.datasets import read_dataset
from spotcube.io.formats import molecules, stereoseq
from spotcube.io.genes import match_genes, read_gene_map
from spotcube.io.inputs import files_read, read_counts, read_reference, read_slide
from spotcube.io.notes import notes
from spotcube.tasks.deconvolution.remap import read_new_labels
from tests.support import dense_table, read_table, run_in_process, shared

KINDS = (
    *("control_probes_as_genes", "cosmx_flat_files", "cosmx_fov_as_genes", "curio_seeker", "genome_prefix"),
    *("gzipped_containers", "loom", "merscope_folder", "positions_as_metadata", "positions_not_found"),
    *("positions_not_found_2", "rdata", "seurat_protein_layers", "slides_on_top_of_each_other", "spaceranger_aggr"),
    *("spacexr_objects", "spots_outside_tissue", "stereoseq_gem_as_table", "stereoseq_gem_gef", "visium_hd_segmented"),
    *("xenium_coordinates", "zarr"),
)
POSITIONS = ["barcode", "in_tissue", "array_row", "array_col", "pxl_row_in_fullres", "pxl_col_in_fullres"]


def write_mtx(save, start, counts, barcodes):
    save("".join(f"id{number}\tGene{number}\n" for number in range(len(counts[0]))), f"{start}features.tsv")
    save("\n".join(barcodes), f"{start}barcodes.tsv")
    scipy.io.mmwrite(path := save("", f"{start}matrix.mtx"), sparse.coo_matrix(counts).T, symmetry="general")
    return path


def for_r(table):
    """rdata cannot write pandas' own type of text."""
    texts = table.columns[[not pd.api.types.is_numeric_dtype(kind) for kind in table.dtypes]]
    table = table.astype(dict.fromkeys(texts, object))
    return table.set_axis(table.index.astype(object)).set_axis(table.columns.astype(object), axis=1)


def tar_of(members):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        for name, content in members.items():
            (member := tarfile.TarInfo(name)).size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_gives_its_expected_values(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(folder := shared(f"platforms/{kind}"))
    expected = json.loads((folder / "expected.json").read_text())
    assert main(["convert", expected["path"], str(tmp_path / "out.h5ad"), *expected.get("args", [])]) == 0
    data = read_dataset(tmp_path / "out.h5ad")
    assert (*data.shape, data.X.sum()) == (expected["n_obs"], expected["n_vars"], expected["total"])
    assert expected["first_id"] in (None, data.obs_names[0])
    if expected["first_xy"]:
        np.testing.assert_allclose(data.obsm["spatial"][0], expected["first_xy"])
    else:
        assert "spatial" not in data.obsm and "having looked for" in notes(data)[-1]
    if "n_sections" in expected:
        assert data.obs["section"].nunique() == expected["n_sections"]
    if "reference" in expected:
        matched = match_genes(read_reference(expected["reference"]), data)
        assert matched.uns["spotcube"]["shared_genes"] == expected["n_shared_genes"]

    # The files that it lists are enough.
    metadata = expected.get("args", [None])[-1]
    for file in files_read(folder / expected["path"], metadata=metadata and folder / metadata):
        (copy := tmp_path / file.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    again = read_counts(tmp_path / expected["path"], metadata=metadata and tmp_path / metadata)
    assert (again.X != data.X).nnz == 0 and list(again.obs) == list(data.obs) and list(again.obsm) == list(data.obsm)


def test_what_is_refused_says_what_to_do(save):
    with pytest.raises(UserError, match=r"ref\.h5ad: is transposed"):
        read_counts(shared("platforms/transposed_h5ad/ref.h5ad"))
    with pytest.raises(UserError, match=r"LoadH5Seurat.*saveRDS"):
        read_counts(save("HDF", "cells.h5Seurat"))
    with pytest.raises(UserError, match=r"holds no counts\. Name its folder"):
        read_counts(shared("platforms/xenium_coordinates/xenium/cells.csv.gz"))
    with pytest.raises(UserError, match="is a list of molecules"):
        read_counts(save("gene,cell,n\n" + "".join(f"Actb,c{n},1\n" for n in range(12)), "long.csv"))
    with pytest.raises(UserError, match="has no bins to size"):
        read_counts(shared("platforms/curio_seeker/s1"), bin_size=50)


@pytest.mark.parametrize("kind", ["xenium_coordinates/xenium", "merscope_folder/region_0", "cosmx_flat_files/flat"])
def test_a_folder_reads_alike_as_geo_names_and_packs_it(kind, save, tmp_path):
    folder = shared(f"platforms/{kind}")
    members = {f"GSM1_{file.name.removesuffix('.gz')}.gz": file for file in folder.iterdir() if "parq" not in file.name}
    members = {
        name: (bytes if file.suffix == ".gz" else gzip.compress)(file.read_bytes()) for name, file in members.items()
    }
    with zipfile.ZipFile(tmp_path / "outs.zip", "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    expected = read_slide(folder)
    for path in (save(tar_of({f"run/{name}": each for name, each in members.items()}), "a.tar.gz"), archive.filename):
        slide = read_slide(path)
        pd.testing.assert_frame_equal(slide.to_df(), expected.to_df())
        np.testing.assert_allclose(slide.obsm["spatial"], expected.obsm["spatial"])


@pytest.mark.parametrize(
    ("matrices", "positions", "is_found"),
    [
        (["run/counts/"], "run/spatial/", True),
        (["A_filtered_feature_bc_matrix/", "B_filtered_feature_bc_matrix/"], "A_spatial/", True),
        (["GSM1_A_", "GSM2_B_"], "GSM1_A_", True),
        (["GSM1_liver_", "GSM2_liver_"], "spatial/GSM1_", True),
        (["GSM1_A_", "GSM2_B_"], "GSM2_B_", False),
        (["GSM1_A_", "GSM2_B_"], "spatial/", False),
        (["A/", "B/"], "spatial/", False),
        (["A1_"], "A10_", False),
    ],
)
def test_a_slide_gets_its_own_positions_and_no_others(matrices, positions, is_found, save):
    matrix, *_ = (write_mtx(save, start, [[1], [2]], ["A-1", "C-1"]) for start in matrices)
    save("C-1,1,0,0,10,20\nA-1,1,0,2,11,21\n", f"{positions}tissue_positions_list.csv")
    assert ("spatial" in read_slide(matrix).obsm) == is_found


def test_visiums_image_and_scale(save, tmp_path):
    write_mtx(save, "run/filtered_feature_bc_matrix/", [[1], [2], [3]], "ACG")
    save("A,1,0,0,10,20\nC,1,0,2,10,220\nG,1,1,1,183,120\n", "run/spatial/tissue_positions_list.csv")
    save('{"tissue_hires_scalef": 0.1}', "run/spatial/scalefactors_json.json")
    Image.new("RGB", (4, 3), "red").save(image := tmp_path / "run/spatial/tissue_hires_image.png")
    slide = read_slide(tmp_path / "run", whole=True)
    (section,) = slide.uns["spatial"].values()
    assert section["images"]["hires"][2, 3].tolist() == [255, 0, 0] and section["scalefactors"]["tissue_hires_scalef"]
    assert slide.uns["spotcube"]["microns_per_unit"] == pytest.approx(0.5)
    assert "spatial" not in read_slide(tmp_path / "run").uns
    assert set(files_read(tmp_path / "run", whole=True)) - set(files_read(tmp_path / "run")) == {image}


def test_visium_hd_picks_or_sums_bins(save, tmp_path):
    fine = np.random.default_rng(0).integers(1, 9, (8, 8, 2))
    fine[0, 0] = 0  # outside the tissue
    for size, counts in ((8, fine), (16, fine.reshape(4, 2, 4, 2, 2).sum(axis=(1, 3)))):
        folder, (rows, columns) = f"hd/outs/binned_outputs/square_{size:03}um", np.nonzero(counts.any(axis=2))
        ids = [f"s_{size:03}um_{row:05}_{column:05}-1" for row, column in zip(rows, columns, strict=True)]
        write_mtx(save, f"{folder}/filtered_feature_bc_matrix/", counts[rows, columns], ids)
        table = dict(
            zip(POSITIONS, [ids, 1, rows, columns, 900 - (rows + 0.5) * size, (columns + 0.5) * size], strict=True)
        )
        save(pd.DataFrame(table)[::-1].to_parquet(index=False), f"{folder}/spatial/tissue_positions.parquet")
    stored = read_slide(tmp_path / "hd")
    assert stored.n_obs == 16 and stored.obsm["spatial"][1].tolist() == [24, 892]
    summed = read_slide(tmp_path / "hd/outs/binned_outputs/square_008um", bin_size=16)
    pd.testing.assert_frame_equal(summed.to_df(), stored.to_df())
    np.testing.assert_allclose(summed.obsm["spatial"], stored.obsm["spatial"])
    assert [read_slide(tmp_path / "hd", bin_size=size).n_obs for size in (8, 24, 32)] == [63, 9, 4]
    with pytest.raises(UserError, match=r"bins of 8, 16 µm\. bin_size must be a multiple of one, not 20"):
        read_slide(tmp_path / "hd", bin_size=20)


MOLECULES = st.lists(
    st.tuples(st.sampled_from(["Actb", "NA", "Gfap"]), *[st.integers(0, 400)] * 2, st.integers(1, 300)),
    min_size=1,
    max_size=30,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=20, deadline=None)
@given(MOLECULES, st.sampled_from([None, 1, 20]))
def test_gem_and_gef_are_summed_as_pandas_sums_them(save, tmp_path, rows, size):
    table = pd.DataFrame(rows, columns=["geneID", "x", "y", "MIDCount"]).sort_values("geneID")
    gem = save("#FileFormat=GEMv0.1\n#BinSize=1\n" + table.to_csv(sep="\t", index=False), "chip.gem")
    with h5py.File(gef := tmp_path / "chip.gef", "w") as file:
        sizes = table.groupby("geneID").size()
        file["geneExp/bin1/gene"] = np.array(
            list(zip(sizes.index, sizes.cumsum() - sizes, sizes, strict=True)),
            [("gene", "S32"), ("offset", "u4"), ("count", "u4")],
        )
        file["geneExp/bin1/expression"] = np.array(
            list(table.iloc[:, 1:].itertuples(False)), [("x", "i4"), ("y", "i4"), ("count", "u2")]
        )
    table[["x", "y"]] -= table[["x", "y"]] % (size or 50)
    expected = table.pivot_table("MIDCount", ["x", "y"], "geneID", "sum", fill_value=0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stereoseq, "_ROWS_PER_BLOCK", 7)
        patch.setattr(molecules, "CHUNK", 10)
        for path in (gem, gef):
            slide = read_slide(path, bin_size=size)
            np.testing.assert_array_equal(slide.to_df()[expected.columns], expected)
            np.testing.assert_array_equal(slide.obsm["spatial"], expected.index.tolist())


def test_a_gem_that_is_already_in_bins_or_in_cells(save):
    def gem(name, step, extra=""):
        rows = "".join(f"Actb\t{step * n}\t{step * n}\t1\t{n // 3}\n" for n in range(1, 9))
        return save(f"geneID\tx\ty\tMIDCounts\t{extra or 'ExonCount'}\n{rows}", name)

    for path in (gem("a.gem", 20), gem("numbered_bin20.gem", 1)):
        assert read_slide(path).obsm["spatial"][:, 0].tolist() == list(range(20, 180, 20))
        with pytest.raises(UserError, match="already in bins of 20"):
            read_slide(path, bin_size=50)
    cells = read_slide(gem("cells.gem", 1, "CellID"))
    assert cells.to_df()["Actb"].to_dict() == {"1": 3, "2": 3} and cells.obsm["spatial"].tolist() == [[4, 4], [7, 7]]
    with pytest.raises(UserError, match=r"row 2 below the header.*truncated"):
        read_slide(save("geneID\tx\ty\tMIDCount\nActb\t1\t2\t3\nActb\t1\t2\t\n", "cut.gem"))


def test_a_gef_of_cells(tmp_path):
    with h5py.File(path := tmp_path / "chip.cellbin.gef", "w") as file:
        file["cellBin/cell"] = np.array(
            [(0, 5, 6, 0), (1, 7, 8, 2)], [(name, "u4") for name in ("id", "x", "y", "offset")]
        )
        file["cellBin/cellExp"] = np.array([(0, 3), (1, 4), (1, 5)], [("geneID", "u4"), ("count", "u2")])
        file["cellBin/gene"] = np.array([("E1", "Actb"), ("E2", "Gfap")], [("geneID", "S9"), ("geneName", "S9")])
    slide = read_slide(path)
    assert slide.to_df().to_dict("list") == {"Actb": [3, 0], "Gfap": [4, 5]} and slide.obsm["spatial"][1].tolist() == [
        7,
        8,
    ]


@pytest.mark.filterwarnings("ignore")
def test_spatialdata_gives_the_centres_of_its_shapes(cells, save, tmp_path):
    cells.obs = cells.obs.assign(element="outlines", number=np.arange(32))
    cells.uns["spatialdata_attrs"] = {"region_key": "element", "instance_key": "number"}
    with anndata.settings.override(allow_write_nullable_strings=True):
        cells.write_zarr(tmp_path / "s.zarr/tables/counts")
    outlines = pd.DataFrame({"geometry": [shapely.box(n, 0, n + 2, 4).wkb for n in range(32)]})
    save(outlines[::-1].to_parquet(), "s.zarr/shapes/outlines/shapes.parquet")
    assert read_slide(tmp_path / "s.zarr").obsm["spatial"].tolist() == [[n + 1, 2] for n in range(32)]


@pytest.mark.parametrize("form", ["parquet", "rds", "RData", "portal", "two headers"])
def test_forms_of_metadata(form, cells, save, tmp_path):
    table = pd.DataFrame({"X": np.arange(32.0), "Y": 2.5, "kind": ["007", "T"] * 16}, cells.obs_names)[::-1]
    rows, path = table.to_csv(header=False), tmp_path / f"table.{form}"
    if form == "parquet":
        table.to_parquet(path)
    elif form == "rds":
        rdata.write_rds(path, for_r(table))
    elif form == "RData":
        rdata.write_rda(path, {"places": for_r(table)})
    else:
        head = (
            "NAME,X,Y,kind\nTYPE,numeric,numeric,group\n" if form == "portal" else ",place,place,about\nid,X,Y,kind\n"
        )
        path = save(head + rows, "table.csv")
    data = read_counts(cells, metadata=path, annot="kind")
    assert data.obsm["spatial"][3].tolist() == [3, 2.5] and data.obs["celltype"].tolist() == ["007", "T"] * 16


def test_a_workspace_with_counts_and_a_table_about_them(cells, tmp_path):
    places = pd.DataFrame({"x": np.arange(32.0), "y": 1.0}, cells.obs_names)[::-1]
    counts = for_r(dense_table(cells).T)
    rdata.write_rda(path := tmp_path / "slide.rda", {"places": for_r(places), "counts": counts})
    slide = read_slide(path)
    assert (slide.X != cells.X).nnz == 0 and slide.obsm["spatial"][3].tolist() == [3, 1]
    rdata.write_rda(path, dict.fromkeys(["first", "second"], counts))
    with pytest.raises(UserError, match=r"several objects with counts \(first, second\)"):
        read_slide(path)


def test_spacexrs_labels_need_no_annot():
    assert read_reference(shared("platforms/spacexr_objects/ref_downsampled.rds")).obs["celltype"].nunique() > 5


def test_maps_with_a_third_column(save):
    expected = {"E1": "Actb", "E2": "Gfap"}
    assert read_gene_map(save("E1\tActb\tGene Expression\nE2\tGfap\tGene Expression\n", "features.tsv")) == expected
    assert read_gene_map(save(",id,symbol,score\n0,E1,Actb,0.5\n1,E2,Gfap,1\n", "map.csv")) == expected | {
        "id": "symbol"
    }
    assert read_new_labels(save("A,T,red\nB,T,\nC,U,blue\n", "labels.csv"), list("ABC")) == {
        "A": "T",
        "B": "T",
        "C": "U",
    }


def test_archives_are_unpacked_within_limits_and_leave_nothing(save, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    (large := tarfile.TarInfo("counts.h5")).size = 5_000_000_000
    refusals = {
        "unpacks past the limit of 1,000,000,000 bytes": gzip.compress(large.tobuf()),
        "would land outside its folder": tar_of({"../counts.csv": b"gene,a\nActb,1\n"}),
        "is truncated": tar_of({"counts.csv": np.random.default_rng(0).bytes(9000)})[:5000],
        r"/run/counts\.csv: line 2": tar_of({"run/counts.csv": b"gene,a,b\nActb,1,\nGfap,1,2\n"}),
    }
    for cause, content in refusals.items():
        with pytest.raises(UserError, match=rf"slide\.tar\.gz.*{cause}"):
            read_slide(save(content, "slide.tar.gz"))
    assert not list(scratch.iterdir())


@pytest.mark.slow
def test_a_xenium_folder_and_a_label_table_make_a_gold_standard(save, tmp_path):
    cells = read_slide(folder := shared("platforms/xenium_coordinates/xenium"))
    groups = pd.DataFrame({"cell_id": cells.obs_names, "group": cells.X[:, :4].toarray().argmax(axis=1)})
    section = {"annot": "group", "cells_per_spot": 5}
    params = {"sp_input": folder, "sp_metadata": save(groups.to_csv(index=False), "groups.csv"), "section": section}
    ranking = read_table(
        run_in_process(tmp_path, mode="run_section", methods="nnls,dirichlet", **params) / "ranking.tsv"
    )
    assert ranking["method"].tolist() == ["nnls", "dirichlet"]


@pytest.mark.slow
def test_bin_size_reaches_a_run(save, tmp_path):
    gem = shared("platforms/stereoseq_gem_gef/X00000A1.tissue.gem.gz")
    reference = read_slide(gem)
    reference.obs["celltype"] = ["A", "B"] * 21
    results = run_in_process(tmp_path, sc_input=save(reference), sp_input=gem, bin_size=100, methods="dirichlet")
    (slide,) = map(read_dataset, (results / "datasets").glob("*.h5ad"))
    assert slide.n_obs == len(np.unique(reference.obsm["spatial"] // 100, axis=0)) < 42


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("fov,cell_ID,Actb,x,y,note\n1.0,0.0,9,0,0,a\n1.0,7.0,2,5,6,b\n2.0,7.0,3,5,8,c\n", ["7_1", "7_2"]),
        ("cell_id,fov,Actb,x,y\np,1,2,5,6\nq,1,3,5,8\n", ["p", "q"]),
        ("cell,fov,Actb,x,y\np,1,2,5,6\nq,1,3,5,8\n", ["p", "q"]),
        ("Gene ID;x;y;MID Count\r\nActb;5;6;2\r\nActb;5;8;3\r\n;;;\r\nTotal;10;14;5\r\n", ["5_6", "5_8"]),
    ],
)
def test_only_genes_are_counted_in_a_table_that_was_saved_again(text, ids, save):
    slide = read_slide(save(text, "table.csv"), bin_size=1 if "MID" in text else None)
    assert slide.to_df().to_dict() == {"Actb": dict(zip(ids, [2, 3], strict=True))}
    assert slide.obsm["spatial"].tolist() == [[5, 6], [5, 8]]
