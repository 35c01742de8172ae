"""Builds a plan's jobs, naming each after everything that can change its output."""

import importlib.metadata
import re
from collections.abc import Iterable
from pathlib import Path

from spotcube.environments import manager
from spotcube.methods.base import CORE
from spotcube.pipeline.digests import code_digest, content_digest, digest
from spotcube.pipeline.jobs import NUMERIC_PACKAGES, Job, Stage, ids_within


class JobList:
    def __init__(self) -> None:
        self.jobs: dict[str, Job] = {}
        # The user's files that jobs open, which containers must be able to reach.
        self.files: dict[Path, str] = {}
        self._versions = [importlib.metadata.version(package) for package in NUMERIC_PACKAGES]

    def add(
        self,
        stage: Stage,
        label: str,
        *,
        files: Iterable[Path] = (),
        modules: Iterable[str] = (),
        environment: str = CORE,
        gpu: bool = False,
        threaded: bool = False,
    ) -> str:
        """Return the job's id. `files` are the user's that it opens; `modules` are those that it loads by name."""
        kind, arguments = type(stage), stage.model_dump_json()
        code = code_digest([kind.__module__, *modules])
        packages = [self._versions, manager.spec_text(environment)]
        key = digest(kind.__name__, arguments, code, packages, [self._fingerprint(path) for path in files])
        return self._keep(
            Job(
                id=f"{stage.phase}-{key}",
                phase=stage.phase,
                label=label,
                needs=ids_within(arguments, self.jobs),
                stage=f"{kind.__module__}:{kind.__name__}",
                arguments=arguments,
                environment=environment,
                gpu=gpu,
                threaded=threaded,
            )
        )

    def add_command(self, export: str, label: str, container: str | None, gpu: bool) -> str:
        key = digest(export, container)
        return self._keep(
            Job(id=f"command-{key}", phase="command", label=label, needs=[export], container=container, gpu=gpu)
        )

    def _keep(self, job: Job) -> str:
        # Nextflow puts a label into scripts and scheduler headers.
        job.label = re.sub(r"[^A-Za-z0-9_.=+ -]", "_", job.label)[:80]
        self.jobs.setdefault(job.id, job)
        return job.id

    def _fingerprint(self, path: Path) -> str:
        if path not in self.files:
            self.files[path] = content_digest(path)
        return self.files[path]
