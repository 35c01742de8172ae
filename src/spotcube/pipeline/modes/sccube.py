"""`generate_and_run` with the scCube simulator."""

from pathlib import Path
from typing import Any

from spotcube.errors import Problems
from spotcube.io import slots
from spotcube.io.inputs import dataset_name
from spotcube.io.summary import summarise
from spotcube.pipeline.job_list import JobList
from spotcube.pipeline.jobs import PUBLISHED
from spotcube.pipeline.modes.halves import PlannedHalves, add_halves, halves_source
from spotcube.pipeline.params import Params
from spotcube.pipeline.slide_params import SccubeParams
from spotcube.pipeline.sources import SectionSource
from spotcube.pipeline.stages.fidelity import Fidelity
from spotcube.pipeline.stages.prepare import SECTION, PrepareSection
from spotcube.pipeline.stages.sccube import Sccube
from spotcube.pipeline.stages.train import MODEL, Train
from spotcube.pipeline.workload import Batch, Slide, Workload, in_chunks
from spotcube.seeds import derive_seed
from spotcube.simulate import sccube
from spotcube.simulate.cells import count_types
from spotcube.simulate.sccube_options import SimulationOptions
from spotcube.simulate.synthspot.patterns import take_census

VAE = "vae"


def plan_sccube(params: Params, jobs: JobList) -> Workload:
    options, workload = params.sccube, Workload()
    halves = add_halves(workload, halves_source(params, options.sc_input, params.annot, options.region_var), jobs)
    cells, problems = halves.generation_cells, Problems()
    with problems.gather():
        census = take_census(cells) if slots.REGION in cells.obs else None
        sccube.check_options(options, count_types(cells), cells.var_names, census)
    with problems.gather():
        if options.section:
            sccube.check_real_positions(options)
        section = _add_section(options.section, halves, params, workload, jobs)
    with problems.gather():
        other_section = _add_section(options.other_section, halves, params, workload, jobs)
    problems.raise_any()

    model, trains = None, options.cells == "vae"
    on_torch: dict[str, Any] = {"environment": VAE, "gpu": params.gpu, "threaded": True}
    if trains:
        stage = Train(cells=halves.generation_file, options=options.vae, seed=params.seed, gpu=params.gpu)
        workload.extras.append(jobs.add(stage, "vae", **on_torch))
        model = f"{workload.extras[-1]}/{PUBLISHED}/{MODEL}"
    if options.fidelity:
        retrains = trains and options.count_split
        fidelity = Fidelity(
            cells=halves.generation_file,
            model=model,
            held_out=halves.reference.file,
            other_section=other_section,
            retrain_with=options.vae if retrains else None,
            seed=params.seed,
            gpu=params.gpu and retrains,
        )
        workload.extras.append(jobs.add(fidelity, "fidelity", **(on_torch if retrains else {})))

    scenarios = _scenarios(options)
    slides: dict[str, list[Slide]] = {scenario: [] for scenario in scenarios}
    for replicate in range(1, options.reps + 1):
        names = {scenario: f"{scenario}_rep{replicate}" for scenario in scenarios}
        simulation = Sccube(
            cells=halves.generation_file,
            model=model,
            section=section,
            slides={names[scenario]: assay for scenario, assay in scenarios.items()},
            seed=derive_seed(params.seed, "sccube", replicate),
        )
        job = jobs.add(simulation, f"tissue {replicate}")
        for scenario, name in names.items():
            file, size = f"{job}/{name}.h5ad", scenarios[scenario].get("cells_per_spot")
            slides[scenario].append(
                Slide(name=name, scenario=scenario, replicate=replicate, file=file, cells_per_spot=size)
            )
    for scenario, replicates in slides.items():
        for chunk in in_chunks(replicates, params.slides_per_job):
            label = f"{scenario} {chunk[0].replicate}-{chunk[-1].replicate}"
            workload.batches.append(Batch(label, halves.reference, list(chunk)))
    return workload


def _add_section(
    path: Path | None, halves: PlannedHalves, params: Params, workload: Workload, jobs: JobList
) -> str | None:
    if path is None:
        return None
    source = SectionSource(
        path=path, annot=params.sccube.section_annot or params.annot, field_key=params.sccube.assay.field_key
    )
    name = dataset_name(path)
    workload.summaries.append(summarise(source.read(halves.generation_cells), "section") | {"name": name})
    return f"{jobs.add(PrepareSection(source=source, cells=halves.generation_file), name, files=[path])}/{SECTION}"


def _scenarios(options: SccubeParams) -> dict[str, dict[str, Any]]:
    """Each resolution's options, by name."""
    common = options.model_dump(
        mode="json", by_alias=True, exclude_defaults=True, include=set(SimulationOptions.model_fields)
    )
    if not options.resolutions:
        return {options.platform: common}
    return {f"{options.platform}_{size:g}cells": common | {"cells_per_spot": size} for size in options.resolutions}
