"""`recommend`: rank the methods on slides that resemble the user's, and run them on the user's too."""

from spotcube.errors import UserError, listing
from spotcube.pipeline.job_list import JobList
from spotcube.pipeline.modes.given import plan_run_dataset, reference_source
from spotcube.pipeline.modes.halves import Split, add_halves
from spotcube.pipeline.params import Params
from spotcube.pipeline.run_size import check_run_size
from spotcube.pipeline.sources import HalvesSource
from spotcube.pipeline.stages.lookalike import Lookalike
from spotcube.pipeline.workload import Batch, Reference, Slide, Workload, in_chunks
from spotcube.seeds import derive_seed

# A small reference handicaps RCTD most, and slides made of few cells favour it. This lies between.
_SHARE_FOR_SLIDES = 0.4


def plan_recommend(params: Params, jobs: JobList) -> Workload:
    if params.skip_metrics:
        raise UserError("skip_metrics: the advice of mode recommend comes from scores. Leave it out.")
    # The advice must not rest on a truth that the slide happens to have.
    workload = plan_run_dataset(params.model_copy(update={"skip_metrics": True}), jobs)
    whole, real_slides = workload.batches[0].reference, workload.slides
    check_run_size(len(real_slides) * len(params.recommend.cells_per_spot) * params.recommend.reps)
    source = HalvesSource(reference=reference_source(params), seed=params.seed, share=_SHARE_FOR_SLIDES)
    halves = add_halves(workload, source, params, jobs, params.recommend.reps, "reference in simulation")
    if untested := [label for label in whole.types if label not in halves.splits[0].reference.types]:
        workload.caveats.append(
            f"These types have too few cells to simulate, so nothing is known of their accuracy: {listing(untested)}."
        )
    for split in halves.splits:
        replicates = halves.replicates_of(split, params.recommend.reps)
        slides = [
            made for real in real_slides for made in _add_lookalikes(real, whole, split, replicates, params, jobs)
        ]
        for chunk in in_chunks(slides, params.slides_per_job):
            workload.batches.append(Batch(chunk[0].name, split.reference, list(chunk)))
    return workload


def _add_lookalikes(
    real: Slide, whole: Reference, split: Split, replicates: range, params: Params, jobs: JobList
) -> list[Slide]:
    scenarios = {f"like_{real.name}_{number:g}cells": number for number in params.recommend.cells_per_spot}
    names = {f"{scenario}_rep{replicate}": (scenario, replicate) for scenario in scenarios for replicate in replicates}
    stage = Lookalike(
        task=params.task,
        reference=whole,
        cells=split.generation_file,
        slides={real.name: real.file},
        cells_per_spot={name: scenarios[scenario] for name, (scenario, _) in names.items()},
        most_spots=params.recommend.spots,
        seed=derive_seed(params.seed, "lookalike", split.number),
    )
    job = jobs.add(stage, f"like {real.name} split {split.number}")
    return [
        Slide(
            name=name,
            scenario=scenario,
            replicate=replicate,
            file=f"{job}/{name}.h5ad",
            has_coordinates=real.has_coordinates,
            split=split.number,
            resembles=real.name,
        )
        for name, (scenario, replicate) in names.items()
    ]
