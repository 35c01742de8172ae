"""`run_dataset`: the user's slides against the user's reference. Other modes that read files build on it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from anndata import AnnData

from spotcube.errors import Problems, concerning
from spotcube.io.datasets import cell_types
from spotcube.io.genes import read_gene_map
from spotcube.io.inputs import dataset_name
from spotcube.io.summary import summarise
from spotcube.pipeline.job_list import JobList
from spotcube.pipeline.params import Params
from spotcube.pipeline.slide_checks import check_slide, known_faults
from spotcube.pipeline.sources import CellsSource, SlideSource, slide_reading
from spotcube.pipeline.stages.method import on_batch
from spotcube.pipeline.stages.prepare import GENE_MAP, REFERENCE, PrepareReference, PrepareSlides
from spotcube.pipeline.stages.residual import Residual
from spotcube.pipeline.workload import NO_REFERENCE, Batch, Reference, Workload, in_chunks

_REPLICATE = re.compile(r"(.+)_(?:rep|fov)(\d+)")


@dataclass(frozen=True)
class PlannedReference:
    planned: Reference
    cells: AnnData | None
    gene_map: dict[str, str] | None


def reference_source(params: Params) -> CellsSource:
    assert params.sc_input is not None
    return CellsSource(
        path=params.sc_input,
        metadata=params.metadata,
        counts_layer=params.counts_layer,
        round_counts=params.round_counts,
        annot=params.annot,
        sample_key=params.sampleID,
        covariates=params.covariates,
    )


def plan_run_dataset(params: Params, jobs: JobList) -> Workload:
    workload, problems = Workload(), Problems()
    slides = [SlideSource(path=path, **slide_reading(params)) for path in params.sp_input]
    reference = PlannedReference(NO_REFERENCE, None, None)
    if params.sc_input:
        with problems.gather():
            reference = add_reference(workload, reference_source(params), params, jobs)
    if problems.found:
        # The slides may have mistakes of their own.
        for slide in slides:
            with problems.gather():
                slide.read([])
        problems.raise_any()
    add_slides(workload, reference, slides, params, jobs)
    if params.task == "deconvolution":
        workload.extras += [
            jobs.add(Residual(**on_batch(params.task, batch)), batch.label) for batch in workload.batches
        ]
    return workload


def add_reference(
    workload: Workload, source: CellsSource, params: Params, jobs: JobList, role: str = "reference"
) -> PlannedReference:
    gene_map = read_gene_map(params.gene_map) if params.gene_map else None
    cells, name = source.read_large_types(), dataset_name(source.path)
    workload.summaries.append(summarise(cells, role) | {"name": name})
    stage = PrepareReference(source=source, gene_map=params.gene_map)
    job = jobs.add(stage, name, files=[*source.files, *filter(None, [params.gene_map])])
    planned = Reference(
        name=name,
        file=f"{job}/{REFERENCE}",
        types=cell_types(cells),
        gene_map=f"{job}/{GENE_MAP}" if gene_map else None,
    )
    return PlannedReference(planned, cells, gene_map)


def add_slides(
    workload: Workload,
    reference: PlannedReference,
    sources: list[SlideSource],
    params: Params,
    jobs: JobList,
    about: Mapping[str, Any] | None = None,
    preset: str | None = None,
) -> None:
    """Check the slides against the reference and plan their preparation. `about` overrides what their names say."""
    problems, checked = Problems(), []
    for source in sources:
        name = dataset_name(source.path)
        scenario, replicate = numbered.groups() if (numbered := _REPLICATE.fullmatch(name)) else (name, 1)
        facts = {"name": name, "scenario": scenario, "replicate": replicate, **(about or {})}
        with problems.gather():
            slide = source.read(reference.planned.types)
            with concerning(source.path):
                checked.append(
                    (source, check_slide(slide, facts, reference.cells, reference.gene_map, params, workload))
                )
            workload.caveats += known_faults(source.path)
    problems.raise_any()

    for chunk in in_chunks(checked, params.slides_per_job):
        label = chunk[0][1].name
        stage = PrepareSlides(sources={slide.name: source for source, slide in chunk}, types=reference.planned.types)
        job = jobs.add(stage, label, files=[file for source, _ in chunk for file in source.files])
        slides = [slide.model_copy(update={"file": f"{job}/{slide.name}.h5ad"}) for _, slide in chunk]
        workload.batches.append(Batch(label, reference.planned, slides, preset))
