"""Starts real Nextflow in a launch folder, and reads what it leaves."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from tests.cluster.daemons import USER
from tests.support import own_method, read_table

# One Docker engine at a time can hold the images, so under `--dist loadgroup` these tests share a worker.
USES_DAEMONS = [pytest.mark.cluster, pytest.mark.xdist_group("daemons")]
METHOD = Path(__file__).with_name("method.sh")
SMALL_DEMO = ["--synthspot.type", "ado", "--synthspot.reps", "1"]
# If a shell ever reads this text, a file named `executed` appears, or a line that says so.
HOSTILE = """it's "a b" $(touch executed;echo EXE''CUTED >&2); `touch executed` &"""

# Nextflow looks at SLURM's queue once a minute, and waits 270 s for the exit file of a job that was killed.
_CONFIG = """
executor {
    queueStatInterval = '2s'
    exitReadTimeout = '6s'
    pollInterval = '300ms'
}
process {
    withName: COMMAND {
        resourceLimits = { [time: task.tag.startsWith('hangs') ? 40.s : 1.h] }
    }
}
"""


def misbehaving(folder, behaviour, note="", **fields):
    command = ["bash", f"{behaviour}.sh", behaviour, "{reference}", "{slide}", "{output}", "{note}"]
    return own_method(folder, behaviour, METHOD.read_text(), command=command, settings={"note": str(note)}, **fields)


@dataclass
class Run:
    pipeline: Path
    folder: Path
    variables: dict
    as_user: bool = False
    outdir: str = "results"
    options: list = field(default_factory=list)
    status: int | None = None

    @contextmanager
    def started(self, *arguments, **params):
        """Yields Nextflow's process, and waits for its end."""
        (self.folder / "test.config").write_text(_CONFIG)
        (self.folder / "params.json").write_text(json.dumps(params, default=str))
        command = ["env", "nextflow", "run", self.pipeline, "-c", "test.config", "-params-file", "params.json"]
        command += ["-ansi-log", "false", "--outdir", self.outdir, *self.options, *arguments]
        identity = {}
        if self.as_user:
            subprocess.run(["chown", "-Rh", f"{USER.pw_uid}:{USER.pw_gid}", self.folder], check=True)
            identity = {"user": USER.pw_uid, "group": USER.pw_gid, "extra_groups": []}
        variables = self.variables | {"NXF_HOME": str(self.folder / ".nextflow")}
        with (self.folder / "said").open("w") as log:
            process = subprocess.Popen(command, cwd=self.folder, env=variables, stdout=log, stderr=log, **identity)
        try:
            yield process
            self.status = process.wait(3600)
        finally:
            process.send_signal(signal.SIGTERM)
            process.wait()

    def __call__(self, *arguments, **params):
        with self.started(*arguments, **params):
            pass
        return self.status

    @property
    def said(self):
        return (self.folder / "said").read_text()

    @property
    def results(self):
        return self.folder / self.outdir

    def table(self, name):
        return read_table(self.results / name)

    def tables(self):
        """Every table that a run must reproduce to the byte."""
        paths = [self.results / "metrics.tsv", self.results / "ranking.tsv", *self.results.glob("proportions/*/*")]
        return {path.relative_to(self.results): path.read_bytes() for path in paths}

    def tasks(self, name=""):
        """The trace's rows, for tasks with a name such as "COMMAND (greedy"."""
        trace = self.table("pipeline_info/trace.tsv")
        return trace[trace["name"].str.contains(name, regex=False)]

    def commands_files(self, name):
        """Files that a user's method wrote in its own folder."""
        return sorted(self.folder.glob(f"work/*/*/command-*/files/{name}"))

    def facts(self):
        """What the probe saw."""
        (path,) = self.commands_files("facts")
        return dict(entry.split("=", 1) for entry in path.read_text().split("\0") if entry)

    def signs_of_execution(self, folder):
        logs = [self.folder / "said", *folder.rglob(".command.log")]
        return [*folder.rglob("executed"), *(log for log in logs if "EXECUTED" in log.read_text())]


def is_sleeping(seconds):
    """Whether a method that hangs for this many seconds is still there."""
    return subprocess.run(["pgrep", "-f", f"^sleep {seconds}$"], capture_output=True).returncode == 0


def unique_seconds():
    return f"3000.{os.getpid()}"
