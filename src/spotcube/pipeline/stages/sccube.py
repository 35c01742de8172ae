"""Simulate one tissue, and assay it at each resolution."""

from typing import Any

from anndata import AnnData

from spotcube.io import slots
from spotcube.io.datasets import read_dataset, write_dataset
from spotcube.pipeline.jobs import Place, Stage
from spotcube.simulate import sccube
from spotcube.simulate.cells import CellSource, RealCells
from spotcube.simulate.sccube_options import SimulationOptions
from spotcube.simulate.synthspot.patterns import take_census
from spotcube.simulate.vae.files import load_model


def cell_source(cells: AnnData, model: str | None, place: Place) -> CellSource:
    return load_model(place.inputs / model) if model else RealCells(cells)


class Sccube(Stage):
    phase = "simulate"
    cells: str
    model: str | None
    section: str | None
    panel_cells: str | None
    """The reference half, if a marker panel is to be chosen."""
    slides: dict[str, dict[str, Any]]
    """Options by dataset. They differ only in their assay."""
    seed: int

    def run(self, place: Place) -> None:
        cells = read_dataset(place.inputs / self.cells)
        section = read_dataset(place.inputs / self.section) if self.section else None
        panel_cells = read_dataset(place.inputs / self.panel_cells) if self.panel_cells else None
        assays = {name: SimulationOptions.parse(options) for name, options in self.slides.items()}
        source = cell_source(cells, self.model, place)
        census = take_census(cells) if slots.REGION in cells.obs else None
        # One slide needs only a block of cells at a time; several, a real section or a panel need the whole tissue.
        tissue = None
        if section is not None or panel_cells is not None or len(assays) > 1:
            tissue = sccube.make_tissue(source, next(iter(assays.values())), self.seed, section, census)
        for name, options in assays.items():
            if tissue is None:
                slide = sccube.simulate(source, options, self.seed, census)
            else:
                slide = sccube.assay_tissue(tissue, options, self.seed, panel_cells)
            write_dataset(slide, place.output / f"{name}.h5ad")
