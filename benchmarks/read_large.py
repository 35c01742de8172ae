"""Peak memory and CPU time of reading and summarising a sparse reference of 200,000 cells by 20,000 genes.

Each file is read in a process of its own, whose peak includes Python and its libraries. The target is a peak under
three times the matrix's sparse size: 4-byte values and indices. Needs about 1.5 GB of memory and of temporary disk.

    python benchmarks/read_large.py [GENES_PER_CELL]
"""

import json
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

from spotcube.io.inputs import read_reference
from spotcube.io.summary import summarise

CELLS, GENES = 200_000, 20_000
CASES = ("clean", "float CSC", "counts in a layer, repeated genes, unlabelled cells")


def write_case(case: str, per_cell: int, path: Path) -> None:
    rng = np.random.default_rng(0)
    step = GENES // per_cell
    indices = rng.integers(0, step, (CELLS, per_cell), dtype=np.int32)
    indices += step * np.arange(per_cell, dtype=np.int32)
    values = rng.integers(1, 9, indices.size, dtype=np.int32)
    counts = sparse.csr_matrix((values, indices.ravel(), per_cell * np.arange(CELLS + 1)), (CELLS, GENES))
    obs = pd.DataFrame(
        {"celltype": pd.Categorical(rng.choice(list("ABCDEFGH"), CELLS))}, index=[f"cell{n}" for n in range(CELLS)]
    )
    data = anndata.AnnData(counts, obs=obs, var=pd.DataFrame(index=[f"Gene{n}" for n in range(GENES)]))
    if case == CASES[1]:
        data.X = counts.astype(np.float32).tocsc()
    if case == CASES[2]:
        data.layers["counts"] = counts.astype(np.float32)
        data.X = data.layers["counts"].log1p()
        data.var_names = [f"Gene{n % (GENES - 50)}" for n in range(GENES)]
        data.obs.loc[::100, "celltype"] = None
    with anndata.settings.override(allow_write_nullable_strings=True):
        data.write_h5ad(path)


def measure(path: Path) -> tuple[int, float, float]:
    start = time.process_time()
    summary = json.loads(json.dumps(summarise(read_reference(path), "reference")))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return summary["n_obs"], peak, time.process_time() - start


def main() -> None:
    per_cell = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    size = 8 * CELLS * per_cell + 4 * CELLS
    print(f"{per_cell} genes per cell; sparse size {size / 1e6:.0f} MB")
    print("case\tcells kept\tpeak MB\tpeak / sparse size\tCPU s")
    fresh = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, fresh, max_tasks_per_child=1) as pool:
        path = Path(folder) / "reference.h5ad"
        for case in CASES:
            pool.submit(write_case, case, per_cell, path).result()
            cells, peak, seconds = pool.submit(measure, path).result()
            print(f"{case}\t{cells}\t{peak / 1e6:.0f}\t{peak / size:.2f}\t{seconds:.1f}")


if __name__ == "__main__":
    main()
