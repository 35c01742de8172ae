"""The first stage of both runners: check every param and input, and list the jobs."""

from collections import Counter
from collections.abc import Collection, Mapping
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
from spotcube.pipeline.entrants import choose_entrants, find_repeats
from spotcube.pipeline.expectations import read_expectations
from spotcube.pipeline.job_list import JobList
from spotcube.pipeline.jobs import Job
from spotcube.pipeline.method_jobs import MethodJobs
from spotcube.pipeline.modes.choice import plan_mode
from spotcube.pipeline.other_references import add_other_references
from spotcube.pipeline.params import Params, parse_params
from spotcube.pipeline.posing import count_problems, pose_problems
from spotcube.pipeline.publish import check_outdir
from spotcube.pipeline.remap import read_new_labels
from spotcube.pipeline.run_size import check_run_size
from spotcube.pipeline.stages.report import Entry, Report, Results
from spotcube.pipeline.workload import Slide, Workload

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
        workload = plan_mode(params, faulty, jobs)
    with problems.gather():
        check_run_size(count_problems(workload, params) * (1 + len(params.other_references)), len(entrants))
    if workload.batches:
        _check_slides(workload.slides, entrants, problems)
        with problems.gather():
            add_other_references(workload, params, jobs)
    new_labels: dict[str, str] = {}
    expectations: dict[str, Any] = {}
    with problems.gather():
        new_labels, expectations = _read_annotations(params, workload)
    if not brings_environments:
        needed = [part.method.environment for entrant in entrants for part in entrant.with_members()]
        with problems.gather():
            _require_environments([*(job.environment for job in jobs.jobs.values()), *needed])
    with problems.gather():
        check_outdir(params.outdir, jobs.files)
    problems.raise_any()

    repeats = find_repeats(params, {batch.preset for batch in workload.batches})
    entrants = [entrant for entrant in entrants if entrant.name not in repeats]
    workload.caveats += [
        f"{name} has the same settings as {first}, so it is run and ranked only as that."
        for name, first in repeats.items()
    ]
    workload.caveats = list(dict.fromkeys(workload.caveats))
    pose_problems(workload, params, jobs)
    _add_jobs(params, workload, repeats, new_labels, expectations, jobs)
    summary = _summary(params, entrants, workload, jobs)
    return Plan(jobs=list(jobs.jobs.values()), summary=summary, outdir=params.outdir, files=list(jobs.files))


def _check_slides(slides: list[Slide], entrants: list[Entrant], problems: Problems) -> None:
    for name, count in Counter(slide.name.lower() for slide in slides).items():
        if count > 1:
            problems.add(
                f"sp_input: {count} slides have one name, {name}, and would overwrite one another. Rename them."
            )
    unplaced = [slide.name for slide in slides if not slide.has_coordinates]
    for entrant in entrants:
        with problems.gather():
            require_coordinates(entrant.method, not unplaced, listing(unplaced, 3))


def _read_annotations(params: Params, workload: Workload) -> tuple[dict[str, str], dict[str, Any]]:
    """`remap_annot` and `expected`, in the references' spelling."""
    types = sorted({label for batch in workload.batches for label in batch.reference.types})
    if not types:
        return {}, {}
    new_labels = read_new_labels(params.remap_annot, types) if params.remap_annot else {}
    return new_labels, read_expectations(params.expected, sorted({new_labels.get(label, label) for label in types}))


def _require_environments(names: list[str]) -> None:
    if missing := [name for name in dict.fromkeys(names) if not manager.is_available(name)]:
        raise UserError(f"Not installed: {', '.join(missing)}. To install, run: spotcube install {','.join(missing)}")


def _add_jobs(
    params: Params,
    workload: Workload,
    repeats: Collection[str],
    new_labels: dict[str, str],
    expectations: dict[str, Any],
    jobs: JobList,
) -> None:
    methods, scores, results = MethodJobs(params, jobs), [], []
    for preset in dict.fromkeys(batch.preset for batch in workload.batches):
        entrants = [each for each in choose_entrants(params, preset) if each.name not in repeats]
        batches = [batch for batch in workload.batches if batch.preset == preset]
        for entrant in entrants:
            methods.add_entrant(entrant, batches, workload.may_merge_batches and not params.slides_per_job)
        for batch in batches:
            if scored := [slide for slide in batch.slides if slide.has_truth and not params.skip_metrics]:
                scores.append(methods.add_score(entrants, replace(batch, slides=scored), new_labels))
            results.append(
                Results(
                    reference=batch.reference,
                    is_main=batch.is_main,
                    slides=batch.slides,
                    jobs=methods.jobs_of(entrants, batch),
                    settings={entrant.name: entrant.settings.model_dump(mode="json") for entrant in entrants},
                )
            )
    report = Report(
        task=params.task,
        outdir=params.outdir,
        params=params.model_dump(mode="json", by_alias=True),
        entrants=[
            Entry(
                name=each.name,
                implementation=each.method.implementation,
                share=each.method.share,
                citation=each.method.citation,
                members=[member.name for member in each.members],
            )
            for each in entrants
        ],
        results=results,
        scores=scores,
        extras=workload.extras,
        summaries=workload.summaries,
        caveats=workload.caveats,
        new_labels=new_labels,
        expected=expectations,
    )
    jobs.add(report, "results")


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
