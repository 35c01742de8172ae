"""A large slide in chunks of spots, which a method estimates apart once it has learnt from the whole."""

import gc
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from spotcube.io.matrices import row_block
from spotcube.limits import SPOTS_PER_CHUNK
from spotcube.methods.base import Estimate, Learner, SpotModel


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


@dataclass(frozen=True)
class Packed:
    """Spots on their way to another process. Counts travel in the narrowest integers, in under half of the room."""

    spots: AnnData

    def __reduce__(self) -> tuple[Callable[..., "Packed"], tuple[Any, ...]]:
        spots, counts = self.spots, self.spots.X
        narrow = map(_narrowed, (counts.data, counts.indices))
        rest = spots.obs, spots.var, dict(spots.uns), dict(spots.obsm)
        return _unpacked, (*narrow, counts.indptr, counts.dtype, *rest)


def _narrowed(values: np.ndarray) -> np.ndarray:
    return values.astype(np.min_scalar_type(values.max(initial=0))) if values.dtype.kind in "iu" else values


def _unpacked(values: np.ndarray, columns: np.ndarray, starts: np.ndarray, dtype: np.dtype, *rest: Any) -> Packed:
    obs, var, uns, obsm = rest
    counts = sparse.csr_matrix((values.astype(dtype), columns.astype(starts.dtype), starts), (len(obs), len(var)))
    return Packed(AnnData(counts, obs, var, uns, obsm=obsm))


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
        # Workers start while this process learns. With one core there are none, and tasks run here.
        started = workers(delayed(_freeze_imports)(type(learner)) for _ in range(workers.n_jobs if cpus > 1 else 0))
        try:
            model = learner.learn(slide, seed)
        finally:
            list(started)
        return joined(workers(delayed(_estimate)(model, Packed(chunk)) for chunk in chunks_of(slide, number)))


def _freeze_imports(learner: type[Learner]) -> None:
    """Receiving the class imports the method. The garbage collection after each chunk then skips all that it made."""
    gc.freeze()


def _estimate(model: SpotModel, chunk: Packed) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    return model.estimate(chunk.spots)
