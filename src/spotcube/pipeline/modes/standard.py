"""`run_standard`: Spotless' gold and silver standards, with the paper's settings."""

from itertools import groupby
from pathlib import Path

from spotcube.errors import Problems
from spotcube.pipeline.job_list import JobList
from spotcube.pipeline.modes.given import add_reference, add_slides
from spotcube.pipeline.params import Params
from spotcube.pipeline.sources import CellsSource, SlideSource
from spotcube.pipeline.standards import Standard, resolve_standards
from spotcube.pipeline.workload import Workload


def plan_standards(params: Params, jobs: JobList) -> Workload:
    assert params.standards_dir is not None
    problems, workload = Problems(), Workload()
    located: list[tuple[Path, Standard, list[Path]]] = []
    for standard in resolve_standards(params.standard):
        with problems.gather():
            reference_path, slides = standard.locate(params.standards_dir)
            located.append((reference_path, standard, slides))
    problems.raise_any()

    for path, group in groupby(sorted(located, key=lambda each: each[0]), key=lambda each: each[0]):
        standards = [(standard, slides) for _, standard, slides in group]
        sample_key = params.sampleID or standards[0][0].sample_key
        with problems.gather():
            source = CellsSource(path=path, annot=params.annot, sample_key=sample_key)
            reference = add_reference(workload, source, params, jobs)
            for standard, slides in standards:
                about = {"scenario": standard.name, "kind": standard.kind, "pattern": standard.pattern}
                sources = [SlideSource(path=slide) for slide in slides]
                add_slides(workload, reference, sources, params, jobs, about, preset=standard.kind)
    problems.raise_any()
    return workload
