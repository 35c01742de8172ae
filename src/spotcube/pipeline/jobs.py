"""Jobs: the one thing that both runners understand.

A job runs in a folder of its own. It finds the output of each job that it needs in `inputs/<id>/`, and writes its own
to `<id>/`. A file is passed between jobs as the text `<id>/<name>`.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal, get_args

from pydantic import BaseModel

# A phase starts when the one before it has ended.
Phase = Literal["prepare", "train", "simulate", "pose", "export", "method", "command", "derive", "score", "report"]
PHASES: tuple[Phase, ...] = get_args(Phase)
# The run goes on when these fail. The runner then adds EXIT_STATUS and STDERR to what the job has written.
FALLIBLE: tuple[Phase, ...] = ("method", "command", "derive")
EXIT_STATUS = "exit_status"
STDERR = "stderr"
INPUTS = "inputs"
# The report job leaves the run's last words in this file.
CLOSING = "closing.txt"
# What a job writes in this folder of its output goes into the results as it is.
PUBLISHED = "published"
# Their versions are recorded with the results, and are part of every job's id.
NUMERIC_PACKAGES = ("numpy", "scipy", "pandas", "anndata", "scikit-learn")

_JOB_ID = re.compile(r"[a-z]+-[0-9a-f]{16}")


@dataclass(frozen=True)
class Place:
    """Where a job runs."""

    inputs: Path
    output: Path
    scratch: Path
    cpus: int = 1


class Stage(BaseModel):
    phase: ClassVar[Phase]

    def run(self, place: Place) -> None:
        raise NotImplementedError


class PartlyFailedError(Exception):
    """The job has written what it could. It must still fail, or a resumed run would trust it."""


class Job(BaseModel):
    id: str
    """Changes whenever the arguments, the code, the user's files or any job that it needs do."""
    phase: Phase
    label: str
    needs: list[str]
    stage: str = ""
    """As `module:Class`. A job of the phase "command" has none: it runs the script that its one input holds."""
    arguments: str = "{}"
    environment: str = "core"
    container: str | None = None
    gpu: bool = False
    threaded: bool = False
    """Whether it gains from several CPUs."""


def ids_within(text: str, known: Iterable[str]) -> list[str]:
    return sorted(set(_JOB_ID.findall(text)).intersection(known))
