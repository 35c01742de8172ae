"""What every mode that simulates starts with: a reference, and other cells to make slides of."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from anndata import AnnData

from spotcube.errors import UserError, concerning
from spotcube.io.datasets import cell_types
from spotcube.io.inputs import dataset_name
from spotcube.io.notes import add_note
from spotcube.io.summary import summarise
from spotcube.methods.fitting import pair_up
from spotcube.pipeline.job_list import JobList
from spotcube.pipeline.modes.given import reference_source
from spotcube.pipeline.params import Params
from spotcube.pipeline.posing import first_problem
from spotcube.pipeline.sources import CellsSource, HalvesSource
from spotcube.pipeline.stages.prepare import GENERATION, REFERENCE, PrepareHalves
from spotcube.pipeline.tasks import TASKS
from spotcube.pipeline.workload import NO_REFERENCE, Reference, Workload


@dataclass(frozen=True)
class Split:
    number: int
    reference: Reference
    reference_file: str
    generation_file: str


@dataclass(frozen=True)
class PlannedHalves:
    splits: list[Split]
    # Those of the first split. The others have the same types and genes.
    reference_cells: AnnData | None
    generation_cells: AnnData

    def replicates_of(self, split: Split, reps: int) -> range:
        """Replicates take the splits in turn."""
        return range(split.number, reps + 1, len(self.splits))

    def rehearse(self, simulate: Callable[[], AnnData], params: Params) -> int:
        """Show a task's mistakes in the plan, on a slide like those to come. Returns its number of usable genes."""
        if not TASKS[params.task].is_posed:
            return 0
        pair = pair_up(self.reference_cells, simulate())
        with concerning("The simulated slide"):
            first_problem(pair, "rehearsal", params, is_simulated=True)
        return len(pair.detected_genes)


def halves_source(params: Params, second: Path | None, annot: str, region_key: str | None) -> HalvesSource:
    """Slides are made of the cells in `second`, labelled in `annot`; or else of half of the reference."""
    reference = reference_source(params)
    if second is None or second.samefile(reference.path):
        if annot != params.annot:
            raise UserError(
                f"synthspot.clust_var is '{annot}' but annot is '{params.annot}', in one file. Give only annot."
            )
        return HalvesSource(reference=reference.model_copy(update={"region_key": region_key}), seed=params.seed)
    generation = CellsSource(path=second, annot=annot, region_key=region_key, round_counts=params.round_counts)
    return HalvesSource(reference=reference, generation=generation, gene_map=params.gene_map, seed=params.seed)


def add_halves(
    workload: Workload, source: HalvesSource, params: Params, jobs: JobList, reps: int = 1, role: str = "reference"
) -> PlannedHalves:
    """With as many distinct splits as `reps` replicates can use."""
    reference, generation, turns = source.read_with_turns(min(params.splits, reps))
    name, is_used = dataset_name(source.reference.path), TASKS[params.task].uses_reference
    second_name = dataset_name(source.generation.path) if source.generation else name
    shared_genes = int(generation.var_names.isin(reference.var_names).sum())
    if len(turns) > 1:
        add_note(reference, f"This is the first of {len(turns)} splits, which the replicates take in turn.")
    workload.summaries += [
        summarise(reference, role if is_used else "held-out cells") | {"name": name},
        summarise(generation, "cells to simulate from") | {"name": second_name, "n_shared_genes": shared_genes},
    ]
    workload.specimens[tuple(generation.var_names)] = generation
    splits = []
    for number, turn in enumerate(turns, 1):
        stage = PrepareHalves(source=source.model_copy(update={"turn": turn}))
        job = jobs.add(stage, f"{name} split {number}", files=source.files)
        planned = Reference(name=name, file=f"{job}/{REFERENCE}", types=cell_types(reference))
        splits.append(Split(number, planned if is_used else NO_REFERENCE, planned.file, f"{job}/{GENERATION}"))
    return PlannedHalves(splits, reference if is_used else None, generation)
