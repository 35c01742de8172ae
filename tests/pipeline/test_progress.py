"""What a terminal shows of a run."""

import os
import pty
import termios

import pytest

from spotcube.pipeline.jobs import Job, Plan
from spotcube.pipeline.progress import Progress


@pytest.mark.parametrize("size", [(24, 80), (0, 0)])
def test_a_terminal_gets_a_bar_even_if_it_tells_no_size(size, tmp_path, monkeypatch):
    jobs = [Job(id=f"score-{number}", phase="score", label="", needs=[]) for number in range(2)]
    plan = Plan(jobs=jobs, summary="", outdir=tmp_path, max_cpus=None, max_memory_mb=None, max_seconds=None)
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, size)
    with os.fdopen(terminal, "w") as stream, os.fdopen(screen) as shown:
        monkeypatch.setattr("sys.stderr", stream)
        progress = Progress(plan)
        progress.ended(jobs[0], 0, 1.0)
        progress.close()
        print("the end", file=stream, flush=True)
        lines = list(iter(shown.readline, "the end\n"))
    assert any(line.startswith("1 of 2 jobs |") and "left" in line for line in lines)
