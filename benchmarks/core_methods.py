"""CPU seconds and peak memory of `spotcube deconvolve`, as a whole process on one thread.

Usage: python benchmarks/core_methods.py ORIGINALS [--methods nnls,music,rctd] [--spots 10000,100000]

ORIGINALS is a folder of cases, each with reference.h5ad and spots.h5ad. Every method runs on every case. For each
number of spots it also runs on a slide of that size, drawn from pbmc_rare's spots and thinned to a tenth of their
counts, so that no two are alike.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

BLOCK = 5000


def write_sparse_slide(source: Path, spots: int, path: Path) -> None:
    import anndata
    import numpy as np
    from scipy import sparse

    slide, rng = anndata.read_h5ad(source), np.random.default_rng(0)
    blocks = []
    for first in range(0, spots, BLOCK):
        block = slide.X[rng.integers(slide.n_obs, size=min(BLOCK, spots - first))]
        block.data[:] = rng.binomial(block.data, 0.1)
        block.eliminate_zeros()
        blocks.append(block.copy())
    large = anndata.AnnData(sparse.vstack(blocks), var=slide.var)
    large.obsm["spatial"] = rng.random((spots, 2))
    large.write_h5ad(path)


def measure(method: str, name: str, reference: Path, slide: Path, scratch: Path) -> None:
    files = ["--sc_input", reference, "--sp_input", slide, "--output", scratch / "proportions.tsv"]
    with (scratch / "log").open("w") as log:
        process = subprocess.Popen(
            [sys.executable, "-m", "spotcube", "deconvolve", "--method", method, *files], stderr=log
        )
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit((scratch / "log").read_text())
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{method}\t{name}\t{usage.ru_utime + usage.ru_stime:.1f}\t{peak / 1e9:.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("originals", type=Path)
    parser.add_argument("--methods", default="nnls,music,rctd")
    parser.add_argument("--spots", default="10000")
    arguments = parser.parse_args()
    methods, source = arguments.methods.split(","), arguments.originals / "pbmc_rare"

    print("method\tslide\tcpu_seconds\tpeak_gb")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for slide in sorted(arguments.originals.glob("*/spots.h5ad")):
            for method in methods:
                measure(method, slide.parent.name, slide.with_name("reference.h5ad"), slide, scratch)
        for spots in arguments.spots.split(","):
            # A child inherits its parent's peak memory, so this process must stay small.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(write_sparse_slide, source / "spots.h5ad", int(spots), scratch / "slide.h5ad").result()
            for method in methods:
                measure(method, f"{spots} spots", source / "reference.h5ad", scratch / "slide.h5ad", scratch)


if __name__ == "__main__":
    main()
