"""A folder of results, read back. Findings, analyses and the report are made from this alone."""

import json
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from anndata import AnnData

from spotcube.errors import UserError
from spotcube.io import layout
from spotcube.io.datasets import read_dataset, read_outline
from spotcube.io.results import MISSING
from spotcube.scoring.metric import Scorecard
from spotcube.tasks.sweep import Sweep

if TYPE_CHECKING:
    from spotcube.tasks.base import Task

_TEXT_COLUMNS = (
    *("task", "dataset", "scenario", "reference", "method", "implementation", "share"),
    *("status", "message", "version", "settings", "cannot_tell_from"),
    *("celltype", "verdict", "reason", "confused_with", "merge_into"),
    *("sample", "region", "condition_1", "condition_2", "test"),
    *("factor", "basis", "gene", "required"),
    *("not_better", "rare_type", "first", "second", "scope"),
)
_OPTIONAL_TEXT = ("condition", "subject")
_LARGE_FILE, _MOST_KEPT = 5_000_000, 6
# The `scope` of a method's run, in a table of runs that has some on a subset.
ALL_SPOTS, SUBSET = "all", "subset"


def read_run(folder: Path) -> dict[str, Any]:
    if not (folder / layout.RUN).exists():
        raise UserError(f"{folder} holds no results: it has no {layout.RUN}. Name the outdir of a finished run.")
    run = json.loads((folder / layout.RUN).read_bytes())
    if run["format_version"] > layout.FORMAT_VERSION:
        raise UserError(f"{folder}: written by a newer spotcube. Upgrade spotcube to open it.")
    return run


class Results:
    def __init__(self, folder: Path, task: "Task") -> None:
        self.folder, self.task, self.run = folder, task, read_run(folder)
        self._written = (folder / layout.RUN).stat().st_mtime_ns
        # A million spots take seconds to read, and are asked for many times.
        self._read_large = lru_cache(_MOST_KEPT)(task.methods.contract.read_result)
        self._outlines: dict[str, AnnData] = {}

    def path(self, name: str) -> Path:
        """Files are read when they are needed, by which time another run may have replaced them."""
        if not (record := self.folder / layout.RUN).exists() or record.stat().st_mtime_ns != self._written:
            raise UserError(f"The results in {self.folder} have been replaced or removed since they were opened.")
        return self.folder / name

    @cached_property
    def card(self) -> Scorecard:
        card = self.task.scorer.SCORECARD
        return card.suited_to(self.metrics) if self.is_scored else card

    @property
    def is_scored(self) -> bool:
        return self.has(layout.RANKING)

    @cached_property
    def params(self) -> dict[str, Any]:
        return self.json(layout.PARAMS)

    @cached_property
    def runs(self) -> pd.DataFrame:
        return self.table(layout.RUNS)

    @cached_property
    def slides(self) -> pd.DataFrame:
        """What the plan knew of each, by dataset. Each factor of its simulation is a column."""
        return pd.DataFrame(self.run["slides"]).set_index("name")

    def factor(self, name: str) -> pd.Series:
        """By dataset, and NaN for a slide that lacks it."""
        return self.slides.reindex(columns=[name])[name]

    @cached_property
    def sweep(self) -> Sweep | None:
        return Sweep.model_validate(self.run["sweep"]) if self.run.get("sweep") else None

    @property
    def splits(self) -> pd.Series:
        return self.factor("split")

    @property
    def described_methods(self) -> list[dict[str, Any]]:
        return self.run[layout.METHODS_KEY]

    @property
    def gold_scenarios(self) -> set[str]:
        """Those whose slides are fields of real tissue. They are scored by their mean, and others by their median."""
        return {slide["scenario"] for slide in self.run["slides"] if slide.get("kind") == "gold"}

    @property
    def given_slides(self) -> list[str]:
        """The user's own."""
        return [slide["name"] for slide in self.run["slides"] if slide.get("origin") == "given"]

    @property
    def advised_slides(self) -> list[str]:
        """The real slides that others were simulated to resemble."""
        return list(dict.fromkeys(filter(None, (slide.get("resembles") for slide in self.run["slides"]))))

    @cached_property
    def misfits(self) -> dict[str, str]:
        """By dataset, a sentence for each real slide that its reference does not fit."""
        return self.task.diagnosis.misfits(self) if self.task.diagnosis else {}

    @property
    def fitting_slides(self) -> list[str]:
        """Those of the advised slides on which advice can be given."""
        return [name for name in self.advised_slides if name not in self.misfits]

    @cached_property
    def best_method(self) -> str | None:
        """The error to expect on the real slide decides among the contenders."""
        if len(self.contenders) < 2:
            return next(iter(self.contenders), None)
        errors = self.ranking.set_index("method").loc[self.contenders, "predicted_jsd"]
        return errors.sort_values(kind="stable").index[0]

    @cached_property
    def contenders(self) -> list[str]:
        """The first in the ranking that is no control, has a score, and did not fail on a slide that needs advice.

        In a run that gives advice, also those like it that the ranking cannot tell from it.
        """
        if not self.is_scored:
            return []
        runs, slides = self.main_rows(self.runs), self.fitting_slides or self.advised_slides
        failed = runs[(runs["status"] == "failed") & runs["dataset"].isin(slides)]
        usable = set(self.metrics.dropna(subset="AS")["method"]) - set(failed["method"])
        ranking = self.ranking.set_index("method").loc[[name for name in self.real_methods if name in usable]]
        if ranking.empty or "predicted_jsd" not in ranking:
            return list(ranking.index[:1])
        tied = ranking.index.isin([ranking.index[0], *ranking["cannot_tell_from"].iloc[0].split(", ")])
        return list(ranking.index[tied])

    @property
    def derived(self) -> list[str]:
        return [each["name"] for each in self.described_methods if each.get("members")]

    @cached_property
    def metrics(self) -> pd.DataFrame:
        return self.ranked_rows(self.table(layout.METRICS))

    def ranked_rows(self, table: pd.DataFrame) -> pd.DataFrame:
        """Each slide with its main reference. Lookalikes of a slide that gets no advice do not sway that on others."""
        table = self.main_rows(table)
        if not self.fitting_slides:
            return table
        return table[~table["dataset"].map(self.slides["resembles"]).isin(self.misfits)]

    def main_rows(self, table: pd.DataFrame) -> pd.DataFrame:
        """Each slide with its main reference, and on the spots that all methods had."""
        table = self.without_later_runs(table)
        return table[table["reference"] == table["dataset"].map(self.slides["reference"])]

    def without_later_runs(self, table: pd.DataFrame) -> pd.DataFrame:
        if "scope" not in table:
            return table
        return table[(table["scope"] == SUBSET) | ~table["dataset"].isin(self.subset_slides)]

    @cached_property
    def subset_slides(self) -> list[str]:
        """The large slides on which the methods were compared on a subset of the spots."""
        runs = self.runs
        return list(runs.loc[runs["scope"] == SUBSET, "dataset"].unique()) if "scope" in runs else []

    @cached_property
    def ranking(self) -> pd.DataFrame:
        return self.table(layout.RANKING)

    @property
    def methods(self) -> list[str]:
        """Best first, where there is a ranking."""
        return list(self.ranking["method"]) if self.is_scored else [each["name"] for each in self.described_methods]

    def slide(self, dataset: str) -> AnnData:
        return read_dataset(self.path(layout.dataset(dataset)))

    def outline(self, dataset: str) -> AnnData:
        """The slide with each spot's total in place of its counts. It is read once and shared, so do not change it."""
        if dataset not in self._outlines:
            self._outlines[dataset] = read_outline(self.path(layout.dataset(dataset)))
        return self._outlines[dataset]

    @property
    def real_methods(self) -> list[str]:
        controls = [each["name"] for each in self.described_methods if each["implementation"] == "control"]
        return [name for name in self.methods if name not in controls]

    def estimate(self, dataset: str, method: str, other_reference: str | None = None) -> pd.DataFrame | None:
        """For every spot. None if the method failed on this slide, or ran only on a subset of it."""
        return self._read_estimate(layout.result(self.run["results_folder"], dataset, method, other_reference))

    def estimates(self, dataset: str, other_reference: str | None = None) -> dict[str, pd.DataFrame]:
        """By method, for those that have one."""
        found = {name: self.estimate(dataset, name, other_reference) for name in self.methods}
        return {name: result for name, result in found.items() if result is not None}

    def compared(self, dataset: str, other_reference: str | None = None) -> dict[str, pd.DataFrame]:
        """The same on the spots that all methods had, which on a large slide may be a subset."""
        if dataset not in self.subset_slides:
            return self.estimates(dataset, other_reference)
        files = {name: layout.result(layout.SUBSET, dataset, name, other_reference) for name in self.methods}
        return {name: result for name, file in files.items() if (result := self._read_estimate(file)) is not None}

    def fullest(self, dataset: str, method: str) -> pd.DataFrame | None:
        """A method's estimate for every spot, or else for the subset."""
        estimate = self.estimate(dataset, method)
        return self._read_estimate(layout.result(layout.SUBSET, dataset, method)) if estimate is None else estimate

    def _read_estimate(self, name: str) -> pd.DataFrame | None:
        if not (path := self.path(name)).exists():
            return None
        if path.stat().st_size > _LARGE_FILE:
            return self._read_large(path).copy()
        return self.task.methods.contract.read_result(path)

    def has(self, name: str) -> bool:
        return self.path(name).exists()

    def table(self, name: str) -> pd.DataFrame:
        """A name such as `007` or `NA` stays text."""
        if not self.has(name):
            raise UserError(f"This run has no {name}.")
        table = pd.read_csv(self.path(name), sep="\t", dtype=str, na_filter=False)
        numbers = [column for column in table if column not in (*_TEXT_COLUMNS, *_OPTIONAL_TEXT)]
        # The column `share` names a kind of share, except where it holds one.
        numbers += ["share"] * (name == layout.COMPOSITION)
        table = table.assign(
            **{name: table[name].mask(table[name] == MISSING) for name in _OPTIONAL_TEXT if name in table}
        )
        return table.assign(
            **{column: pd.to_numeric(table[column].mask(table[column] == MISSING)) for column in numbers}
        )

    def json(self, name: str) -> Any:
        return json.loads(self.path(name).read_bytes())
