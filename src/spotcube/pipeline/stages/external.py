"""A user's method takes three jobs, since its container may hold no Python: export, its command, and collect."""

from pathlib import Path

from spotcube.errors import UserError
from spotcube.io.atomic import write_text
from spotcube.methods import external
from spotcube.methods.definition import Definition
from spotcube.pipeline.jobs import Code, Place
from spotcube.pipeline.records import (
    Record,
    explain_exit,
    raise_if_any_failed,
    recording,
    result_path,
    why_job_ended,
    write_record,
)
from spotcube.pipeline.stages.batch import BatchStage
from spotcube.seeds import derive_seed


class Export(BatchStage):
    phase = "export"
    contract: Code
    definition: Definition
    home: Path
    settings: dict[str, str]
    seed: int
    gpu: bool

    def run(self, place: Place) -> None:
        command = external.Command(self.contract, self.definition, self.home, self.settings, self.gpu, place.output)
        for dataset, pair in self.pairs(place):
            command.add_slide(pair, derive_seed(self.seed, self.definition.name, dataset))
        write_text(place.output / external.SCRIPT, command.script())


class Collect(BatchStage):
    phase = "derive"
    contract: Code
    command: str
    version: str

    def run(self, place: Place) -> None:
        folder = place.inputs / self.command
        for number, (dataset, pair) in enumerate(self.pairs(place)):
            record = Record(version=self.version)
            with recording(record):
                output = external.SlideOutput(folder, number)
                if output.status is None:
                    raise UserError(why_job_ended(folder))
                record.cpu_seconds = output.cpu_seconds
                if output.status:
                    raise UserError(explain_exit(output.status, output.log))
                self.contract.write_result(output.estimate(self.contract, pair), result_path(place.output, dataset))
            write_record(record, place.output, dataset)
        raise_if_any_failed(place.output, self.slides)
