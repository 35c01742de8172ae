"""The jobs that run a plan's entrants on its slides, and score them."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from spotcube.methods.registry import contract_module, method_module
from spotcube.pipeline.entrant import Entrant
from spotcube.pipeline.job_list import JobList
from spotcube.pipeline.params import Params
from spotcube.pipeline.stages.external import Collect, Export
from spotcube.pipeline.stages.method import Combine, RunMethod, on_batch
from spotcube.pipeline.stages.score import Score
from spotcube.pipeline.tasks import TASKS
from spotcube.pipeline.workload import Batch


@dataclass
class MethodJobs:
    params: Params
    jobs: JobList
    # The job that holds each result, by reference file, entrant and dataset.
    results: dict[str, dict[str, dict[str, str]]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(dict))
    )

    def add_entrant(self, entrant: Entrant, batches: list[Batch], may_merge: bool) -> None:
        for part in entrant.with_members():
            for batch in _merged(batches) if part.method.trains and may_merge else batches:
                job = self._add_job(part, batch)
                self.results[batch.reference.file][part.name] |= {slide.name: job for slide in batch.slides}

    def add_score(self, entrants: list[Entrant], batch: Batch, new_labels: dict[str, str]) -> str:
        task = self.params.task
        stage = Score(
            task=task,
            reference=batch.reference.name,
            slides=batch.slides,
            results=self.jobs_of(entrants, batch),
            new_labels=new_labels,
        )
        return self.jobs.add(stage, batch.label, modules=[TASKS[task].scoring_module, contract_module(task)])

    def jobs_of(self, entrants: list[Entrant], batch: Batch) -> dict[str, dict[str, str]]:
        known = self.results[batch.reference.file]
        return {each.name: {slide.name: known[each.name][slide.name] for slide in batch.slides} for each in entrants}

    def _add_job(self, entrant: Entrant, batch: Batch) -> str:
        task, method = self.params.task, entrant.method
        label, gpu = f"{entrant.name} {batch.label}", self.params.gpu and method.uses_gpu
        modules = [contract_module(task)]
        where = on_batch(task, batch)
        how: dict[str, Any] = where | {
            "settings": entrant.settings.model_dump(mode="json"),
            "seed": self.params.seed,
            "gpu": gpu,
        }
        if definition := entrant.definition:
            files = [entrant.home / name for name in definition.files]
            export = self.jobs.add(
                Export(definition=definition, home=entrant.home, **how), label, files=files, modules=modules
            )
            command = self.jobs.add_command(export, label, definition.container, gpu)
            return self.jobs.add(Collect(command=command, version=definition.version, **where), label, modules=modules)
        modules.append(method_module(task, entrant.module))
        if entrant.members:
            stage = Combine(module=entrant.module, members=self.jobs_of(list(entrant.members), batch), **how)
            return self.jobs.add(stage, label, modules=modules)
        return self.jobs.add(
            RunMethod(module=entrant.module, **how),
            label,
            # A setting may name a file, such as a list of genes.
            files=[
                path for _, value in entrant.settings if (path := Path(str(value))).is_absolute() and path.is_file()
            ],
            modules=modules,
            environment=method.environment,
            gpu=gpu,
            threaded=method.uses_gpu,
        )


def _merged(batches: list[Batch]) -> list[Batch]:
    """One batch for each reference."""
    references = {batch.reference.file: batch.reference for batch in batches}
    return [
        Batch(
            reference.name,
            reference,
            [slide for batch in batches if batch.reference == reference for slide in batch.slides],
        )
        for reference in references.values()
    ]
