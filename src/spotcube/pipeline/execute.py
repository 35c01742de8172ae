"""Runs the plan or one job in the current folder. Both runners start this, with JSON on standard input."""

import importlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from spotcube.environments import manager
from spotcube.errors import UserError
from spotcube.io.atomic import write_text
from spotcube.pipeline.jobs import INPUTS, Job, PartlyFailedError, Place

PLAN = "plan.json"
# As if the kernel had killed the job, which is what makes Nextflow retry it with more memory.
OUT_OF_MEMORY = 137

THREAD_POOLS = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"),
    *("VECLIB_MAXIMUM_THREADS", "NUMBA_NUM_THREADS", "NUMEXPR_NUM_THREADS"),
)
CACHES = (
    *("XDG_CACHE_HOME", "MPLCONFIGDIR", "NUMBA_CACHE_DIR"),
    *("TORCH_HOME", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "CUDA_CACHE_PATH"),
)


def execute_plan(request_text: str) -> None:
    """Mistakes go into the plan too, so that the runner can show them plainly."""
    request = json.loads(request_text)
    _confine(1)
    if "home" in request:
        # A container has a home of its own, but `~` in a path means the user's.
        os.environ["HOME"] = request["home"]
    from spotcube.pipeline.plan import make_plan

    try:
        with chdir(request["launch_dir"]):
            plan = make_plan(request["params"], request["brings_environments"]).model_dump(mode="json")
    except UserError as error:
        plan = {"problems": list(error.problems), "message": str(error)}
    write_text(Path(PLAN), json.dumps(plan))


def execute_job(job_text: str, cpus: int) -> int:
    """Return the job's exit status."""
    job = Job.model_validate_json(job_text)
    if not manager.runs_here(job.environment):
        _hand_over(job_text, [*manager.spotcube_command(job.environment), "stage", "job", "--cpus", str(cpus)])
    scratch = _confine(cpus)
    place = Place(Path(INPUTS).absolute(), Path(job.id).absolute(), scratch, cpus)
    place.output.mkdir()
    try:
        if job.phase == "command":
            return subprocess.run(["bash", place.inputs / job.needs[0] / "run.sh", place.output, str(cpus)]).returncode
        module, _, name = job.stage.partition(":")
        getattr(importlib.import_module(module), name).model_validate_json(job.arguments).run(place)
    except PartlyFailedError as error:
        print(error, file=sys.stderr)
        return 1
    except MemoryError:
        print("Out of memory.", file=sys.stderr)
        return OUT_OF_MEMORY
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return 0


def bind_threads(cpus: int) -> None:
    """It must run before NumPy is imported."""
    os.environ.update(dict.fromkeys(THREAD_POOLS, str(cpus)))


def _confine(cpus: int) -> Path:
    """Bind threads to the job's CPUs, and caches to its folder."""
    bind_threads(cpus)
    scratch = Path("scratch").absolute()
    scratch.mkdir(exist_ok=True)
    os.environ.update({name: str(scratch / name.lower()) for name in CACHES})
    return scratch


def _hand_over(job_text: str, command: list[str]) -> None:
    """Become the same command in another environment, so that signals and the exit status need no relaying."""
    with tempfile.TemporaryFile("w+", encoding="utf-8", dir=".") as replay:
        replay.write(job_text)
        replay.seek(0)
        os.dup2(replay.fileno(), 0)
    os.execvp(command[0], command)
