"""The tasks. Each has a folder of methods with a contract, a module of scores and a module of pictures."""

import importlib
from dataclasses import dataclass
from types import ModuleType


@dataclass(frozen=True)
class Task:
    name: str
    default_methods: tuple[str, ...]
    results_folder: str

    @property
    def scoring_module(self) -> str:
        return f"spotcube.scoring.{self.name}"

    @property
    def scoring(self) -> ModuleType:
        """Has `SCORECARD`, `has_truth(slide)` and `score_slide(slide, result, new_labels)`."""
        return importlib.import_module(self.scoring_module)


TASKS = {task.name: task for task in [Task("deconvolution", ("nnls", "rctd", "music", "dirichlet"), "proportions")]}
