"""A user's method takes three jobs, since its container may hold no Python: export, its command, and collect."""

from pathlib import Path

from spotcube.errors import UserError
from spotcube.io.atomic import write_text
from spotcube.methods import external
from spotcube.methods.definition import Definition
from spotcube.methods.registry import load_contract
from spotcube.pipeline.jobs import Place
from spotcube.pipeline.records import (
    Record,
    explain_exit,
    recording,
    result_path,
    why_job_ended,
    write_record,
)
from spotcube.pipeline.stages.method import BatchStage
from spotcube.seeds import derive_seed


class Export(BatchStage):
    phase = "export"
    definition: Definition
    home: Path
    settings: dict[str, str]
    seed: int
    gpu: bool

    def run(self, place: Place) -> None:
        command = external.Command(self.definition, self.home, self.settings, self.gpu, place.output)
        for dataset, pair in self.pairs(place):
            command.add_slide(pair, derive_seed(self.seed, self.definition.name, dataset))
        write_text(place.output / external.SCRIPT, command.script())


class Collect(BatchStage):
    phase = "derive"
    command: str
    version: str

    def run(self, place: Place) -> None:
        folder = place.inputs / self.command
        for number, (dataset, pair) in enumerate(self.pairs(place)):
            record = Record(version=self.version)
            with recording(record):
                outcome = external.Outcome(folder, number)
                if outcome.status is None:
                    raise UserError(why_job_ended(folder))
                record.cpu_seconds = outcome.cpu_seconds
                if outcome.status:
                    raise UserError(explain_exit(outcome.status, outcome.log))
                load_contract(self.task).write_result(
                    outcome.result(self.task, pair), result_path(place.output, dataset)
                )
            write_record(record, place.output, dataset)
        self.raise_if_any_failed(place)
