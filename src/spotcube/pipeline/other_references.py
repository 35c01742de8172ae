"""`other_references`: every slide again with each of them, to see how much the answer depends on the reference."""

from dataclasses import replace

from spotcube.errors import Problems, UserError, concerning, listing
from spotcube.methods.fitting import pair_up
from spotcube.pipeline.job_list import JobList
from spotcube.pipeline.modes.given import add_reference
from spotcube.pipeline.params import Params
from spotcube.pipeline.sources import CellsSource
from spotcube.pipeline.workload import Workload
from spotcube.simulate.split import shared_cells


def add_other_references(workload: Workload, params: Params, jobs: JobList) -> None:
    problems, batches = Problems(), list(workload.batches)
    names = {batch.reference.name.lower() for batch in batches}
    types = sorted({label for batch in batches for label in batch.reference.types})
    for path in params.other_references:
        with problems.gather():
            source = CellsSource(
                path=path,
                annot=params.annot,
                sample_key=params.sampleID,
                covariates=params.covariates,
                spelling=types,
                round_counts=params.round_counts,
            )
            other = add_reference(workload, source, params, jobs, "other reference")
            name, own = other.planned.name, set(other.planned.types)
            with concerning(path):
                if name.lower() in names:
                    raise UserError("another reference has the same name. Rename one.")
                if len(own.intersection(types)) < 2:
                    raise UserError(f"its cell types ({listing(sorted(own), 4)}) are not the reference's. Check annot.")
                for specimen in workload.specimens.values():
                    if shared_cells(pair_up(other.cells, specimen, other.gene_map).slide, other.cells).mean() > 0.05:
                        raise UserError("it holds cells that the slides are made of. Give a reference of other cells.")
            names.add(name.lower())
            if unshared := own.symmetric_difference(types):
                workload.caveats.append(
                    f"Types that only one of {name} and the reference has count against stability: "
                    f"{listing(sorted(unshared))}."
                )
            workload.batches += [
                replace(batch, label=f"{batch.label} with {name}", reference=other.planned, is_main=False)
                for batch in batches
            ]
    problems.raise_any()
