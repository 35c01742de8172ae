"""`spotcube run`: the plan's jobs as subprocesses on this machine. Retries and containers are Nextflow's job."""

import fcntl
import json
import logging
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from spotcube.errors import Problems, UserError
from spotcube.io.atomic import write_text
from spotcube.pipeline.execute import PLAN
from spotcube.pipeline.jobs import CLOSING, EXIT_STATUS, FALLIBLE, INPUTS, PHASES, STDERR, Job
from spotcube.pipeline.params import parse_params

logger = logging.getLogger(__name__)

WORK = ".work"
TRACE = "pipeline_info/trace.tsv"
_REUSABLE = "reusable"
_STAGE = [sys.executable, "-P", "-m", "spotcube", "stage"]


class StageError(Exception):
    """A job that the run cannot do without has failed."""


@dataclass(frozen=True)
class Finished:
    outdir: Path
    all_succeeded: bool
    message: str


def run_pipeline(params: Mapping[str, Any], resume: bool = False) -> Finished:
    """Run with the same params as Nextflow takes. With `resume`, jobs that nothing has changed are not repeated."""
    plan = _plan(params)
    logger.info("%s", plan["summary"])
    jobs, outdir = [Job(**job) for job in plan["jobs"]], Path(plan["outdir"])
    cpus = parse_params(params, Problems())[0].max_cpus or _machine_cpus()
    with _work_folder(outdir, {job.id for job in jobs} if resume else set()) as work:
        run = _Run(work, len(jobs))
        for phase in PHASES:
            current = [job for job in jobs if job.phase == phase]
            run.all([job for job in current if not job.threaded], workers=cpus, cpus=1)
            run.all([job for job in current if job.threaded], workers=1, cpus=cpus)
        write_text(outdir / TRACE, "name\tstatus\texit\tseconds\n" + "".join(run.trace))
        return Finished(outdir, not run.doubtful, (run.output(jobs[-1].id) / CLOSING).read_text(encoding="utf-8"))


def _plan(params: Mapping[str, Any]) -> dict[str, Any]:
    """In a process of its own, whose memory is given back before the jobs start."""
    request = {"params": params, "launch_dir": Path.cwd(), "brings_environments": False}
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run([*_STAGE, "plan"], input=json.dumps(request, default=str), text=True, cwd=folder)
        if done.returncode:
            raise StageError(f"Planning ended with exit status {done.returncode}.")
        plan = json.loads((Path(folder) / PLAN).read_bytes())
    if "problems" in plan:
        raise UserError(*plan["problems"])
    return plan


def _machine_cpus() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@contextmanager
def _work_folder(outdir: Path, keep: set[str]) -> Iterator[Path]:
    work = outdir / WORK
    work.mkdir(parents=True, exist_ok=True)
    with (work / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"outdir: another run is writing to {outdir}. Wait for it, or name another.") from None
        for folder in work.glob("*-*"):
            if folder.name not in keep or not (folder / _REUSABLE).exists():
                shutil.rmtree(folder)
        yield work


@dataclass
class _Run:
    work: Path
    n_jobs: int
    trace: list[str] = field(default_factory=list)
    # Jobs that failed, or that needed one that did. A resumed run must repeat them.
    doubtful: set[str] = field(default_factory=set)

    def output(self, job_id: str) -> Path:
        return self.work / job_id / job_id

    def all(self, jobs: list[Job], workers: int, cpus: int) -> None:
        with ThreadPoolExecutor(workers) as pool:
            # When one raises, `map` cancels those that have not started.
            list(pool.map(lambda job: self._one(job, cpus), jobs))

    def _one(self, job: Job, cpus: int) -> None:
        folder, started = self.work / job.id, time.monotonic()
        cached = folder.exists()
        status = 0 if cached else self._start(job, folder, cpus)
        if status or self.doubtful.intersection(job.needs):
            self.doubtful.add(job.id)
        elif job.phase != "report":
            (folder / _REUSABLE).touch()
        state, name = "CACHED" if cached else "FAILED" if status else "COMPLETED", f"{job.phase} ({job.label})"
        self.trace.append(f"{name}\t{state}\t{status}\t{time.monotonic() - started:.1f}\n")
        logger.info("[%d/%d] %s %s", len(self.trace), self.n_jobs, name, state.lower())
        if status and job.phase not in FALLIBLE:
            said = (folder / STDERR).read_text(encoding="utf-8", errors="replace")
            raise StageError(f"{name} ended with exit status {status}:\n{said[-4000:]}")

    def _start(self, job: Job, folder: Path, cpus: int) -> int:
        (folder / INPUTS).mkdir(parents=True)
        for need in job.needs:
            (folder / INPUTS / need).symlink_to(Path("..", "..", need, need))
        with (folder / STDERR).open("wb") as log:
            command = [*_STAGE, "job", "--cpus", str(cpus)]
            status = subprocess.run(
                command, input=job.model_dump_json().encode(), stdout=log, stderr=log, cwd=folder
            ).returncode
        status = 128 - status if status < 0 else status
        if status:
            write_text(self.output(job.id) / EXIT_STATUS, str(status))
            shutil.copyfile(folder / STDERR, self.output(job.id) / STDERR)
        return status
