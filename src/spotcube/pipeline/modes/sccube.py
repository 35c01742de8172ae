"""`generate_and_run` with the scCube simulator."""

from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from anndata import AnnData

from spotcube.errors import Problems
from spotcube.io import slots
from spotcube.io.inputs import dataset_name
from spotcube.io.summary import summarise
from spotcube.pipeline.job_list import JobList
from spotcube.pipeline.jobs import PUBLISHED
from spotcube.pipeline.modes.halves import PlannedHalves, Split, add_halves, halves_source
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
from spotcube.simulate.cells import RealCells, count_types
from spotcube.simulate.sccube_options import SimulationOptions
from spotcube.simulate.synthspot.patterns import take_census

VAE = "vae"


def plan_sccube(params: Params, jobs: JobList) -> Workload:
    options, workload = params.sccube, Workload()
    source = halves_source(params, options.sc_input, params.annot, options.region_var)
    halves = add_halves(workload, source, params, jobs, options.reps)
    cells, problems, scenarios = halves.generation_cells, Problems(), _scenarios(options)
    with problems.gather():
        census = take_census(cells) if slots.REGION in cells.obs else None
        sccube.check_options(options, count_types(cells), cells.var_names, census)
    with problems.gather():
        if options.section:
            sccube.check_real_positions(options)
        section, real_cells = _add_section(options.section, halves, params, workload, jobs)
    with problems.gather():
        other_section, _ = _add_section(options.other_section, halves, params, workload, jobs)
    problems.raise_any()
    n_genes = halves.rehearse(partial(_stand_in, cells, real_cells, next(iter(scenarios.values())), census), params)

    for split in halves.splits:
        model, slides = _add_model(split, other_section, params, workload, jobs), []
        for replicate in halves.replicates_of(split, options.reps):
            names = {scenario: f"{scenario}_rep{replicate}" for scenario in scenarios}
            simulation = Sccube(
                cells=split.generation_file,
                model=model,
                section=section,
                panel_cells=split.reference_file if options.assay.panel == "marker" else None,
                slides={names[scenario]: assay for scenario, assay in scenarios.items()},
                seed=derive_seed(params.seed, "sccube", replicate),
            )
            job = jobs.add(simulation, f"tissue {replicate}")
            slides += [
                Slide(
                    name=name,
                    scenario=scenario,
                    replicate=replicate,
                    file=f"{job}/{name}.h5ad",
                    n_genes=n_genes,
                    split=split.number,
                    cells_per_spot=scenarios[scenario].get("cells_per_spot"),
                )
                for scenario, name in names.items()
            ]
        for chunk in in_chunks(slides, params.slides_per_job):
            workload.batches.append(Batch(chunk[0].name, split.reference, list(chunk)))
    return workload


def _add_model(
    split: Split, other_section: str | None, params: Params, workload: Workload, jobs: JobList
) -> str | None:
    """Each split has a model of its own. The first is published, and has its fidelity checked."""
    options, model, published = params.sccube, None, []
    on_torch: dict[str, Any] = {"environment": VAE, "gpu": params.gpu, "threaded": True}
    if options.cells == "vae":
        stage = Train(cells=split.generation_file, options=options.vae, seed=params.seed, gpu=params.gpu)
        published.append(jobs.add(stage, f"vae {split.number}", **on_torch))
        model = f"{published[0]}/{PUBLISHED}/{MODEL}"
    if split.number > 1:
        return model
    if options.fidelity:
        retrains = model is not None and options.count_split
        fidelity = Fidelity(
            cells=split.generation_file,
            model=model,
            held_out=split.reference_file,
            other_section=other_section,
            retrain_with=options.vae if retrains else None,
            seed=params.seed,
            gpu=params.gpu and retrains,
        )
        published.append(jobs.add(fidelity, "fidelity", **(on_torch if retrains else {})))
    workload.extras += published
    return model


def _add_section(
    path: Path | None, halves: PlannedHalves, params: Params, workload: Workload, jobs: JobList
) -> tuple[str | None, AnnData | None]:
    """Its file among the jobs, and its cells."""
    if path is None:
        return None, None
    source = SectionSource(
        path=path,
        annot=params.sccube.section_annot or params.annot,
        region_key=params.domains.annot,
        field_key=params.sccube.assay.field_key,
        round_counts=params.round_counts,
    )
    name, cells = dataset_name(path), source.read(halves.generation_cells)
    workload.summaries.append(summarise(cells, "section") | {"name": name})
    job = jobs.add(PrepareSection(source=source, cells=halves.splits[0].generation_file), name, files=[path])
    return f"{job}/{SECTION}", cells


def _stand_in(
    cells: AnnData, section: AnnData | None, scenario: dict[str, Any], census: pd.DataFrame | None
) -> AnnData:
    """A slide like those to come, but quick to make."""
    options = SimulationOptions.parse(scenario)
    if section is not None:
        return sccube.assay_tissue(section, options, 0)
    small = options.model_copy(update={"n_cells": min(options.n_cells, SimulationOptions().n_cells)})
    return sccube.simulate(RealCells(cells), small, 0, census)


def _scenarios(options: SccubeParams) -> dict[str, dict[str, Any]]:
    """Each resolution's options, by name."""
    common = options.model_dump(
        mode="json", by_alias=True, exclude_defaults=True, include=set(SimulationOptions.model_fields)
    )
    if not options.resolutions:
        return {options.platform: common}
    return {f"{options.platform}_{size:g}cells": common | {"cells_per_spot": size} for size in options.resolutions}
