"""What Nextflow's tasks call: the planning, or a group of jobs. The request arrives as JSON on standard input."""

import importlib
import json
import os
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Mapping
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from spotcube.environments import manager
from spotcube.overlay import overlay
from spotcube.pipeline import execute
from spotcube.pipeline.job_groups import JobGroup, group_jobs
from spotcube.pipeline.jobs import OUT_OF_MEMORY

# A word that Nextflow takes for the value of the param before it.
_VALUE = re.compile(r"[^-]|-[\d.]")


def plan_tasks(request_text: str) -> int:
    request = json.loads(request_text)
    execute.confine_caches()
    execute.warm_up([execute.PLAN_MODULE], cpus=1)
    # A container has a home of its own, but `~` in a path means the user's.
    os.environ["HOME"] = request["home"]
    return execute.write_plan(partial(_plan, request), request["launch_dir"])


def _plan(request: dict[str, Any]) -> dict[str, Any]:
    params = params_as_written(request["params"], request["command_line"], request["params_file"])
    plan = importlib.import_module(execute.PLAN_MODULE).make_plan(params, request["brings_environments"])
    groups = [group.model_dump(mode="json") for group in group_jobs(plan.jobs)]
    return {"groups": groups, "summary": plan.summary, "outdir": str(plan.outdir)}


def params_as_written(typed: Mapping[str, Any], command_line: str, params_file: str | None = None) -> dict[str, Any]:
    """Nextflow makes 8 of `010` and false of `NO`. Those values are taken again from where the user wrote them."""
    words = shlex.split(command_line)
    written: dict[str, Any] = {}
    for word, following in pairwise([*words, "-"]):
        name, has_value, value = word.partition("=")
        if name == "-params-file":
            params_file = value if has_value else following
        elif name.startswith("--") and " " not in name:
            given = value if has_value else following if _VALUE.match(following) else True
            written = overlay(written, {name.removeprefix("--"): given})
    if params_file and "://" not in params_file:
        from spotcube.io.params_file import read_params_file

        written = overlay(overlay({}, read_params_file(Path(params_file))), written)
    return {name: value for name, value in _restored(overlay({}, typed), written).items() if name != "help"}


def _restored(typed: Any, written: Any) -> Any:
    """Nextflow's text is kept, since it has filled in such as `$projectDir`."""
    if isinstance(typed, Mapping) and isinstance(written, Mapping):
        return {**typed, **{key: _restored(typed.get(key), value) for key, value in written.items()}}
    if isinstance(typed, list) and isinstance(written, list) and len(typed) == len(written):
        return list(map(_restored, typed, written))
    return typed if isinstance(typed, str) else written


def run_group(group_text: str, cpus: int) -> int:
    """Each job gets a fork, so that a crash costs only that job. Returns the task's exit status."""
    group = JobGroup.model_validate_json(group_text)
    if not manager.runs_here(environment := group.demands.environment):
        _hand_over(group_text, [*manager.spotcube_command(environment), "stage", "jobs", "--cpus", str(cpus)])
    # Modules that are imported before the fork keep their caches here, so what one job compiles serves the next.
    caches, statuses = execute.confine_caches("caches"), []
    for job in group.jobs:
        execute.warm_up(job.modules, cpus)
        # A job that runs alone may take hours, and its log should show as it goes.
        log = Path(f"log-{job.id}").absolute() if len(group.jobs) > 1 else None
        statuses.append(execute.exit_status(execute.fork(partial(execute.execute_job, job, cpus), Path(), log)))
        if log:
            sys.stderr.write(log.read_text(encoding="utf-8", errors="replace"))
        if statuses[-1]:
            execute.note_failure(Path(job.id), statuses[-1], log)
    shutil.rmtree(caches, ignore_errors=True)
    return OUT_OF_MEMORY if OUT_OF_MEMORY in statuses else max(statuses)


def _hand_over(text: str, command: list[str]) -> None:
    """Become the same command in another environment, so that signals and the exit status need no relaying."""
    with tempfile.TemporaryFile("w+", encoding="utf-8", dir=".") as replay:
        replay.write(text)
        replay.seek(0)
        os.dup2(replay.fileno(), 0)
    os.execvp(command[0], command)
