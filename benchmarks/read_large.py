"""Peak memory and CPU time of reading and summarising a sparse reference of 200,000 cells by 20,000 genes,
a Visium HD folder of 700,000 bins, and a Stereo-seq GEM of 50 million rows.

Each file is read in a process of its own, whose peak includes Python and its libraries. The target is a peak under
three times the matrix's sparse size: 4-byte values and indices. The two slides may take 500 MB more.
Needs about 2 GB of memory and 2 GB of temporary disk.

    python benchmarks/read_large.py [GENES_PER_CELL]
"""

import gzip
import multiprocessing
import resource
import shutil
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import pyarrow.csv
import scipy.io
from scipy import sparse

from spotcube.io.inputs import read_reference, read_slide
from spotcube.io.summary import summarise

CELLS, GENES = 200_000, 20_000
CASES = {
    "h5ad, clean": "clean.h5ad",
    "h5ad, float CSC": "csc.h5ad",
    "h5ad, counts in a layer, repeated genes, unlabelled cells": "untidy.h5ad",
    "10x .h5 and a label table": "matrix.h5",
    "10x matrix.mtx and a label table": "matrix.mtx",
    ".rds dgCMatrix and a label table": "matrix.rds",
    "Visium HD folder": "hd",
    "Visium HD folder, summed to bins twice as wide": "hd_summed",
    "Stereo-seq GEM, with nearly every row a value of its own": "chip.gem",
}


def random_counts(cells: int, per_cell: int) -> sparse.csr_matrix:
    rng = np.random.default_rng(0)
    step = GENES // per_cell
    indices = rng.integers(0, step, (cells, per_cell), dtype=np.int32)
    indices += step * np.arange(per_cell, dtype=np.int32)
    values = rng.integers(1, 9, indices.size, dtype=np.int32)
    return sparse.csr_matrix((values, indices.ravel(), per_cell * np.arange(cells + 1)), (cells, GENES))


def write_hd(path: Path) -> None:
    rows, columns = np.divmod(np.arange(700_000), 838)
    ids = [f"s_008um_{row:05}_{column:05}-1" for row, column in zip(rows, columns, strict=True)]
    (folder := path / "binned_outputs" / "square_008um" / "spatial").mkdir(parents=True)
    places = {
        "array_row": rows,
        "array_col": columns,
        "pxl_row_in_fullres": 29.2 * rows,
        "pxl_col_in_fullres": 29.2 * columns,
    }
    pd.DataFrame({"barcode": ids, "in_tissue": 1, **places}).to_parquet(folder / "tissue_positions.parquet")
    genes = pd.DataFrame(index=[f"Gene{n}" for n in range(GENES)])
    data = anndata.AnnData(random_counts(len(ids), 50), pd.DataFrame(index=ids), genes)
    write_h5(data, folder.parent / "filtered_feature_bc_matrix.h5")


def write_gem(path: Path) -> None:
    rng, names = np.random.default_rng(0), np.array([f"Gene{n}" for n in range(GENES)]).reshape(50, -1)
    with path.open("wb") as file:
        file.write(b"#FileFormat=GEMv0.1\n#BinSize=1\ngeneID\tx\ty\tMIDCount\n")
        for genes in names:
            x, y = rng.integers(0, 20_000, (2, 1_000_000))
            rows = pyarrow.table([genes.repeat(len(x) // len(genes)), x, y, 1 + x % 3], list("gxyn"))
            pyarrow.csv.write_csv(
                rows, file, pyarrow.csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
            )


def write_case(path: Path, per_cell: int) -> None:
    if not path.suffix or path.suffix == ".gem":
        return write_gem(path) if path.suffix else write_hd(path)
    rng, counts = np.random.default_rng(0), random_counts(CELLS, per_cell)
    obs = pd.DataFrame(
        {"celltype": pd.Categorical(rng.choice(list("ABCDEFGH"), CELLS))}, index=[f"cell{n}" for n in range(CELLS)]
    )
    data = anndata.AnnData(counts, obs=obs, var=pd.DataFrame(index=[f"Gene{n}" for n in range(GENES)]))
    if path.stem == "csc":
        data.X = counts.astype(np.float32).tocsc()
    if path.stem == "untidy":
        data.layers["counts"] = counts.astype(np.float32)
        data.X = data.layers["counts"].log1p()
        data.var_names = [f"Gene{n % (GENES - 50)}" for n in range(GENES)]
        data.obs.loc[::100, "celltype"] = None
    obs.to_csv(path.with_name("labels.csv"))
    {".h5ad": write_h5ad, ".h5": write_h5, ".mtx": write_mtx, ".rds": write_rds}[path.suffix](data, path)


def write_h5ad(data: anndata.AnnData, path: Path) -> None:
    with anndata.settings.override(allow_write_nullable_strings=True):
        data.write_h5ad(path)


def write_h5(data: anndata.AnnData, path: Path) -> None:
    genes, cells = np.array(data.var_names, "S"), np.array(data.obs_names, "S")
    parts = {"data": data.X.data, "indices": data.X.indices.astype(np.int64), "indptr": data.X.indptr}
    with h5py.File(path, "w") as file:
        for name, values in (
            parts | {"shape": data.shape[::-1], "barcodes": cells, "genes": genes, "gene_names": genes}
        ).items():
            file[f"genome/{name}"] = values


def write_mtx(data: anndata.AnnData, path: Path) -> None:
    scipy.io.mmwrite(path, data.X.T)
    path.with_name("features.tsv").write_text("\n".join(data.var_names))
    path.with_name("barcodes.tsv").write_text("\n".join(data.obs_names))


def write_rds(data: anndata.AnnData, path: Path) -> None:
    import rdata  # here, so that the other formats' peaks do not include it

    slots = {"i": data.X.indices, "p": data.X.indptr, "Dim": np.int32(data.shape[::-1]), "x": data.X.data.astype(float)}
    slots |= {"Dimnames": [np.array(data.var_names, str), np.array(data.obs_names, str)], "class": "dgCMatrix"}
    # rdata cannot write an S4 object, so an empty vector carries the slots.
    content = rdata.conversion.convert_python_to_r_data(np.zeros(0))
    content.object.attributes = rdata.conversion.ConverterFromPythonToR().convert_to_r_attributes(slots)
    content.object.info.attributes = True
    with gzip.open(path, "wb", compresslevel=1) as file:
        rdata.unparser.unparse_fileobj(file, content)


def measure(path: Path) -> tuple[int, int, float, float]:
    start = time.process_time()
    labels = None if path.suffix == ".h5ad" else path.with_name("labels.csv")
    if path.suffix in ("", ".gem"):
        data = read_slide(path, bin_size=16 if path.name == "hd_summed" else None)
    else:
        data = read_reference(path, metadata=labels)
    summary = summarise(data, "cells")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return summary["n_obs"], 8 * data.X.nnz + 4 * data.n_obs, peak, time.process_time() - start


def main() -> None:
    per_cell = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    print("case\tcells kept\tsparse MB\tpeak MB\tpeak / sparse size\tCPU s")
    fresh = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, fresh, max_tasks_per_child=1) as pool:
        for case, name in CASES.items():
            path = Path(folder) / name
            pool.submit(write_case, path, per_cell).result()
            cells, size, peak, seconds = pool.submit(measure, path).result()
            print(f"{case}\t{cells}\t{size / 1e6:.0f}\t{peak / 1e6:.0f}\t{peak / size:.2f}\t{seconds:.1f}", flush=True)
            shutil.rmtree(path) if path.is_dir() else path.unlink()


if __name__ == "__main__":
    main()
