"""How well the reference's types can explain each spot of real slides."""

from spotcube.io.results import write_proportions
from spotcube.pipeline.jobs import PUBLISHED, Place
from spotcube.pipeline.stages.method import BatchStage
from spotcube.report import layout
from spotcube.scoring.diagnostics import fit_residual


class Residual(BatchStage):
    phase = "score"

    def run(self, place: Place) -> None:
        for dataset, pair in self.pairs(place):
            residual = fit_residual(pair.slide, pair.reference).to_frame("residual")
            write_proportions(residual, place.output / PUBLISHED / layout.diagnostics(dataset))
