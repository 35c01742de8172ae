"""Run one method, with one reference, on a batch of slides."""

import importlib
import json
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import Any, ClassVar

import pandas as pd

from spotcube.errors import UserError
from spotcube.io.datasets import read_dataset
from spotcube.methods.base import Context, Method
from spotcube.methods.fitting import Fitted, Pair, pair_up
from spotcube.methods.registry import load_contract, method_module, package_version
from spotcube.pipeline.jobs import PartlyFailedError, Phase, Place, Stage
from spotcube.pipeline.records import (
    Record,
    cpu_seconds,
    peak_mb,
    read_record,
    recording,
    result_path,
    write_record,
)
from spotcube.pipeline.workload import Batch, Reference
from spotcube.seeds import derive_seed


class BatchStage(Stage):
    task: str
    reference: Reference
    slides: dict[str, str]
    """Files, by dataset."""

    def pairs(self, place: Place) -> Iterator[tuple[str, Pair]]:
        reference = read_dataset(place.inputs / self.reference.file) if self.reference.file else None
        gene_map = (
            json.loads((place.inputs / self.reference.gene_map).read_bytes()) if self.reference.gene_map else None
        )
        for dataset, file in self.slides.items():
            yield dataset, pair_up(reference, read_dataset(place.inputs / file), gene_map)

    def raise_if_any_failed(self, place: Place) -> None:
        if failed := [name for name in self.slides if read_record(place.output, name).status == "failed"]:
            raise PartlyFailedError(f"failed on {len(failed)} of {len(self.slides)} slides")


def on_batch(task: str, batch: Batch) -> dict[str, Any]:
    """The fields of a BatchStage."""
    return {"task": task, "reference": batch.reference, "slides": {slide.name: slide.file for slide in batch.slides}}


class _Fit:
    """One attempt to fit a model, and the slides that share its cost. A failed fit is not tried again."""

    def __init__(self, fit: Callable[[], Fitted]) -> None:
        self.served: dict[str, Record] = {}
        self.outcome = Record()
        started = cpu_seconds()
        with recording(self.outcome):
            self.model = fit()
            self.outcome.share = self.model.share
        self.seconds = cpu_seconds() - started


class RunMethod(BatchStage):
    phase: ClassVar[Phase] = "method"
    module: str
    settings: dict[str, Any]
    seed: int
    gpu: bool

    def run(self, place: Place) -> None:
        method: Method = importlib.import_module(method_module(self.task, self.module)).METHOD
        settings = method.settings.parse(self.settings)
        context = Context(derive_seed(self.seed, self.module), place.scratch, self.gpu, place.cpus)
        fits: dict[Hashable, _Fit] = {}
        for dataset, pair in self.pairs(place):
            if pair.model_key not in fits:
                fits[pair.model_key] = _Fit(partial(Fitted, method, settings, pair, context))
            fit = fits[pair.model_key]
            record = fit.served[dataset] = fit.outcome.model_copy(update={"version": package_version(method)})
            started = cpu_seconds()
            if record.status == "ok":
                with recording(record):
                    result = self.estimate(
                        fit.model, pair, dataset, derive_seed(self.seed, self.module, dataset), place
                    )
                    load_contract(self.task).write_result(result, result_path(place.output, dataset))
            costs = self.members_records(dataset, place)
            record.cpu_seconds = cpu_seconds() - started + sum(cost.cpu_seconds or 0 for cost in costs)
            record.peak_mb = max([peak_mb(), *(cost.peak_mb or 0 for cost in costs)])
            # Written now as well, in case the job is killed on a later slide.
            write_record(record, place.output, dataset)
        for fit in fits.values():
            for dataset, record in fit.served.items():
                record.cpu_seconds = (record.cpu_seconds or 0) + fit.seconds / len(fit.served)
                write_record(record, place.output, dataset)
        self.raise_if_any_failed(place)

    def estimate(self, model: Fitted, pair: Pair, dataset: str, seed: int, place: Place) -> pd.DataFrame:
        return model.predict(pair, seed)

    def members_records(self, dataset: str, place: Place) -> list[Record]:
        return []


class Combine(RunMethod):
    """A method that is made from the results of others, which it reuses, and whose cost it counts as its own."""

    phase = "derive"
    members: dict[str, dict[str, str]]
    """Jobs, by member and dataset."""

    def estimate(self, model: Fitted, pair: Pair, dataset: str, seed: int, place: Place) -> pd.DataFrame:
        results = {}
        for member, jobs in self.members.items():
            folder = place.inputs / jobs[dataset]
            if (record := read_record(folder, dataset)).status == "failed":
                raise UserError(f"It needs {member}, which failed: {record.message}")
            results[member] = load_contract(self.task).read_result(result_path(folder, dataset))
        return model.combine(pair, results)

    def members_records(self, dataset: str, place: Place) -> list[Record]:
        return [read_record(place.inputs / jobs[dataset], dataset) for jobs in self.members.values()]
