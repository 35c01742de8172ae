"""The cost of a whole process, on one thread."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

from spotcube.pipeline.execute import THREAD_POOLS

SPOTCUBE = [sys.executable, "-m", "spotcube"]


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    wall_seconds: float
    peak_gb: float


def measure(*command: object, **variables: object) -> Cost:
    """A child starts with its parent's peak memory, so the caller must stay small."""
    environment = (
        os.environ | dict.fromkeys(THREAD_POOLS, "1") | {name: str(value) for name, value in variables.items()}
    )
    with tempfile.TemporaryFile("w+") as log, tempfile.TemporaryDirectory() as folder:
        started = time.monotonic()
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, env=environment, cwd=folder)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - started
        if status:
            log.seek(0)
            sys.exit(log.read())
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(usage.ru_utime + usage.ru_stime, seconds, peak / 1e9)
