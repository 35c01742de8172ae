"""`scalability`: each method's time and memory over a grid of spots by genes."""

from itertools import product

from spotcube.pipeline.job_list import JobList
from spotcube.pipeline.modes.given import reference_source
from spotcube.pipeline.modes.halves import add_halves
from spotcube.pipeline.params import Params
from spotcube.pipeline.sources import HalvesSource
from spotcube.pipeline.stages.synthspot import SLIDE, SizedSlide
from spotcube.pipeline.workload import Batch, Slide, Workload


def plan_scalability(params: Params, jobs: JobList) -> Workload:
    # With a job for each slide, every figure includes the fit, and has a peak of memory of its own.
    options, workload = params.scalability, Workload(may_merge_batches=False)
    source = HalvesSource(reference=reference_source(params), seed=params.seed, most_reference_cells=options.cells)
    halves = add_halves(workload, source, params, jobs)
    (split,), available = halves.splits, halves.generation_cells.n_vars
    if max(options.genes) > available:
        workload.caveats.append(f"The cells have {available:,} genes, so the grid stops there.")
    for n_genes, n_spots in product(sorted({min(n, available) for n in options.genes}), sorted(set(options.spots))):
        name = f"{n_spots}spots_{n_genes}genes"
        job = jobs.add(
            SizedSlide(cells=split.generation_file, n_spots=n_spots, n_genes=n_genes, seed=params.seed), name
        )
        slide = Slide(name=name, scenario=name, replicate=1, file=f"{job}/{SLIDE}", size=(n_spots, n_genes))
        workload.batches.append(Batch(name, split.reference, [slide]))
    return workload
