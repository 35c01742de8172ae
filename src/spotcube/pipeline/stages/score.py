"""Score every method on a batch of slides."""

import json

from spotcube.io.atomic import write_text
from spotcube.io.datasets import read_dataset
from spotcube.pipeline.jobs import Code, Place, Stage
from spotcube.pipeline.records import read_record, result_path
from spotcube.pipeline.slides import Slide

SCORES = "scores.json"


class Score(Stage):
    phase = "score"
    contract: Code
    scorer: Code
    slides: list[Slide]
    estimates: dict[str, dict[str, str]]
    """Jobs, by method and dataset."""
    new_labels: dict[str, str]

    def run(self, place: Place) -> None:
        rows = []
        for slide in self.slides:
            data = read_dataset(place.inputs / slide.file)
            for method, jobs in self.estimates.items():
                folder = place.inputs / jobs[slide.name]
                row = {"dataset": slide.name, "scenario": slide.scenario, "replicate": str(slide.replicate)}
                row |= {"reference": slide.reference.name, "method": method}
                if read_record(folder, slide.name).status == "ok":
                    estimate = self.contract.read_result(result_path(folder, slide.name))
                    row |= self.scorer.score_slide(data, estimate, self.new_labels)
                rows.append(row)
        write_text(place.output / SCORES, json.dumps(rows))
