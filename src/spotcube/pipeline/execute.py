"""Does the planning, or one job, in a fork of a process that has imported what they need."""

import gc
import importlib
import json
import os
import pkgutil
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import chdir, suppress
from functools import cache
from multiprocessing import get_context
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from spotcube.errors import UserError
from spotcube.io.atomic import write_text
from spotcube.pipeline.jobs import EXIT_STATUS, INPUTS, OUT_OF_MEMORY, STDERR, Job, PartlyFailedError, Place

PLAN = "plan.json"
PLAN_MODULE = "spotcube.pipeline.plan"

THREAD_POOLS = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"),
    *("VECLIB_MAXIMUM_THREADS", "NUMBA_NUM_THREADS", "NUMEXPR_NUM_THREADS"),
)
CACHES = (
    *("XDG_CACHE_HOME", "MPLCONFIGDIR", "NUMBA_CACHE_DIR"),
    *("TORCH_HOME", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "CUDA_CACHE_PATH"),
)


def bind_threads(cpus: int) -> None:
    """It must run before NumPy is imported."""
    os.environ.update(dict.fromkeys(THREAD_POOLS, str(cpus)))


def confine_caches(folder: str = "scratch") -> Path:
    """To a scratch folder within the current one, which is returned."""
    scratch = Path(folder).absolute()
    scratch.mkdir(exist_ok=True)
    os.environ.update({name: str(scratch / name.lower()) for name in CACHES})
    return scratch


@cache
def startup_seconds() -> float:
    """The CPU time from the start of the process until it can read a slide, before it imports anything else."""
    importlib.import_module("spotcube.io.datasets")
    return time.process_time()


def warm_up(modules: Iterable[str], cpus: int) -> None:
    """A job with several threads imports for itself: LLVM's OpenMP hangs in a fork of a process that has loaded it."""
    if cpus > 1:
        return
    # Imports make no garbage, and a fork that collected among them would copy all their memory.
    gc.disable()
    startup_seconds()
    for module in modules:
        # The job will meet the same fault, and fail alone.
        with suppress(Exception):
            importlib.import_module(module)
    gc.freeze()
    gc.enable()


def fork(work: Callable[[], int], folder: Path, log: Path | None) -> BaseProcess:
    """Start `work` in `folder`, with what it prints going to `log`. It returns the exit status."""

    def run() -> None:
        os.chdir(folder)
        if log:
            with log.open("wb") as file:
                for stream in (1, 2):
                    os.dup2(file.fileno(), stream)
        sys.exit(work())

    process = get_context("fork").Process(target=run, name="job")
    process.start()
    return process


def exit_status(process: BaseProcess) -> int:
    """As a shell gives it."""
    process.join()
    assert process.exitcode is not None
    return 128 - process.exitcode if process.exitcode < 0 else process.exitcode


def note_failure(output: Path, status: int, log: Path | None) -> None:
    write_text(output / EXIT_STATUS, str(status))
    if log and log.exists():
        shutil.copyfile(log, output / STDERR)


def write_plan(make: Callable[[], dict[str, Any]], launch_dir: str) -> int:
    """Mistakes go into the plan too, so that the runner can show them plainly."""
    try:
        with chdir(launch_dir):
            plan = make()
    except UserError as error:
        plan = {"mistakes": list(error.mistakes), "message": str(error)}
    write_text(Path(PLAN), json.dumps(plan))
    return 0


def execute_job(job: Job, cpus: int) -> int:
    """In the current folder. Returns the exit status."""
    place = Place(Path(INPUTS).absolute(), Path(job.id).absolute(), confine_caches(), cpus, startup_seconds())
    place.output.mkdir()
    try:
        if job.phase == "command":
            return subprocess.run(["bash", place.inputs / job.needs[0] / "run.sh", place.output, str(cpus)]).returncode
        pkgutil.resolve_name(job.stage).model_validate_json(job.arguments).run(place)
    except PartlyFailedError as error:
        print(error, file=sys.stderr)
        return 1
    except MemoryError:
        print("Out of memory.", file=sys.stderr)
        return OUT_OF_MEMORY
    finally:
        shutil.rmtree(place.scratch, ignore_errors=True)
    return 0
