"""Score every method on a batch of slides."""

import json

from spotcube.io.atomic import write_text
from spotcube.io.datasets import read_dataset
from spotcube.methods.registry import load_contract
from spotcube.pipeline.jobs import Place, Stage
from spotcube.pipeline.records import read_record, result_path
from spotcube.pipeline.tasks import TASKS
from spotcube.pipeline.workload import Slide

SCORES = "scores.json"


class Score(Stage):
    phase = "score"
    task: str
    reference: str
    slides: list[Slide]
    results: dict[str, dict[str, str]]
    """Jobs, by entrant and dataset."""
    new_labels: dict[str, str]

    def run(self, place: Place) -> None:
        scoring, contract = TASKS[self.task].scoring, load_contract(self.task)
        rows = []
        for slide in self.slides:
            data = read_dataset(place.inputs / slide.file)
            for method, jobs in self.results.items():
                folder = place.inputs / jobs[slide.name]
                row = {"task": self.task, "dataset": slide.name, "scenario": slide.scenario}
                row |= {"replicate": str(slide.replicate), "reference": self.reference, "method": method}
                if read_record(folder, slide.name).status == "ok":
                    result = contract.read_result(result_path(folder, slide.name))
                    row |= scoring.score_slide(data, result, self.new_labels)
                rows.append(row)
        write_text(place.output / SCORES, json.dumps(rows))
