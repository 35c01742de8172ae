"""What every mode that simulates starts with: a reference, and other cells to make slides of."""

from dataclasses import dataclass

from anndata import AnnData

from spotcube.io.datasets import cell_types
from spotcube.io.inputs import dataset_name
from spotcube.io.summary import summarise
from spotcube.pipeline.job_list import JobList
from spotcube.pipeline.sources import HalvesSource
from spotcube.pipeline.stages.prepare import GENERATION, REFERENCE, PrepareHalves
from spotcube.pipeline.workload import Reference, Workload


@dataclass(frozen=True)
class PlannedHalves:
    reference: Reference
    generation_file: str
    generation_cells: AnnData


def add_halves(workload: Workload, source: HalvesSource, jobs: JobList) -> PlannedHalves:
    reference, generation = source.read()
    name = dataset_name(source.reference.path)
    second_name = dataset_name(source.generation.path) if source.generation else name
    shared_genes = int(generation.var_names.isin(reference.var_names).sum())
    workload.summaries += [
        summarise(reference, "reference") | {"name": name},
        summarise(generation, "cells to simulate from") | {"name": second_name, "n_shared_genes": shared_genes},
    ]
    workload.specimens[tuple(generation.var_names)] = generation
    job = jobs.add(PrepareHalves(source=source), name, files=source.files)
    planned = Reference(name=name, file=f"{job}/{REFERENCE}", types=cell_types(reference))
    return PlannedHalves(planned, f"{job}/{GENERATION}", generation)
