"""Turn slides into a task's problems."""

from typing import Any

from spotcube.errors import concerning
from spotcube.io.coordinates import placed
from spotcube.io.datasets import write_dataset
from spotcube.pipeline import task_params
from spotcube.pipeline.jobs import Place
from spotcube.pipeline.problems.base import Specimen, Version
from spotcube.pipeline.stages.method import BatchStage
from spotcube.pipeline.tasks import TASKS
from spotcube.seeds import derive_seed


class Pose(BatchStage):
    phase = "pose"
    options: dict[str, Any]
    problems: dict[str, dict[str, Version]]
    """By slide, and by the problem's own name."""
    is_simulated: bool
    annot: str
    seed: int

    def run(self, place: Place) -> None:
        options = getattr(task_params, f"{self.task.capitalize()}Params").parse(self.options)
        for dataset, pair in self.pairs(place):
            specimen = Specimen(
                placed(pair.slide), pair.reference, self.is_simulated, self.annot, derive_seed(self.seed, dataset)
            )
            for name, version in self.problems[dataset].items():
                with concerning(dataset):
                    problem = TASKS[self.task].problem.pose(specimen, options, version)
                write_dataset(problem, place.output / f"{name}.h5ad")
