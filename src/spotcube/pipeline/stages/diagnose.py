"""What the task can say of each spot of the user's own slides, without any method."""

from spotcube.io import layout
from spotcube.io.results import write_proportions
from spotcube.pipeline.jobs import PUBLISHED, Code, Place
from spotcube.pipeline.stages.batch import BatchStage


class Diagnose(BatchStage):
    phase = "score"
    diagnose: Code

    def run(self, place: Place) -> None:
        for dataset, pair in self.pairs(place):
            write_proportions(self.diagnose(pair), place.output / PUBLISHED / layout.diagnostics(dataset))
