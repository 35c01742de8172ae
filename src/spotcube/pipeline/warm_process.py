"""A process that imports an environment's packages once, and forks every job from there.

The standard library's forkserver would not do: it serves only the caller's own environment, and runs the caller's
script again. The jobs end when the connection to the runner does, however the runner died.
"""

import importlib
import json
import os
import signal
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from spotcube.environments import manager
from spotcube.pipeline import execute
from spotcube.pipeline.jobs import OUT_OF_MEMORY, OUT_OF_TIME, STDERR, Job

# A job's own children can hide its end from `wait`, and its time may run out.
_SECONDS_BETWEEN_LOOKS = 0.5


class WarmProcess:
    """The runner's side. A piece of work is known by its folder."""

    def __init__(self, environment: str, cpus: int) -> None:
        self.connection, theirs = Pipe()
        self.pids: dict[Path, int | None] = {}
        command = [*manager.spotcube_command(environment), "stage", "serve", "--cpus", str(cpus)]
        with theirs:
            # In a session of its own, so that it outlives a signal to the runner's group, and can end the jobs.
            self.process = subprocess.Popen(command, stdin=theirs.fileno(), start_new_session=True)

    def start(self, folder: Path, **work: Any) -> None:
        """`work` is a `job` and the `seconds` that it may take, or the `params` and `launch_dir` to plan with."""
        self.pids[folder] = None
        with suppress(ConnectionError):  # `receive` will tell
            self.connection.send_bytes(json.dumps({"folder": folder, **work}, default=str).encode())

    def receive(self) -> dict[Path, int]:
        """Wait for one message, and return the exit status of whatever has ended."""
        try:
            message = json.loads(self.connection.recv_bytes())
        except (EOFError, ConnectionError):
            for pid in filter(None, self.pids.values()):
                _kill_group(pid)
            self.close()
            return dict.fromkeys(self.pids, self.process.returncode if self.process.returncode > 0 else OUT_OF_MEMORY)
        folder = Path(message["folder"])
        if "pid" in message:
            self.pids[folder] = message["pid"]
            return {}
        del self.pids[folder]
        return {folder: message["status"]}

    def close(self) -> None:
        self.connection.close()
        self.process.wait()


@dataclass(frozen=True)
class _Running:
    folder: Path
    process: BaseProcess
    deadline: float


def serve(cpus: int) -> None:
    """The warm side, whose standard input is the connection."""
    connection = Connection(os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    running: list[_Running] = []
    try:
        while True:
            if connection in wait([connection, *(each.process.sentinel for each in running)], _SECONDS_BETWEEN_LOOKS):
                running.append(started := _start(json.loads(connection.recv_bytes()), cpus, connection))
                _send(connection, started, pid=started.process.pid)
            for each in list(running):
                if (is_late := time.monotonic() > each.deadline) or not each.process.is_alive():
                    running.remove(each)
                    status = _end(each.process)
                    _send(connection, each, status=OUT_OF_TIME if is_late and status else status)
    except (EOFError, ConnectionError, KeyboardInterrupt):
        pass
    finally:
        for each in running:
            _end(each.process)


def _start(request: dict[str, Any], cpus: int, connection: Connection) -> _Running:
    job = Job(**request["job"]) if "job" in request else None
    execute.warm_up(job.modules if job else [execute.PLAN_MODULE], cpus)

    def work() -> int:
        os.setpgid(0, 0)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        connection.close()
        if job:
            return execute.execute_job(job, cpus)
        return execute.write_plan(partial(_plan, request["params"]), request["launch_dir"])

    folder = Path(request["folder"])
    process = execute.fork(work, folder, folder / STDERR if job else None)
    return _Running(folder, process, time.monotonic() + (request.get("seconds") or float("inf")))


def _plan(params: dict[str, Any]) -> dict[str, Any]:
    return importlib.import_module(execute.PLAN_MODULE).make_plan(params).model_dump(mode="json")


def _send(connection: Connection, about: _Running, **news: int | None) -> None:
    connection.send_bytes(json.dumps({"folder": str(about.folder), **news}).encode())


def _end(process: BaseProcess) -> int:
    """Kill whatever is left of a job, and return its exit status."""
    assert process.pid is not None
    process.kill()
    _kill_group(process.pid)
    return execute.exit_status(process)


def _kill_group(pid: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)
