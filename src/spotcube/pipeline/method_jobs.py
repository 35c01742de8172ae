"""The jobs that run a plan's methods on its slides, and score them."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from spotcube.methods.definition import named_paths
from spotcube.methods.resources import Resources, megabytes, seconds
from spotcube.options import paths_within
from spotcube.pipeline.chosen_method import ChosenMethod
from spotcube.pipeline.draft import Draft
from spotcube.pipeline.jobs import Demands
from spotcube.pipeline.params.common import RunParams
from spotcube.pipeline.slides import Slide, batch_label, batch_size, in_batches
from spotcube.pipeline.stages.batch import on_batch
from spotcube.pipeline.stages.external import Collect, Export
from spotcube.pipeline.stages.method import Combine, RunMethod
from spotcube.pipeline.stages.score import Score


@dataclass
class MethodJobs:
    params: RunParams
    draft: Draft
    # The job that holds each estimate, by reference file, method and dataset.
    holders: dict[str, dict[str, dict[str, str]]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(dict))
    )

    def add_method(self, chosen: ChosenMethod, slides: list[Slide]) -> None:
        for part in chosen.with_members():
            most = self.params.slides_per_job or (len(slides) if part.method.trains else None)
            for batch in in_batches(slides, most):
                job = self._add_job(part, batch)
                self.holders[batch[0].reference.file][part.name] |= {slide.name: job for slide in batch}

    def add_score(self, methods: list[ChosenMethod], batch: list[Slide], new_labels: dict[str, str]) -> str:
        stage = Score(
            contract=self.draft.task.methods.contract,
            scorer=self.draft.task.scorer,
            slides=batch,
            estimates=self.jobs_of(methods, batch),
            new_labels=new_labels,
        )
        return self.draft.jobs.add(stage, batch_label(batch), size=batch_size(batch))

    def jobs_of(self, methods: list[ChosenMethod], batch: list[Slide]) -> dict[str, dict[str, str]]:
        known = self.holders[batch[0].reference.file]
        return {each.name: {slide.name: known[each.name][slide.name] for slide in batch} for each in methods}

    def _add_job(self, chosen: ChosenMethod, batch: list[Slide]) -> str:
        jobs, label, size = self.draft.jobs, f"{chosen.name} {batch_label(batch)}", batch_size(batch)
        method, definition, settings = chosen.method, chosen.definition, chosen.settings.model_dump(mode="json")
        demands = demands_of(
            method.resources,
            environment=method.environment,
            container=definition.container if definition else None,
            gpu=self.params.gpu and method.uses_gpu,
        )
        where = on_batch(batch) | {"contract": self.draft.task.methods.contract}
        how: dict[str, Any] = where | {"settings": settings, "seed": self.params.seed, "gpu": demands.gpu}
        if definition:
            files = [chosen.home / name for name in definition.files]
            export = jobs.add(
                Export(definition=definition, home=chosen.home, **how),
                label,
                files=files,
                size=size,
                own_method=definition.name,
            )
            command = jobs.add_command(export, label, demands, named_paths(definition, settings))
            return jobs.add(
                Collect(command=command, version=definition.version, **where),
                label,
                size=size,
                own_method=definition.name,
            )
        stage = RunMethod(module=chosen.module, **how)
        if chosen.members:
            stage = Combine(module=chosen.module, members=self.jobs_of(list(chosen.members), batch), **how)
        files = paths_within(chosen.settings)
        return jobs.add(stage, label, files=files, demands=demands, size=size if method.is_quick else None)


def demands_of(resources: Resources, **more: Any) -> Demands:
    return Demands(
        cpus=resources.cpus,
        memory_mb=megabytes(resources.memory) if resources.memory else None,
        seconds=seconds(resources.time) if resources.time else None,
        **more,
    )
