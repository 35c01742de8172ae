"""Simulate slides with synthspot."""

from typing import Any

import numpy as np

from spotcube.io.datasets import read_dataset, write_dataset
from spotcube.pipeline.jobs import Place, Stage
from spotcube.simulate.synthspot.options import SynthspotOptions
from spotcube.simulate.synthspot.slide import simulate_slide

SLIDE = "slide.h5ad"


class Synthspot(Stage):
    phase = "simulate"
    cells: str
    slides: list[tuple[str, int]]
    """Patterns and replicates."""
    options: dict[str, Any]
    seed: int

    def run(self, place: Place) -> None:
        cells, options = read_dataset(place.inputs / self.cells), SynthspotOptions.parse(self.options)
        for pattern, replicate in self.slides:
            slide = simulate_slide(cells, pattern, replicate, options, self.seed)
            write_dataset(slide, place.output / f"{options.slide_name(pattern, replicate)}.h5ad")


class SizedSlide(Stage):
    """One slide of a given size, with the cells' own composition and their most often detected genes."""

    phase = "simulate"
    cells: str
    n_spots: int
    n_genes: int
    seed: int

    def run(self, place: Place) -> None:
        cells = read_dataset(place.inputs / self.cells)
        genes = np.sort(np.argsort(-cells.X.getnnz(axis=0), kind="stable")[: self.n_genes])
        slide = simulate_slide(cells[:, genes].copy(), "prior", 1, SynthspotOptions(n_spots=self.n_spots), self.seed)
        write_dataset(slide, place.output / SLIDE)
