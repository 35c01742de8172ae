"""Simulate replicates of one synthspot pattern."""

from typing import Any

from spotcube.io.datasets import read_dataset, write_dataset
from spotcube.pipeline.jobs import Place, Stage
from spotcube.simulate.synthspot.options import SynthspotOptions
from spotcube.simulate.synthspot.slide import simulate_slide


class Synthspot(Stage):
    phase = "simulate"
    cells: str
    pattern: str
    replicates: list[int]
    options: dict[str, Any]
    seed: int

    def run(self, place: Place) -> None:
        cells, options = read_dataset(place.inputs / self.cells), SynthspotOptions.parse(self.options)
        for replicate in self.replicates:
            slide = simulate_slide(cells, self.pattern, replicate, options, self.seed)
            write_dataset(slide, place.output / f"{options.slide_name(self.pattern, replicate)}.h5ad")
