"""`generate_and_run` with synthspot."""

from spotcube.pipeline.job_list import JobList
from spotcube.pipeline.modes.halves import add_halves, halves_source
from spotcube.pipeline.params import Params
from spotcube.pipeline.stages.synthspot import Synthspot
from spotcube.pipeline.workload import Batch, Slide, Workload, in_chunks
from spotcube.simulate.synthspot.names import SHORT_NAMES
from spotcube.simulate.synthspot.slide import check_patterns


def plan_synthspot(params: Params, jobs: JobList) -> Workload:
    options, workload = params.synthspot, Workload()
    source = halves_source(params, options.sc_input, options.clust_var or params.annot, options.region_var)
    halves = add_halves(workload, source, jobs)
    check_patterns(halves.generation_cells, options)

    # The patterns and the number of replicates stay out of each job, so that adding some reruns none of the others.
    settings = options.model_dump(mode="json", exclude={"sc_input", "seed", "type", "reps"})
    seed = params.seed if options.seed is None else options.seed
    for pattern in options.type:
        for replicates in in_chunks(range(1, options.reps + 1), params.slides_per_job):
            label = f"{SHORT_NAMES[pattern]} {replicates[0]}-{replicates[-1]}"
            stage = Synthspot(
                cells=halves.generation_file, pattern=pattern, replicates=list(replicates), options=settings, seed=seed
            )
            job = jobs.add(stage, label)
            names = {replicate: options.slide_name(pattern, replicate) for replicate in replicates}
            slides = [
                Slide(
                    name=name,
                    scenario=pattern,
                    replicate=replicate,
                    file=f"{job}/{name}.h5ad",
                    kind="silver",
                    pattern=pattern,
                )
                for replicate, name in names.items()
            ]
            workload.batches.append(Batch(label, halves.reference, slides))
    return workload
