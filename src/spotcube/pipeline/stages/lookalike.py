"""Simulate slides that resemble a real one."""

import anndata
import numpy as np

from spotcube.io.datasets import cell_types, read_dataset, write_dataset
from spotcube.numerics.units import holds_reads
from spotcube.pipeline.jobs import Place
from spotcube.pipeline.stages.batch import BatchStage
from spotcube.seeds import derive_seed
from spotcube.simulate.likeness import study_slide
from spotcube.simulate.lookalike import Lookalikes
from spotcube.simulate.split import without_types


class Lookalike(BatchStage):
    """From the generation half. Of the whole `reference` it reads only the types that are in neither half."""

    phase = "simulate"
    cells: str
    cells_per_spot: dict[str, float]
    """By the name of each slide to make."""
    most_spots: int
    seed: int

    def run(self, place: Place) -> None:
        ((_, pair),) = self.pairs(place)
        assert pair.reference is not None
        cells = read_dataset(place.inputs / self.cells)
        others = without_types(pair.reference, cell_types(cells))
        likeness = study_slide(pair.slide, anndata.concat([cells, others]), np.random.default_rng(self.seed))
        lookalikes = Lookalikes(likeness, cell_types(others), holds_reads(cells))
        for name, number in self.cells_per_spot.items():
            slide = lookalikes.simulate(number, self.most_spots, derive_seed(self.seed, name))
            write_dataset(slide, place.output / f"{name}.h5ad")
