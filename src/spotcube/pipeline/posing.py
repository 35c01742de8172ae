"""Plans the step from a mode's slides to a task's problems, and checks it beforehand."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from anndata import AnnData

from spotcube.errors import UserError
from spotcube.io import slots
from spotcube.io.coordinates import placed
from spotcube.methods.fitting import Pair
from spotcube.pipeline.job_list import JobList
from spotcube.pipeline.params import Params
from spotcube.pipeline.problems.base import Specimen, Version
from spotcube.pipeline.stages.method import on_batch
from spotcube.pipeline.stages.pose import Pose
from spotcube.pipeline.tasks import TASKS
from spotcube.pipeline.workload import Slide, Workload, in_chunks
from spotcube.seeds import derive_seed
from spotcube.simulate.split import shared_cells


def first_problem(pair: Pair, name: str, params: Params, is_simulated: bool = False) -> AnnData:
    """What the slide will become, so that its mistakes show in the plan."""
    task = TASKS[params.task]
    if not task.is_posed:
        return pair.slide
    if pair.reference is not None and not is_simulated and shared_cells(pair.slide, pair.reference).mean() > 0.5:
        raise UserError("its cells are in the reference, which would hand methods the truth. Give other cells.")
    if task.needs_cells and is_simulated and slots.CELL_TYPE not in pair.slide.obs:
        raise UserError(f"The task {task.name} needs single cells. Leave out simulator and sccube.platform.")
    specimen = Specimen(placed(pair.slide), pair.reference, is_simulated, params.annot, derive_seed(params.seed, name))
    return task.problem.pose(specimen, getattr(params, task.name), _versions(params, len(pair.detected_genes))[0])


def pose_problems(workload: Workload, params: Params, jobs: JobList) -> None:
    """Put each slide's problems in its place."""
    task = TASKS[params.task]
    if not task.is_posed:
        return
    options, batches = getattr(params, task.name), []
    for batch in workload.batches:
        problems = {
            slide.name: [(_renamed(slide, version), version) for version in _versions(params, slide.n_genes)]
            for slide in batch.slides
        }
        stage = Pose(
            **on_batch(task.name, batch),
            options=options.model_dump(mode="json"),
            problems={name: {slide.name: version for slide, version in own} for name, own in problems.items()},
            is_simulated=params.mode == "generate_and_run",
            annot=params.annot,
            seed=params.seed,
        )
        files = [value for _, value in options if isinstance(value, Path)]
        job = jobs.add(stage, batch.label, files=files, modules=[task.problem_module])
        slides = [
            slide.model_copy(update={"file": f"{job}/{slide.name}.h5ad"})
            for own in problems.values()
            for slide, _ in own
        ]
        batches += [replace(batch, slides=list(chunk)) for chunk in in_chunks(slides, params.slides_per_job)]
    workload.batches = batches


def count_problems(workload: Workload, params: Params) -> int:
    """What each method will be run on."""
    slides = Counter(slide.n_genes for batch in workload.batches for slide in batch.slides)
    if not TASKS[params.task].is_posed:
        return slides.total()
    return sum(number * len(_versions(params, n_genes)) for n_genes, number in slides.items())


def _versions(params: Params, n_genes: int) -> list[Version]:
    versions = getattr(TASKS[params.task].problem, "versions", None)
    return versions(getattr(params, params.task), n_genes) if versions else [Version()]


def _renamed(slide: Slide, version: Version) -> Slide:
    suffix = f"_{version.scenario}" if version.scenario else ""
    return slide.model_copy(
        update={
            "name": slide.name + suffix + (f"_fold{version.fold + 1}" if version.n_folds > 1 else ""),
            "scenario": slide.scenario + suffix,
            "replicate": (slide.replicate - 1) * version.n_folds + version.fold + 1,
            "kind": None,
        }
    )
