"""What a task says about each of its metrics."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Metric:
    name: str
    meaning: str
    higher_is_better: bool = True
    bounds: tuple[float, float] = (0.0, 1.0)


@dataclass(frozen=True)
class Scorecard:
    """A task's metrics, and which of them make its rankings."""

    metrics: tuple[Metric, ...]
    # Each gets a rank of its own in ranking.tsv.
    headline: tuple[str, ...]
    tie_break: str
    # The four whose ranks make scCube's AS.
    rank_score: tuple[str, ...]

    def __getitem__(self, name: str) -> Metric:
        return next(metric for metric in self.metrics if metric.name == name)
