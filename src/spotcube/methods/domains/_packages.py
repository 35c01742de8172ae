"""What the methods that find domains with their authors' packages have in common."""

import logging
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from spotcube.io import slots
from spotcube.methods.base import Context
from spotcube.methods.domains._contract import answer
from spotcube.methods.packaged import as_floats, contained, plain_aliases

logger = logging.getLogger(__name__)

_MOST_TRIES = 15

# Called as find(spots, n_domains, settings, context, seed), to give a label for each row of spots, which it may alter.
Finder = Callable[[AnnData, int, Any, Context, int], np.ndarray]


class PackagedDomains:
    """Shows a package a copy of the slide, with floats for counts and plain ids, and keeps its files in scratch."""

    def __init__(self, find: Finder, reference: None, genes: pd.Index, settings: Any, context: Context) -> None:
        self.find, self.settings, self.context = find, settings, context

    def predict(self, slide: AnnData, seed: int) -> pd.DataFrame:
        spots = as_floats(slide, plain_aliases(slide.obs_names, "s"), slide.var_names.to_series())
        spots.obs = slide.obs.set_axis(spots.obs_names)
        spots.obsm.update({name: np.array(values, float)[:, :2] for name, values in slide.obsm.items()})
        with contained(self.context):
            labels = self.find(spots, int(slide.uns[slots.N_DOMAINS]), self.settings, self.context, seed)
        return answer(labels, slide.obs_names)


def search_resolution(cluster: Callable[[float], np.ndarray], n_domains: int, start: float) -> tuple[float, np.ndarray]:
    """A resolution that gives `n_domains` and its labels, or else the first of those tried that came nearest."""
    low, high, resolution = 0.0, math.inf, start
    tried = []
    for _ in range(_MOST_TRIES):
        labels = cluster(resolution)
        if (found := len(np.unique(labels))) == n_domains:
            return resolution, labels
        tried.append((found, resolution, labels))
        low, high = (resolution, high) if found < n_domains else (low, resolution)
        resolution = 2 * low if high == math.inf else (low + high) / 2
    found, resolution, labels = min(tried, key=lambda one: abs(one[0] - n_domains))
    logger.warning("No resolution that was tried gives %d domains; the nearest gives %d.", n_domains, found)
    return resolution, labels


def rank_limit(wanted: int, shape: tuple[int, ...]) -> int:
    """No more principal components than a matrix of this shape has."""
    return min(wanted, min(shape) - 1)
