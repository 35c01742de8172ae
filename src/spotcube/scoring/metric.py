"""What a task says about each of its metrics."""

from dataclasses import dataclass, replace
from typing import Self

import pandas as pd


@dataclass(frozen=True)
class Metric:
    name: str
    meaning: str
    higher_is_better: bool = True
    bounds: tuple[float, float] = (0.0, 1.0)

    @property
    def direction(self) -> str:
        return f"{'higher' if self.higher_is_better else 'lower'} is better"


@dataclass(frozen=True)
class Scorecard:
    """A task's metrics, and which of them make its rankings."""

    metrics: tuple[Metric, ...]
    # Each gets a rank of its own in ranking.tsv.
    headline: tuple[str, ...]
    tie_break: str
    # Those whose ranks make scCube's AS.
    rank_score: tuple[str, ...]
    # Beside the headline in ranking.tsv, with no rank.
    also_shown: tuple[str, ...] = ()
    # What ranks the methods where no slide has the truth that the headline needs.
    stand_ins: tuple[str, ...] = ()

    def suited_to(self, metrics: pd.DataFrame) -> Self:
        if not self.stand_ins or metrics[list(self.headline)].notna().any(axis=None):
            return self
        names = self.stand_ins
        return replace(self, headline=names, tie_break=names[0], rank_score=names, also_shown=())

    def __getitem__(self, name: str) -> Metric:
        return next(metric for metric in self.metrics if metric.name == name)
