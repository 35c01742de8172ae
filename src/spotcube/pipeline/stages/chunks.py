"""A method on a large slide takes three steps: learn from the whole, estimate each chunk, and join the chunks."""

import pickle
from pathlib import Path
from typing import Any

import pandas as pd

from spotcube.errors import UserError
from spotcube.io.atomic import atomic_path
from spotcube.methods.base import Context, Estimate
from spotcube.methods.chunks import Packed, chunks_of, joined
from spotcube.methods.fitting import Fitted
from spotcube.methods.registry import package_version, short_name
from spotcube.pipeline.jobs import Code, Place, Stage
from spotcube.pipeline.records import (
    Record,
    cpu_seconds,
    one_line,
    peak_mb,
    raise_if_any_failed,
    read_record,
    recording,
    write_estimate,
    write_record,
)
from spotcube.pipeline.stages.batch import BatchStage
from spotcube.seeds import derive_seed

_MODEL, _POOL, _ANSWER = "model.pickle", "pool.pickle", "answer.pickle"
# The name of the record of a job that does one step.
_STEP = "step"


class Learn(BatchStage):
    """Its batch is one slide or one pool. It leaves each chunk in a file, so that no later job reads the whole."""

    phase = "method"
    contract: Code
    module: Code
    settings: dict[str, Any]
    seed: int
    gpu: bool
    n_chunks: int

    def run(self, place: Place) -> None:
        method, name, started = self.module.METHOD, short_name(self.module), cpu_seconds()
        (pool,) = self.pools(place)
        record = Record(version=package_version(method), startup_seconds=_seconds_since(started, place))
        with recording(record):
            context = Context(derive_seed(self.seed, name), place.scratch, self.gpu, place.cpus)
            model = Fitted(self.contract, method, method.settings.parse(self.settings), pool.pair, context)
            record.share, slide = model.share, model.shown(pool.pair)
            _save(model.learn(slide, derive_seed(self.seed, name, *pool.pairs)), place.output / _MODEL)
            _save(pool.outline(), place.output / _POOL)
            for number, chunk in enumerate(chunks_of(slide, self.n_chunks)):
                _save(Packed(chunk), place.output / _chunk_file(number))
        _end_step(record, started, place)


class EstimateChunk(Stage):
    phase = "chunk"
    module: Code
    learnt: str
    number: int

    def run(self, place: Place) -> None:
        record, started, folder = Record(), cpu_seconds(), place.inputs / self.learnt
        with recording(record):
            _require(read_record(folder, _STEP))
            spots = _load(folder / _chunk_file(self.number)).spots
            answer = _load(folder / _MODEL).estimate(spots) if spots.n_obs else (pd.DataFrame(), None)
            _save(tuple(answer), place.output / _ANSWER)
        _end_step(record, started, place)


class JoinChunks(Stage):
    """It writes what one job would have. If any chunk is missing it writes no table."""

    phase = "join"
    contract: Code
    datasets: list[str]
    learnt: str
    chunks: list[str]

    def run(self, place: Place) -> None:
        started = cpu_seconds()
        learning, *steps = (read_record(place.inputs / job, _STEP) for job in [self.learnt, *self.chunks])
        record = learning.model_copy()
        record.message = one_line(" ".join(dict.fromkeys(each.message for each in [learning, *steps])))
        with recording(record):
            _require(learning)
            for number, step in enumerate(steps, 1):
                _require(step, f"Chunk {number} of {len(steps)} failed. ")
            pool = _load(place.inputs / self.learnt / _POOL)
            answer, classes = joined(_load(place.inputs / job / _ANSWER) for job in self.chunks)
            estimate = Estimate(self.contract.checked_result(answer, pool.pair.slide, pool.pair.reference), classes)
        shared = sum(each.cpu_seconds or 0 for each in [learning, *steps]) + cpu_seconds() - started
        for dataset in self.datasets:
            own, started = record.model_copy(), cpu_seconds()
            if record.status == "ok":
                with recording(own):
                    write_estimate(self.contract, estimate, pool, dataset, place.output)
                startup = learning.startup_seconds or 0
                own.cpu_seconds = startup + (shared - startup) * pool.share_of(dataset) + cpu_seconds() - started
            own.peak_mb = max(peak_mb(), *(each.peak_mb or 0 for each in [learning, *steps]))
            write_record(own, place.output, dataset)
        raise_if_any_failed(place.output, self.datasets)


def _require(step: Record, which: str = "") -> None:
    if step.status == "failed":
        raise UserError(which + step.message)


def _end_step(record: Record, started: float, place: Place) -> None:
    """Only the first step is charged a start-up, so that the cost is that of one job."""
    record.cpu_seconds = _seconds_since(started, place) if record.startup_seconds else cpu_seconds() - started
    record.peak_mb = peak_mb()
    write_record(record, place.output, _STEP)
    raise_if_any_failed(place.output, [_STEP])


def _seconds_since(started: float, place: Place) -> float:
    return place.startup_seconds + cpu_seconds() - started


def _chunk_file(number: int) -> str:
    return f"chunks/{number}.pickle"


def _save(value: object, path: Path) -> None:
    with atomic_path(path) as partial, partial.open("wb") as file:
        pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)


def _load(path: Path) -> Any:
    with path.open("rb") as file:
        return pickle.load(file)
