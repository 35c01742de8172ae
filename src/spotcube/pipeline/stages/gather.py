"""From the jobs' outputs to a folder of results with a ranking, and the advice that follows from it."""

import json
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self

import pandas as pd
from pydantic import BaseModel

from spotcube.io import layout
from spotcube.io.atomic import copy_file, write_text
from spotcube.io.results import write_table
from spotcube.pipeline.chosen_method import ChosenMethod
from spotcube.pipeline.jobs import ADVICE, PUBLISHED, Place, Stage
from spotcube.pipeline.rankings import write_rankings
from spotcube.pipeline.records import classes_path, read_record, result_path
from spotcube.pipeline.slides import Slide
from spotcube.pipeline.stages.score import SCORES
from spotcube.report.outcome import Outcome
from spotcube.tasks.base import Annotations
from spotcube.tasks.registry import TASKS
from spotcube.tasks.results import ALL_SPOTS, SUBSET
from spotcube.tasks.sweep import Sweep

_COSTS = {"cpu_seconds": 3, "peak_mb": 1, "startup_seconds": 3}
_COPIES_AT_ONCE = 4


class DescribedMethod(BaseModel):
    name: str
    implementation: str
    share: str | None
    citation: str
    members: list[str]
    built_on: list[str]
    """The method that it is a variant of, or itself, and then all that this is made from."""

    @classmethod
    def of(cls, chosen: ChosenMethod) -> Self:
        return cls(
            name=chosen.name,
            implementation=chosen.method.implementation,
            share=chosen.method.share,
            citation=str(chosen.method.citation),
            members=[member.name for member in chosen.members],
            built_on=[each.method.name for each in chosen.with_members()][::-1],
        )


class MethodRun(BaseModel):
    job: str
    settings: str
    """As JSON."""
    on_subset: bool = False
    if_advised: list[str] = []
    """As its job's."""


class Gather(Stage):
    task: str
    methods: list[DescribedMethod]
    runs: list[tuple[Slide, dict[str, MethodRun]]]
    """Each slide with each of its references, and by method what ran on it."""
    later_runs: Sequence[tuple[Slide, dict[str, MethodRun]]] = ()
    """What may run on every spot of those slides whose `runs` are on a subset."""
    scores: list[str]
    published: dict[str, list[str]]
    summaries: list[dict[str, Any]]
    caveats: list[str]
    annotations: Annotations
    pools_slides: bool
    sweep: Sweep | None

    @property
    def slides(self) -> list[Slide]:
        return [slide for slide, _ in self.runs if slide.is_main]

    @property
    def all_runs(self) -> list[tuple[Slide, dict[str, MethodRun]]]:
        return [*self.runs, *self.later_runs]

    def estimate_file(self, slide: Slide, method: str, run: MethodRun) -> str:
        folder = layout.SUBSET if run.on_subset else TASKS[self.task].results_folder
        return layout.result(folder, slide.name, method, None if slide.is_main else slide.reference.name)

    def gather(self, place: Place, folder: Path, slide_files: dict[str, str], advised: str = "") -> None:
        """Copy what the jobs made, and write the table of runs and the record of the run."""
        self._settle_shares(place)
        # One copy goes on while another waits for the disk.
        with ThreadPoolExecutor(_COPIES_AT_ONCE) as pool:
            sources = [place.inputs / file for file in slide_files.values()]
            list(pool.map(copy_file, sources, [folder / layout.dataset(name) for name in slide_files]))
        for job, names in self.published.items():
            for name in names:
                copy_file(place.inputs / job / PUBLISHED / name, folder / name)
        table = pd.DataFrame(self._copied_runs(place, folder, advised)).astype(dict.fromkeys(_COSTS, float))
        # Start-up varies by more than a quick method's whole work, so those that start alike are charged alike.
        alike = table[table["implementation"].isin(("spotcube", "control"))].groupby(["dataset", "reference", "scope"])
        luck = (table["startup_seconds"] - alike["startup_seconds"].transform("median")).fillna(0)
        table[["cpu_seconds", "startup_seconds"]] = table[["cpu_seconds", "startup_seconds"]].sub(luck, axis=0)
        table = table.round(_COSTS)
        write_table(table if SUBSET in set(table["scope"]) else table.drop(columns="scope"), folder / layout.RUNS)
        write_json(self._described(), folder / layout.RUN)

    def ranked(self, place: Place, folder: Path) -> Outcome:
        results = Outcome(folder)
        if self.scores:
            files = [place.inputs / job / SCORES for job in self.scores]
            write_rankings(results, [row for file in files for row in json.loads(file.read_bytes())])
        return results

    def _settle_shares(self, place: Place) -> None:
        """Label each method with what it gave on the main references, which may not be what it declares."""
        for method in self.methods:
            jobs = {slide.name: runs[method.name].job for slide, runs in self.runs if slide.is_main}
            if given := {read_record(place.inputs / job, dataset).share for dataset, job in jobs.items()} - {None}:
                method.share = given.pop() if len(given) == 1 else "mixed"

    def _copied_runs(self, place: Place, folder: Path, advised: str) -> Iterator[dict[str, Any]]:
        methods = {method.name: method for method in self.methods}
        for slide, runs in self.all_runs:
            for name, run in runs.items():
                if run.if_advised and advised not in run.if_advised:
                    continue
                method, record = methods[name], read_record(job_folder := place.inputs / run.job, slide.name)
                if record.status == "ok":
                    copy_file(result_path(job_folder, slide.name), folder / self.estimate_file(slide, name, run))
                if slide.is_main and not run.on_subset and (classes := classes_path(job_folder, slide.name)).exists():
                    copy_file(classes, folder / layout.classes(slide.name, name))
                yield {
                    "dataset": slide.name,
                    "method": name,
                    **record.model_dump(include={"status", "message"}),
                    "implementation": method.implementation,
                    "version": record.version,
                    "settings": run.settings,
                    **record.model_dump(include={"cpu_seconds", "peak_mb"}),
                    **({"share": record.share or method.share} if method.share else {}),
                    "reference": slide.reference.name,
                    "startup_seconds": record.startup_seconds,
                    "scope": SUBSET if run.on_subset else ALL_SPOTS,
                }

    def _described(self) -> dict[str, Any]:
        return {
            "format_version": layout.FORMAT_VERSION,
            "results_folder": TASKS[self.task].results_folder,
            **self.model_dump(mode="json", include={"task", "summaries", "caveats", "pools_slides", "sweep"}),
            **self.annotations.model_dump(mode="json"),
            layout.METHODS_KEY: [method.model_dump() for method in self.methods],
            "slides": [slide.described() for slide in self.slides],
            # A whole reference comes before its splits, which may have fewer types.
            "types": {slide.reference.name: slide.reference.types for slide, _ in reversed(self.runs)},
            "other_references": list(dict.fromkeys(each.reference.name for each, _ in self.runs if not each.is_main)),
        }


class Advise(Gather):
    """Names the method that the report will advise, which can then run on every spot of the large slides."""

    phase = "advise"

    def run(self, place: Place) -> None:
        self.gather(place, place.scratch, {slide.name: slide.on_subset().file for slide in self.slides})
        results = self.ranked(place, place.scratch)
        write_text(place.output / ADVICE, (results.fitting_slides and results.best_method) or "")


def write_json(content: object, path: Path) -> None:
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False) + "\n")
