"""Bin a real section into gold-standard slides, each with its reference."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from anndata import AnnData

from spotcube.errors import concerning
from spotcube.io import slots
from spotcube.io.coordinates import placed
from spotcube.io.datasets import write_dataset
from spotcube.io.inputs import dataset_name, read_counts
from spotcube.io.labels import align_truth
from spotcube.io.notes import add_note
from spotcube.pipeline.input_files import CellsFile
from spotcube.pipeline.jobs import Place, Stage
from spotcube.simulate.gold import as_reference, bin_fields
from spotcube.simulate.sccube_options import SimulationOptions
from spotcube.simulate.split import drop_small_types


class BinSection(Stage):
    phase = "prepare"
    source: CellsFile
    options: dict[str, Any]
    reference: Literal["held_out", "all_cells"] | list[str]
    """Which of the section's cells, or else the cell types of a separate reference."""
    seed: int

    def run(self, place: Place) -> None:
        for name, _, slide, reference_name, cells in self.standards():
            write_dataset(slide, place.output / "slides" / f"{name}.h5ad")
            if cells is not None and not (path := place.output / f"{reference_name}.h5ad").exists():
                write_dataset(cells, path)

    def standards(self) -> Iterator[tuple[str, str | None, AnnData, str, AnnData | None]]:
        """Each slide's name, its field, the slide, and its reference's name and cells."""
        section, stem = (
            placed(read_counts(**self.source.model_dump(exclude={"spelling", "covariates"}))),
            dataset_name(self.source.path),
        )
        labelled = section.obs[slots.CELL_TYPE].notna().to_numpy()
        if not labelled.all():
            section = section[labelled].copy()
        with concerning(self.source.path):
            for field in bin_fields(section, SimulationOptions.parse(self.options), self.seed):
                name = f"{stem}_fov{field.name}" if field.name else stem
                if not labelled.all():
                    add_note(
                        field.slide, f"{(~labelled).sum():,} cells of the section have no label, and are in no spot."
                    )
                if isinstance(self.reference, list):
                    align_truth(field.slide, self.reference)
                    yield name, field.name or None, field.slide, "", None
                    continue
                whole = self.reference == "all_cells"
                cells, notes = drop_small_types(as_reference(section, np.full(section.n_obs, whole) | field.held_out))
                for note in notes:
                    add_note(cells, note)
                yield name, field.name or None, field.slide, f"{stem}_all_cells" if whole else f"outside_{name}", cells
