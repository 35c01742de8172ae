"""The first stage of both runners: check every param and input, and list the jobs."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from spotcube.environments import manager
from spotcube.errors import Problems, UserError, listing
from spotcube.io.notes import count_of
from spotcube.io.summary import format_summary
from spotcube.methods.fitting import require_coordinates
from spotcube.pipeline.entrant import Entrant
from spotcube.pipeline.entrants import choose_entrants
from spotcube.pipeline.job_list import JobList
from spotcube.pipeline.jobs import Job
from spotcube.pipeline.method_jobs import MethodJobs
from spotcube.pipeline.modes.given import plan_run_dataset
from spotcube.pipeline.modes.sccube import plan_sccube
from spotcube.pipeline.modes.synthspot import plan_synthspot
from spotcube.pipeline.params import Params, parse_params
from spotcube.pipeline.publish import check_outdir
from spotcube.pipeline.remap import read_new_labels
from spotcube.pipeline.stages.report import Entry, Report, Results
from spotcube.pipeline.workload import Workload

_MOST_SUMMARIES_SHOWN = 6


class Plan(BaseModel):
    jobs: list[Job]
    summary: str
    outdir: Path
    files: list[Path]
    """The user's files that jobs open."""


def make_plan(values: Mapping[str, Any], brings_environments: bool = False) -> Plan:
    """Raises one UserError with all mistakes. A runner with containers or conda brings the methods' environments."""
    problems, jobs = Problems(), JobList()
    params, faulty = parse_params(values, problems)
    entrants: list[Entrant] = []
    with problems.gather():
        entrants = choose_entrants(params)
    workload = Workload()
    with problems.gather():
        _check_mode(params, faulty)
        if not faulty & _DECIDE_INPUTS:
            workload = _mode(params)(params, jobs)
    for entrant in entrants:
        for slide in workload.slides:
            with problems.gather():
                require_coordinates(entrant.method, slide.has_coordinates, slide.name)
    new_labels = {}
    with problems.gather():
        if params.remap_annot:
            references = {batch.reference.file: batch.reference for batch in workload.batches}
            new_labels = {file: read_new_labels(params.remap_annot, each.types) for file, each in references.items()}
    if not brings_environments:
        needed = [part.method.environment for entrant in entrants for part in entrant.with_members()]
        with problems.gather():
            _require_environments([*(job.environment for job in jobs.jobs.values()), *needed])
    with problems.gather():
        check_outdir(params.outdir, jobs.files)
    problems.raise_any()

    _add_jobs(params, entrants, workload, new_labels, jobs)
    summary = _summary(params, entrants, workload, jobs)
    return Plan(jobs=list(jobs.jobs.values()), summary=summary, outdir=params.outdir, files=list(jobs.files))


# With one of these at fault, reading the inputs would only add mistakes that the user has not made.
_DECIDE_INPUTS = {
    *("mode", "task", "simulator", "sc_input", "sp_input", "annot", "sampleID"),
    *("metadata", "sp_metadata", "counts_layer", "sp_counts_layer", "gene_map"),
}


def _mode(params: Params) -> Callable[[Params, JobList], Workload]:
    if params.mode == "run_dataset":
        return plan_run_dataset
    return plan_sccube if params.simulator == "sccube" else plan_synthspot


def _check_mode(params: Params, faulty: set[str]) -> None:
    if "mode" in faulty:
        return
    simulates = params.mode == "generate_and_run"
    required = ["sc_input"] if simulates else ["sc_input", "sp_input"]
    idle = ["sp_input", "sp_metadata", "sp_counts_layer"] if simulates else ["simulator"]
    idle += [name for name in ("synthspot", "sccube") if not simulates or name != params.simulator]
    use = f"mode {params.mode}" + (f" with simulator {params.simulator}" if simulates else "")
    mistakes = [
        f"{name}: required by mode {params.mode}, but not given."
        + (" To simulate slides instead, set --mode generate_and_run." if name == "sp_input" else "")
        for name in required
        if not getattr(params, name) and name not in faulty
    ]
    mistakes += [
        f"{name}: not used by {use}. Leave it out, or change the mode or the simulator."
        for name in idle
        if name in params.model_fields_set
        and "simulator" not in faulty
        and getattr(params, name) != getattr(Params(), name)
    ]
    if mistakes:
        raise UserError(*mistakes)


def _require_environments(names: list[str]) -> None:
    if missing := [name for name in dict.fromkeys(names) if not manager.is_available(name)]:
        raise UserError(f"Not installed: {', '.join(missing)}. To install, run: spotcube install {','.join(missing)}")


def _add_jobs(
    params: Params, entrants: list[Entrant], workload: Workload, new_labels: dict[str, dict[str, str]], jobs: JobList
) -> None:
    methods = MethodJobs(params, jobs)
    for entrant in entrants:
        methods.add_entrant(entrant, workload.batches)
    scores = [
        methods.add_score(entrants, replace(batch, slides=scored), new_labels.get(batch.reference.file, {}))
        for batch in workload.batches
        if (scored := [slide for slide in batch.slides if slide.has_truth and not params.skip_metrics])
    ]
    report = Report(
        task=params.task,
        outdir=params.outdir,
        params=params.model_dump(mode="json"),
        entrants=[_entry(entrant) for entrant in entrants],
        results=[
            Results(reference=batch.reference.name, slides=batch.slides, jobs=methods.jobs_of(entrants, batch))
            for batch in workload.batches
        ],
        scores=scores,
        extras=workload.extras,
        summaries=workload.summaries,
        caveats=workload.caveats,
    )
    jobs.add(report, "results")


def _entry(entrant: Entrant) -> Entry:
    method = entrant.method
    return Entry(
        name=entrant.name,
        implementation=method.implementation,
        share=method.share,
        citation=method.citation,
        settings=entrant.settings.model_dump(mode="json"),
    )


def _summary(params: Params, entrants: list[Entrant], workload: Workload, jobs: JobList) -> str:
    lines = [format_summary(each | {"role": f"{each['role']} ({each['name']})"}) for each in workload.summaries]
    if len(lines) > _MOST_SUMMARIES_SHOWN:
        lines[_MOST_SUMMARIES_SHOWN:] = [
            f"The report also sums up the other {len(lines) - _MOST_SUMMARIES_SHOWN} inputs."
        ]
    lines += [f"Note: {caveat}" for caveat in workload.caveats[:_MOST_SUMMARIES_SHOWN]]
    phases = ", ".join(
        f"{number} {phase}" for phase, number in Counter(job.phase for job in jobs.jobs.values()).items()
    )
    lines.append(f"Methods: {listing((entrant.name for entrant in entrants), 30)}")
    lines.append(f"{count_of(len(workload.slides), 'slide')}, {len(jobs.jobs)} jobs ({phases})")
    slow = [entrant.name for entrant in entrants if entrant.method.hours_on_cpu]
    if slow and not params.gpu and params.preset not in ("test", "cpu"):
        lines.append(
            f"Warning: at their default epochs, these take hours on a CPU: {', '.join(slow)}. "
            "Use --gpu, or --preset cpu for fewer epochs."
        )
    return "\n".join(lines)
