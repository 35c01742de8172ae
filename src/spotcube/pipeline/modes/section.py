"""`run_section`: a gold standard built from a labelled single-cell section."""

from collections import defaultdict

from spotcube.errors import UserError
from spotcube.io.datasets import cell_types
from spotcube.io.inputs import dataset_name
from spotcube.io.summary import summarise
from spotcube.pipeline.job_list import JobList
from spotcube.pipeline.modes.given import PlannedReference, add_reference, reference_source
from spotcube.pipeline.params import Params
from spotcube.pipeline.slide_checks import check_slide
from spotcube.pipeline.sources import CellsSource, slide_reading
from spotcube.pipeline.stages.section import BinSection
from spotcube.pipeline.workload import Batch, Reference, Slide, Workload, in_chunks
from spotcube.simulate.split import shared_cells


def plan_sections(params: Params, jobs: JobList) -> Workload:
    options, workload = params.section, Workload()
    if params.sc_input and "reference" in options.model_fields_set:
        raise UserError("section.reference chooses among the section's own cells, so it does not go with sc_input.")
    separate = add_reference(workload, reference_source(params), params, jobs) if params.sc_input else None
    for path in params.sp_input:
        source = CellsSource(
            path=path,
            **slide_reading(params),
            annot=options.annot or params.annot,
            sample_key=None if separate else params.sampleID,
        )
        if separate and shared_cells(source.read(), separate.cells).mean() > 0.5:
            raise UserError(f"sc_input holds the cells of {path}. Leave it out, and choose with section.reference.")
        stage = BinSection(
            source=source,
            options=options.simulation().model_dump(mode="json", by_alias=True, exclude_defaults=True),
            reference=separate.planned.types if separate else options.reference,
            seed=params.seed,
        )
        _add_standard(workload, stage, separate, params, jobs)
    return workload


def _add_standard(
    workload: Workload, stage: BinSection, separate: PlannedReference | None, params: Params, jobs: JobList
) -> None:
    scenario = dataset_name(stage.source.path)
    job = jobs.add(stage, scenario, files=stage.source.files)
    references: dict[str, Reference] = {"": separate.planned} if separate else {}
    slides: dict[str, list[Slide]] = defaultdict(list)
    for number, (name, slide, reference_name, own_cells) in enumerate(stage.standards(), 1):
        cells, gene_map = (separate.cells, separate.gene_map) if separate else (own_cells, None)
        if reference_name not in references:
            file = f"{job}/{reference_name}.h5ad"
            references[reference_name] = Reference(name=reference_name, file=file, types=cell_types(cells))
            workload.summaries.append(summarise(cells, "reference") | {"name": reference_name})
        facts = {"name": name, "scenario": scenario, "replicate": number, "kind": "gold", "pattern": None}
        facts["file"] = f"{job}/slides/{name}.h5ad"
        slides[reference_name].append(check_slide(slide, facts, cells, gene_map, params, workload))
    for reference_name, fields in slides.items():
        for chunk in in_chunks(fields, params.slides_per_job):
            workload.batches.append(Batch(chunk[0].name, references[reference_name], list(chunk), "gold"))
