"""`run_dataset`: the user's slides against the user's reference."""

import re
from collections import Counter
from pathlib import Path

from anndata import AnnData

from spotcube.errors import Problems, UserError, listing
from spotcube.io import slots
from spotcube.io.datasets import cell_types, truth_table
from spotcube.io.genes import read_gene_map
from spotcube.io.inputs import dataset_name
from spotcube.io.summary import summarise
from spotcube.methods.fitting import Pair, pair_up
from spotcube.pipeline.job_list import JobList
from spotcube.pipeline.params import Params
from spotcube.pipeline.sources import CellsSource, SlideSource
from spotcube.pipeline.stages.prepare import GENE_MAP, REFERENCE, PrepareReference, PrepareSlides
from spotcube.pipeline.tasks import TASKS
from spotcube.pipeline.workload import Batch, Reference, Slide, Workload, in_chunks

_REPLICATE = re.compile(r"(.+)_(?:rep|fov)(\d+)")


def reference_source(params: Params) -> CellsSource:
    assert params.sc_input is not None
    return CellsSource(
        path=params.sc_input,
        metadata=params.metadata,
        counts_layer=params.counts_layer,
        annot=params.annot,
        sample_key=params.sampleID,
    )


def plan_run_dataset(params: Params, jobs: JobList) -> Workload:
    slides = [
        SlideSource(path=path, metadata=params.sp_metadata, counts_layer=params.sp_counts_layer)
        for path in params.sp_input
    ]
    workload = Workload()
    add_given(workload, reference_source(params), slides, params, jobs)
    return workload


def add_given(
    workload: Workload, source: CellsSource, slide_sources: list[SlideSource], params: Params, jobs: JobList
) -> None:
    """Check a reference and its slides, and add the jobs that prepare them."""
    problems = Problems()
    _check_names([slide.path for slide in slide_sources], problems)
    cells, gene_map = None, None
    with problems.gather():
        gene_map = read_gene_map(params.gene_map) if params.gene_map else None
        cells = source.read_large_types()
        workload.summaries.append(summarise(cells, "reference") | {"name": dataset_name(source.path)})
    types = cell_types(cells) if cells is not None else []

    checked = []
    for slide_source in slide_sources:
        with problems.gather():
            slide = slide_source.read(types)
            if cells is not None:
                checked.append(_check_slide(slide, slide_source.path, cells, gene_map, params, workload))
    problems.raise_any()

    stage = PrepareReference(source=source, gene_map=params.gene_map)
    name = dataset_name(source.path)
    job = jobs.add(stage, name, files=[*source.files, *filter(None, [params.gene_map])])
    reference = Reference(
        name=name, file=f"{job}/{REFERENCE}", types=types, gene_map=f"{job}/{GENE_MAP}" if gene_map else None
    )
    for chunk in in_chunks(list(zip(slide_sources, checked, strict=True)), params.slides_per_job):
        sources = {slide.name: slide_source for slide_source, slide in chunk}
        label = chunk[0][1].name
        files = [file for slide_source in sources.values() for file in slide_source.files]
        job = jobs.add(PrepareSlides(sources=sources, types=types), label, files=files)
        slides = [slide.model_copy(update={"file": f"{job}/{slide.name}.h5ad"}) for _, slide in chunk]
        workload.batches.append(Batch(label, reference, slides))


def _check_names(paths: list[Path], problems: Problems) -> None:
    for name, count in Counter(dataset_name(path).lower() for path in paths).items():
        if count > 1:
            clashing = listing(path for path in paths if dataset_name(path).lower() == name)
            problems.add(
                f"sp_input: {clashing} have one name, so their results would overwrite one another. Rename them."
            )


def _check_slide(
    slide: AnnData, path: Path, cells: AnnData, gene_map: dict[str, str] | None, params: Params, workload: Workload
) -> Slide:
    name = dataset_name(path)
    try:
        pair = pair_up(cells, slide, gene_map)
        scored = not params.skip_metrics and TASKS[params.task].scoring.has_truth(slide)
        if scored:
            workload.caveats += _doubts_about_truth(name, slide, pair)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    workload.summaries.append(summarise(pair.slide, "slide") | {"name": name, "shared_genes": len(pair.genes)})
    scenario, replicate = numbered.groups() if (numbered := _REPLICATE.fullmatch(name)) else (name, 1)
    return Slide(
        name=name,
        scenario=scenario,
        replicate=int(replicate),
        file="",
        has_truth=scored,
        has_coordinates=slots.SPATIAL in slide.obsm,
    )


def _doubts_about_truth(name: str, slide: AnnData, pair: Pair) -> list[str]:
    if (truth := truth_table(slide)) is None:
        return []
    doubts = []
    present, known = truth.columns[truth.sum() > 0], cell_types(pair.reference)
    if not present.isin(known).any():
        raise UserError(
            f"none of its true cell types ({listing(present, 4)}) is in the reference ({listing(known, 4)}). "
            "Check annot, or set skip_metrics."
        )
    if unknown := [label for label in present if label not in (*known, pair.missing_type)]:
        doubts.append(f"{name} holds types that the reference lacks, and no method can find: {listing(unknown)}.")
    members = slide.uns.get("spot_cells")
    if members is not None and "cell" in members and members["cell"].isin(pair.reference.obs_names).any():
        doubts.append(f"{name} was made from cells whose ids are in the reference, which flatters every method.")
    return doubts
