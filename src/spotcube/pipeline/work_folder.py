"""Where `spotcube run` keeps its jobs: `.work/` in the outdir. The user may keep things there too."""

import fcntl
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from spotcube.errors import UserError
from spotcube.io import layout
from spotcube.pipeline.jobs import INPUTS, JOB_ID, Job, Plan

_REUSABLE = "reusable"


@dataclass(frozen=True)
class WorkFolder:
    path: Path

    def folder_of(self, job: Job) -> Path:
        return self.path / job.id

    def output(self, job: Job) -> Path:
        return self.folder_of(job) / job.id

    def has_reusable(self, job: Job) -> bool:
        return (self.folder_of(job) / _REUSABLE).exists()

    def mark_reusable(self, job: Job) -> None:
        (self.folder_of(job) / _REUSABLE).touch()

    def lay_out(self, job: Job) -> Path:
        (inputs := self.folder_of(job) / INPUTS).mkdir(parents=True)
        for need in job.needs:
            (inputs / need).symlink_to(Path("..", "..", need, need))
        return self.folder_of(job)


def job_folders(outdir: Path) -> list[Path]:
    """Those that earlier runs left, which the next may remove."""
    found = (outdir / layout.WORK).glob("*")
    return [path for path in found if JOB_ID.fullmatch(path.name) and (path / INPUTS).is_dir()]


@contextmanager
def open_work_folder(plan: Plan, resume: bool) -> Iterator[WorkFolder]:
    """Locked, and with no job's folder left but those that this run can reuse."""
    work = WorkFolder(plan.outdir / layout.WORK)
    work.path.mkdir(parents=True, exist_ok=True)
    with (work.path / "lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"outdir: another run is writing to {plan.outdir}. Wait for it, or name another.") from None
        kept = {job.id for job in plan.jobs if resume and work.has_reusable(job)}
        for folder in job_folders(plan.outdir):
            if folder.name not in kept:
                (folder / _REUSABLE).unlink(missing_ok=True)
                shutil.rmtree(folder)
        yield work
