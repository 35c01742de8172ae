"""A large slide in chunks of spots, which a method estimates apart once it has learnt from the whole."""

import math
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import pandas as pd
from anndata import AnnData

from spotcube.io.matrices import row_block
from spotcube.limits import SPOTS_PER_CHUNK
from spotcube.methods.base import Estimate, Learner


def count_chunks(n_spots: int, most: int) -> int:
    """One, or an even number, so that a second core is never left idle."""
    return 1 if n_spots <= most else 2 * math.ceil(n_spots / most / 2)


def chunks_of(slide: AnnData, number: int) -> Iterable[AnnData]:
    """Of equal size, and made as they are asked for."""
    for start, stop in pairwise(np.linspace(0, slide.n_obs, number + 1).astype(int)):
        rows = slice(start, stop)
        places = {name: values[rows] for name, values in slide.obsm.items()}
        counts = row_block(slide.X, rows)
        yield AnnData(counts, slide.obs.iloc[rows].copy(), slide.var.copy(), dict(slide.uns), obsm=places)


def joined(answers: Iterable[tuple[pd.DataFrame, pd.DataFrame | None]]) -> Estimate:
    every = list(answers)
    tables, classes = zip(*([answer for answer in every if len(answer[0])] or every), strict=True)
    return Estimate(pd.concat(tables), None if classes[0] is None else pd.concat(classes))


def estimate_in_chunks(learner: Learner, slide: AnnData, seed: int, cpus: int) -> Estimate:
    if (number := count_chunks(slide.n_obs, SPOTS_PER_CHUNK)) == 1:
        return Estimate(*learner.learn(slide, seed).estimate(slide))
    from joblib import Parallel, delayed, parallel_config

    with parallel_config("loky", inner_max_num_threads=1):
        workers = Parallel(min(cpus, number), max_nbytes=None, return_as="generator")
    with workers:
        # Being sent its class has each worker import the method while this process learns.
        started = workers(delayed(bool)(type(learner)) for _ in range(workers.n_jobs))
        try:
            model = learner.learn(slide, seed)
        finally:
            list(started)
        return joined(workers(delayed(model.estimate)(chunk) for chunk in chunks_of(slide, number)))
