"""Which params each mode and task needs and uses. A param that would be ignored is a mistake."""

from collections.abc import Callable
from dataclasses import dataclass

from spotcube.errors import Problems, UserError, listing
from spotcube.pipeline.job_list import JobList
from spotcube.pipeline.modes.given import plan_run_dataset
from spotcube.pipeline.modes.recommend import plan_recommend
from spotcube.pipeline.modes.scalability import plan_scalability
from spotcube.pipeline.modes.sccube import plan_sccube
from spotcube.pipeline.modes.section import plan_sections
from spotcube.pipeline.modes.standard import plan_standards
from spotcube.pipeline.modes.synthspot import plan_synthspot
from spotcube.pipeline.params import Params
from spotcube.pipeline.tasks import TASKS
from spotcube.pipeline.workload import Workload


@dataclass(frozen=True)
class _Mode:
    plan: Callable[[Params, JobList], Workload]
    needs: tuple[str, ...]
    also_uses: tuple[str, ...] = ()


_REFERENCE = ("sc_input", "metadata", "counts_layer", "covariates")
_SLIDE_READING = ("sp_metadata", "sp_counts_layer", "keep_outside_tissue")
_SLIDES = (*_SLIDE_READING, "expected")
_HALVES = (*_REFERENCE, "simulator", "splits")
_MODES = {
    "run_dataset": _Mode(plan_run_dataset, ("sc_input", "sp_input"), (*_REFERENCE, *_SLIDES)),
    "run_dataset without a reference": _Mode(plan_run_dataset, ("sp_input",), _SLIDES),
    "recommend": _Mode(plan_recommend, ("sc_input", "sp_input"), (*_REFERENCE, *_SLIDES, "splits", "recommend")),
    "generate_and_run with synthspot": _Mode(plan_synthspot, ("sc_input",), (*_HALVES, "synthspot")),
    "generate_and_run with sccube": _Mode(plan_sccube, ("sc_input",), (*_HALVES, "sccube")),
    "run_standard": _Mode(plan_standards, ("standard", "standards_dir")),
    "run_section": _Mode(plan_sections, ("sp_input",), (*_REFERENCE, *_SLIDES, "section")),
    "scalability": _Mode(plan_scalability, ("sc_input",), (*_REFERENCE, "scalability")),
}
# With one of these at fault, reading the inputs would only add mistakes that the user has not made.
_DECIDE_READING = {
    *("annot", "sampleID", "gene_map", "section", "sccube", "round_counts"),
    *_SLIDE_READING,
    *_REFERENCE,
    *TASKS,
}


def plan_mode(params: Params, faulty: set[str], jobs: JobList) -> Workload:
    """Empty if the params in `faulty`, which have been reported, leave nothing to check."""
    if faulty & {"task", "mode", "simulator"}:
        return Workload()
    task, title = TASKS[params.task], str(params.mode)
    if params.mode not in task.modes:
        raise UserError(f"mode: {params.mode} is not for the task {task.name}, whose modes are {listing(task.modes)}.")
    if params.mode == "generate_and_run":
        title += f" with {params.simulator}"
    elif not task.uses_reference:
        title += " without a reference"
    mode, problems, defaults = _MODES[title], Problems(), Params()
    for name in (name for other in TASKS.values() if other is not task for name in other.params):
        if getattr(params, name) != getattr(defaults, name):
            problems.add(f"{name}: not used by the task {task.name}. Leave it out, or change the task.")
    for name in mode.needs:
        if not getattr(params, name) and name not in faulty:
            hint = " To simulate slides instead, set --mode generate_and_run." if name == "sp_input" else ""
            problems.add(f"{name}: required by mode {params.mode}, but not given.{hint}")
    # A site may set standards_dir for all its runs.
    specific = {name for each in _MODES.values() for name in (*each.needs, *each.also_uses)} - {"standards_dir"}
    for name in sorted(specific.difference(mode.needs, mode.also_uses)):
        if getattr(params, name) != getattr(defaults, name):
            problems.add(f"{name}: not used by mode {title}. Leave it out, or change the mode.")
    problems.raise_any()
    return Workload() if faulty & {*mode.needs, *_DECIDE_READING} else mode.plan(params, jobs)
