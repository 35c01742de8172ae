"""Turn slides into a task's problems."""

from typing import Any

from spotcube.errors import concerning
from spotcube.io.coordinates import placed
from spotcube.io.datasets import write_dataset
from spotcube.methods.fitting import Pair
from spotcube.pipeline.jobs import Code, Place
from spotcube.pipeline.stages.batch import BatchStage
from spotcube.seeds import derive_seed
from spotcube.tasks.specimen import Specimen, Version


def specimen_of(pair: Pair, dataset: str, is_simulated: bool, annot: str, seed: int) -> Specimen:
    return Specimen(placed(pair.slide), pair.reference, is_simulated, annot, derive_seed(seed, dataset))


class MakeProblems(BatchStage):
    phase = "problem"
    make_problem: Code
    params_class: Code
    params: dict[str, Any]
    problems: dict[str, dict[str, Version]]
    """By slide, and by the problem's own name."""
    simulated: list[str]
    annot: str
    seed: int

    def run(self, place: Place) -> None:
        params = self.params_class.parse(self.params)
        for dataset, pair in self.pairs(place):
            specimen = specimen_of(pair, dataset, dataset in self.simulated, self.annot, self.seed)
            for name, version in self.problems[dataset].items():
                with concerning(dataset):
                    problem = self.make_problem(specimen, params, version)
                write_dataset(problem, place.output / f"{name}.h5ad")
