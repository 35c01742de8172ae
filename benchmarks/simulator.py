"""CPU seconds and peak memory of placing and binning cells.

Usage: python benchmarks/simulator.py [--million]

The cells are the demo's, with 2,000 of its genes. Each row runs in a process of its own. Its time leaves out imports
and reading the demo; its memory is the whole process's. `streamed` is `simulate`, which `spotcube simulate` calls.
`held` is `make_tissue` and then `assay_tissue`. That keeps every cell's counts at once, so its million-cell row uses
the sparsest genes.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.resources import files

import anndata
import numpy as np

from spotcube.simulate.cells import RealCells
from spotcube.simulate.sccube import assay_tissue, make_tissue, simulate
from spotcube.simulate.sccube_options import SimulationOptions

GENES = 2000
QUICK = [(50_000, platform, "held", "densest") for platform in ("visium", "st", "slideseq")]
MILLION = [
    (1_000_000, "visium", "streamed", "densest"),
    (1_000_000, "slideseq", "streamed", "densest"),
    (1_000_000, "visium", "held", "sparsest"),
]


def measure(n_cells: int, platform: str, way: str, genes: str) -> str:
    cells = anndata.read_h5ad(files("spotcube") / "demo" / "pancreas.h5ad")
    by_detection = np.argsort(cells.X.getnnz(axis=0), kind="stable")
    cells = cells[:, by_detection[-GENES:] if genes == "densest" else by_detection[:GENES]].copy()
    source, options = RealCells(cells), SimulationOptions.parse({"n_cells": n_cells, "platform": platform})
    start = time.process_time()
    slide = (
        simulate(source, options, 0) if way == "streamed" else assay_tissue(make_tissue(source, options, 0), options, 0)
    )
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    density = cells.X.nnz / cells.n_obs / GENES
    return f"{n_cells}\t{platform}\t{way}\t{density:.0%}\t{slide.n_obs}\t{seconds:.1f}\t{peak / 1e9:.2f}"


if __name__ == "__main__":
    print("cells\tplatform\tway\tnon_zero\tspots\tcpu_seconds\tpeak_gb")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for case in MILLION if "--million" in sys.argv else QUICK:
            print(pool.submit(measure, *case).result(), flush=True)
