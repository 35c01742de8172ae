"""The last job: gather every result, rank the methods, write the report, and publish it all."""

import importlib.metadata
import json
import platform
import shutil
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import BaseModel

from spotcube import __version__
from spotcube.io.atomic import atomic_path, write_text
from spotcube.io.results import write_table
from spotcube.pipeline.jobs import CLOSING, NUMERIC_PACKAGES, PUBLISHED, Place, Stage
from spotcube.pipeline.publish import publishing
from spotcube.pipeline.records import read_record, result_path
from spotcube.pipeline.stages.score import SCORES
from spotcube.pipeline.tasks import TASKS
from spotcube.pipeline.workload import Reference, Slide
from spotcube.report import layout
from spotcube.report.answer import answer
from spotcube.report.outcome import Outcome
from spotcube.report.page import write_report
from spotcube.scoring.ranking import SLIDE_KEYS, rank_methods, rank_score, scenario_scores
from spotcube.scoring.uncertainty import rank_intervals

_KEYS = ["task", "dataset", "scenario", "replicate", "reference", "method"]


class Entry(BaseModel):
    name: str
    implementation: str
    share: str | None
    citation: str
    members: list[str]


class Results(BaseModel):
    reference: Reference
    is_main: bool
    slides: list[Slide]
    settings: dict[str, dict[str, Any]]
    jobs: dict[str, dict[str, str]]
    """By entrant and dataset."""


class Report(Stage):
    phase = "report"
    task: str
    outdir: Path
    params: dict[str, Any]
    entrants: list[Entry]
    results: list[Results]
    scores: list[str]
    extras: list[str]
    summaries: list[dict[str, Any]]
    caveats: list[str]
    new_labels: dict[str, str]
    expected: dict[str, Any]

    def run(self, place: Place) -> None:
        with publishing(self.outdir, last=layout.REPORT) as folder:
            self._settle_shares(place)
            runs = self._gather_results(place, folder)
            write_table(runs, folder / layout.RUNS)
            if self.scores:
                self._write_scores(place, folder)
            for published in (place.inputs / job / PUBLISHED for job in self.extras):
                for path in filter(Path.is_file, published.rglob("*")):
                    _copy(path, folder / path.relative_to(published))
            self._describe_run(folder)
            outcome = Outcome(folder)
            if findings := getattr(outcome.pictures, "write_findings", None):
                findings(outcome)
            finding = answer(outcome)
            write_report(folder)
        failures = runs[runs["status"] == "failed"].groupby("method", sort=False)["message"]
        lines = [
            f"{method} failed on {len(messages)} of {len(runs) // len(self.entrants)} slides: {messages.iloc[0]}"
            for method, messages in failures
        ]
        write_text(place.output / CLOSING, "\n".join([*lines, finding, f"Report: {self.outdir / layout.REPORT}"]))

    def _settle_shares(self, place: Place) -> None:
        """Label each entrant with what it gave on the main references, which may not be what it declares."""
        for entrant in self.entrants:
            jobs = [each for results in self.results if results.is_main for each in results.jobs[entrant.name].items()]
            if given := {read_record(place.inputs / job, dataset).share for dataset, job in jobs} - {None}:
                entrant.share = given.pop() if len(given) == 1 else "mixed"

    def _gather_results(self, place: Place, folder: Path) -> pd.DataFrame:
        rows = []
        for results in self.results:
            other = None if results.is_main else results.reference.name
            for slide in results.slides:
                if results.is_main:
                    _copy(place.inputs / slide.file, folder / layout.dataset(slide.name))
                for entrant in self.entrants:
                    job_folder = place.inputs / results.jobs[entrant.name][slide.name]
                    record = read_record(job_folder, slide.name)
                    if record.status == "ok":
                        target = layout.result(TASKS[self.task].results_folder, slide.name, entrant.name, other)
                        _copy(result_path(job_folder, slide.name), folder / target)
                    rows.append(
                        {
                            "dataset": slide.name,
                            "method": entrant.name,
                            **record.model_dump(include={"status", "message"}),
                            "implementation": entrant.implementation,
                            "version": record.version,
                            "settings": json.dumps(results.settings[entrant.name]),
                            **record.model_dump(include={"cpu_seconds", "peak_mb"}),
                            **({"share": record.share or entrant.share} if entrant.share else {}),
                            "reference": results.reference.name,
                        }
                    )
        return (
            pd.DataFrame(rows).astype({"cpu_seconds": float, "peak_mb": float}).round({"cpu_seconds": 3, "peak_mb": 1})
        )

    def _write_scores(self, place: Place, folder: Path) -> None:
        card = TASKS[self.task].scoring.SCORECARD
        rows = pd.DataFrame(
            [row for job in self.scores for row in json.loads((place.inputs / job / SCORES).read_bytes())]
        )
        # Jobs go by split, but readers go by scenario.
        order = pd.DataFrame(
            {"scenario": pd.factorize(rows["scenario"])[0], "replicate": rows["replicate"].astype(int)}
        )
        rows = rows.loc[order.sort_values(list(order), kind="stable").index].reset_index(drop=True)
        names = [metric.name for metric in card.metrics]
        metrics = rows.reindex(columns=[*_KEYS, *names])
        card = card.suited_to(metrics)
        metrics["AS"] = rank_score(metrics, card)
        metrics = metrics.join(rows.drop(columns=metrics.columns, errors="ignore").astype("Int64"))
        labels = pd.DataFrame([entrant.model_dump() for entrant in self.entrants]).set_index("name")
        slides = pd.DataFrame(self._slides())
        main = metrics.merge(slides.rename(columns={"name": "dataset"})[SLIDE_KEYS])
        gold = set(slides.loc[slides["kind"] == "gold", "scenario"])
        intervals = rank_intervals(main, card, slides.set_index("name")["split"], gold)
        tables = {
            layout.METRICS: metrics,
            layout.SCENARIOS: scenario_scores(main, card, gold),
            layout.RANKING: rank_methods(main, card, gold).join(intervals, on="method"),
        }
        for name, table in tables.items():
            table = table.join(labels[["implementation", "share"]].dropna(axis=1), on="method")
            write_table(table.assign(task=self.task)[list(dict.fromkeys(["task", *table.columns]))], folder / name)

    def _slides(self) -> list[dict[str, Any]]:
        return [
            slide.model_dump(mode="json", exclude={"file"}) | {"reference": results.reference.name}
            for results in self.results
            if results.is_main
            for slide in results.slides
        ]

    def _describe_run(self, folder: Path) -> None:
        versions = {"spotcube": __version__, "python": platform.python_version()}
        versions |= {package: importlib.metadata.version(package) for package in NUMERIC_PACKAGES}
        run = {
            "format_version": layout.FORMAT_VERSION,
            "results_folder": TASKS[self.task].results_folder,
            **self.model_dump(
                mode="json", include={"task", "entrants", "summaries", "caveats", "new_labels", "expected"}
            ),
            "slides": self._slides(),
            # A whole reference comes before its splits, which may have fewer types.
            "types": {results.reference.name: results.reference.types for results in reversed(self.results)},
            "other_references": list(dict.fromkeys(each.reference.name for each in self.results if not each.is_main)),
        }
        for name, content in {layout.RUN: run, layout.PARAMS: self.params, layout.VERSIONS: versions}.items():
            write_text(folder / name, json.dumps(content, indent=2, ensure_ascii=False) + "\n")


def _copy(source: Path, target: Path) -> None:
    with atomic_path(target) as partial:
        shutil.copyfile(source, partial)
