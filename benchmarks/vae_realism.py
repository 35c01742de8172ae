"""How real the default VAE's cells look, and what `spotcube train` costs.

Usage: python benchmarks/vae_realism.py CELLS.h5ad [...] [--seed S] [--genes N] [--times K] [--keep FOLDER]

Each file needs counts and obs['celltype']. The model is trained on a random half of the cells and the most-detected
genes, with default options, and generates K times as many cells as it saw. Against the other half:

auc      a random forest telling real from generated cells on 30 principal components; 0.5 is perfect
novelty  median distance to the nearest training cell, generated over real; 1 is ideal and 0 is copying
labels   accuracy of a cell-type classifier fitted to the training cells, generated over real

CPU seconds are those of the whole `spotcube train` process. Set OMP_NUM_THREADS=1 to measure one thread.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import anndata
import numpy as np

from spotcube.io.datasets import write_dataset
from spotcube.io.inputs import read_reference
from spotcube.numerics.expression import log_normalise
from spotcube.numerics.separability import separability
from spotcube.scoring import fidelity


def cpu_seconds_of(*arguments: object) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-m", "spotcube", *map(str, arguments)], check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(path: Path, folder: Path, seed: int, genes: int, times: int) -> str:
    cells = read_reference(path)
    cells = cells[:, np.sort(np.argsort(-cells.X.getnnz(axis=0), kind="stable")[:genes])]
    halves = [cells[rows].copy() for rows in np.array_split(np.random.default_rng(seed).permutation(cells.n_obs), 2)]
    training, held_out, generated = (folder / f"{name}.h5ad" for name in ("training", "held_out", "generated"))
    write_dataset(halves[0], training)
    write_dataset(halves[1], held_out)
    model = folder / "model.spotcube"
    seconds = cpu_seconds_of("train", "--sc_input", training, "--output", model, "--seed", seed)
    cpu_seconds_of("generate", "--model", model, "--n_cells", times * halves[0].n_obs, "--output", generated)
    seen, real, made = (
        (log_normalise(part.X).toarray(), part.obs["celltype"].astype(str).to_numpy())
        for part in (*halves, anndata.read_h5ad(generated))
    )
    auc, novelty = separability(real[0], made[0], seed), fidelity.novelty(seen[0], real[0], made[0])
    on_real, on_made = fidelity.label_accuracy(*seen, [real, made])
    scores = f"{auc:.3f}\t{novelty:.3f}\t{on_made / on_real:.3f}"
    return f"{path.stem}\t{halves[0].n_obs}\t{cells.n_vars}\t{scores}\t{seconds:.0f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--genes", type=int, default=3000)
    parser.add_argument("--times", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a folder for the halves, models and generated cells")
    given = parser.parse_args()
    print("data\tcells\tgenes\tauc\tnovelty\tlabels\tcpu_seconds")
    with tempfile.TemporaryDirectory() as scratch:
        for file in given.files:
            place = (given.keep or Path(scratch)) / file.stem
            print(measure(file, place, given.seed, given.genes, given.times), flush=True)
