"""The tasks. Each has a folder of methods with a contract, and modules of its name for scores and for pictures."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any, Literal

TaskName = Literal["deconvolution", "imputation", "enhancement", "domains", "interactions"]


@dataclass(frozen=True)
class Task:
    name: TaskName
    default_methods: tuple[str, ...]
    results_folder: str
    # The params that no other task uses.
    params: tuple[str, ...]
    modes: tuple[str, ...] = ("run_dataset", "generate_and_run")
    uses_reference: bool = True
    # Whether its slides must be single cells with labels, not spots.
    needs_cells: bool = False
    # Whether a module in `pipeline.problems` turns slides into its problems; otherwise they serve as they are.
    is_posed: bool = True
    # Its defaults for `generate_and_run`.
    simulation: Mapping[str, Any] = field(default_factory=dict)

    @property
    def scoring_module(self) -> str:
        return f"spotcube.scoring.{self.name}"

    @property
    def scoring(self) -> ModuleType:
        """Has `SCORECARD`, `has_truth(slide)` and `score_slide(slide, result, new_labels)`."""
        return importlib.import_module(self.scoring_module)

    @property
    def problem_module(self) -> str:
        return f"spotcube.pipeline.problems.{self.name}"

    @property
    def problem(self) -> ModuleType:
        """Has `pose(specimen, options, version)`, and `versions(options, n_genes)` if a slide gives several."""
        return importlib.import_module(self.problem_module)

    def simulation_defaults(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Less those that the user's own params rule out."""
        own = given.get("sccube", {})
        if given.get("mode") != "generate_and_run" or given.get("simulator", "sccube") != "sccube":
            return {}
        if not self.simulation or not isinstance(own, Mapping):
            return {}
        tissue = own.get("tissue", {})
        ruled_out = {
            "n_cells": "section" in own,
            "tissue": "section" in own or (isinstance(tissue, Mapping) and "kind" in tissue),
            "assay": own.get("platform", self.simulation.get("platform")) != self.simulation.get("platform"),
        }
        kept = {name: value for name, value in self.simulation.items() if not ruled_out.get(name)}
        return {"simulator": "sccube", "sccube": {"cells": "real", "fidelity": False, **kept}}


# Advice is worth more with more to choose from, and these still take minutes.
METHODS_TO_RECOMMEND = ("nnls", "rctd", "music", "spatialdwls", "consensus", "dirichlet")

_WHOLE_CELLS = {"platform": "imaging", "assay": {"panel": "all"}}
_REGIONS = {"tissue": {"kind": "abundance"}}

TASKS: dict[str, Task] = {
    task.name: task
    for task in [
        Task(
            "deconvolution",
            ("nnls", "rctd", "music", "dirichlet"),
            "proportions",
            ("other_references", "remap_annot", "false_positive_rate", "expected"),
            modes=("run_dataset", "recommend", "generate_and_run", "run_standard", "run_section", "scalability"),
            is_posed=False,
        ),
        Task(
            "imputation",
            ("spage", "neighbours", "mean"),
            "expression",
            ("imputation",),
            simulation=_WHOLE_CELLS | {"n_cells": 1000},
        ),
        Task(
            "enhancement",
            ("card", "parent"),
            "subspots",
            ("enhancement",),
            needs_cells=True,
            simulation=_WHOLE_CELLS | {"n_cells": 6000},
        ),
        Task(
            "domains", ("drsc", "kmeans", "random"), "domains", ("domains",), uses_reference=False, simulation=_REGIONS
        ),
        Task(
            "interactions",
            ("giotto", "random"),
            "interactions",
            ("interactions",),
            uses_reference=False,
            needs_cells=True,
            simulation=_WHOLE_CELLS | _REGIONS | {"n_cells": 2000},
        ),
    ]
}
