"""Train the networks of `adaptive`: once on everything, and once without each group of studies.

Usage: python benchmarks/adaptive/train.py DATA WORK [all mouse_brain blood_pancreas others]
WORK/all.npz is what ships, as src/spotcube/methods/deconvolution/_adaptive_weights.npz.
"""

import pickle
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from cases import CELLS, group_of, read, table
from descent import train
from lessons import Lesson, simulated, varied, with_states

from spotcube.methods.deconvolution._conversion import holds_reads
from spotcube.numerics.profiles import type_codes

SIMULATED, VARIANTS_OF_A_CASE = 1300, 20
STEPS = 4000
# One network for each. Little jitter suits simulations best, and much is safer on real tissue.
JITTERS = (0.3, 0.6, 1.0)


def make_lessons(data: Path) -> Iterator[tuple[str, str, Lesson]]:
    """Each with its group of studies and its source."""
    studies = []
    for group, names in CELLS.items():
        for cells in (read(data / name) for name in names):
            studies.append((group, with_states(cells.X, pd.factorize(cells.obs["celltype"])[0], holds_reads(cells))))
    for index in range(SIMULATED):
        group, study = studies[index % len(studies)]
        yield group, "simulated", simulated(study, np.random.default_rng([2, index]))
    for number, case in enumerate(sorted(path.parent for path in data.glob("panel/*/truth.tsv"))):
        reference, slide = read(case / "reference"), read(case / "spots")
        genes, (types, codes) = reference.var_names.intersection(slide.var_names), type_codes(reference)
        truth = table(case / "truth.tsv").reindex(columns=[*types, "other"], fill_value=0).reindex(slide.obs_names)
        cells, spots = (each[:, genes].X.astype(np.float32).toarray() for each in (reference, slide))
        reads = holds_reads(reference)
        for index in range(VARIANTS_OF_A_CASE):
            rng = np.random.default_rng([2, number, index])
            yield group_of(case.name), case.name, varied(cells, codes, reads, spots, truth.to_numpy(), rng)


if __name__ == "__main__":
    data, work = map(Path, sys.argv[1:3])
    work.mkdir(parents=True, exist_ok=True)
    if not (stored := work / "lessons.pickle").exists():
        stored.write_bytes(pickle.dumps(list(make_lessons(data))))
    lessons = pickle.loads(stored.read_bytes())
    for left_out in sys.argv[3:] or ["all", *CELLS]:
        kept = [lesson for group, _, lesson in lessons if group != left_out and len(lesson.truth)]
        networks = [train(kept, STEPS, seed, jitter) for seed, jitter in enumerate(JITTERS)]
        stacked = {name: np.array([each[name] for each in networks], np.float16) for name in networks[0]}
        np.savez_compressed(work / left_out, **stacked)
