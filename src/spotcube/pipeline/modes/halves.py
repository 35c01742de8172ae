"""What every mode that simulates starts with: a reference, and other cells to make slides of."""

from dataclasses import dataclass
from pathlib import Path

from anndata import AnnData

from spotcube.errors import UserError
from spotcube.io.datasets import cell_types
from spotcube.io.inputs import dataset_name
from spotcube.io.summary import summarise
from spotcube.pipeline.job_list import JobList
from spotcube.pipeline.modes.given import reference_source
from spotcube.pipeline.params import Params
from spotcube.pipeline.sources import CellsSource, HalvesSource
from spotcube.pipeline.stages.prepare import GENERATION, REFERENCE, PrepareHalves
from spotcube.pipeline.workload import Reference, Workload


@dataclass(frozen=True)
class PlannedHalves:
    reference: Reference
    generation_file: str
    generation_cells: AnnData


def halves_source(params: Params, second: Path | None, annot: str, region_key: str | None) -> HalvesSource:
    """Slides are made of the cells in `second`, labelled in `annot`; or else of half of the reference."""
    reference = reference_source(params)
    if second is None or second.samefile(reference.path):
        if annot != params.annot:
            raise UserError(
                f"synthspot.clust_var is '{annot}' but annot is '{params.annot}', in one file. Give only annot."
            )
        return HalvesSource(reference=reference.model_copy(update={"region_key": region_key}), seed=params.seed)
    generation = CellsSource(path=second, annot=annot, region_key=region_key)
    return HalvesSource(reference=reference, generation=generation, gene_map=params.gene_map, seed=params.seed)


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
