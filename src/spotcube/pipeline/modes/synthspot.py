"""`generate_and_run` with synthspot."""

from itertools import product

from spotcube.pipeline.job_list import JobList
from spotcube.pipeline.modes.halves import add_halves, halves_source
from spotcube.pipeline.params import Params
from spotcube.pipeline.stages.synthspot import Synthspot
from spotcube.pipeline.workload import Batch, Slide, Workload, in_chunks
from spotcube.simulate.synthspot.names import SHORT_NAMES
from spotcube.simulate.synthspot.slide import check_patterns, simulate_slide


def plan_synthspot(params: Params, jobs: JobList) -> Workload:
    options, workload = params.synthspot, Workload()
    source = halves_source(params, options.sc_input, options.clust_var or params.annot, options.region_var)
    halves = add_halves(workload, source, params, jobs, options.reps)
    check_patterns(halves.generation_cells, options)
    seed = params.seed if options.seed is None else options.seed
    n_genes = halves.rehearse(
        lambda: simulate_slide(halves.generation_cells, options.type[0], 1, options, seed), params
    )

    settings = options.model_dump(mode="json", exclude={"sc_input", "seed", "type", "reps"})
    for split in halves.splits:
        own = list(product(options.type, halves.replicates_of(split, options.reps)))
        for chunk in in_chunks(own, params.slides_per_job):
            label = f"{SHORT_NAMES[chunk[0][0]]} {chunk[0][1]}"
            job = jobs.add(
                Synthspot(cells=split.generation_file, slides=list(chunk), options=settings, seed=seed), label
            )
            slides = [
                Slide(
                    name=(name := options.slide_name(pattern, replicate)),
                    scenario=pattern,
                    replicate=replicate,
                    file=f"{job}/{name}.h5ad",
                    n_genes=n_genes,
                    split=split.number,
                    kind="silver",
                    pattern=pattern,
                )
                for pattern, replicate in chunk
            ]
            workload.batches.append(Batch(label, split.reference, slides))
    return workload
