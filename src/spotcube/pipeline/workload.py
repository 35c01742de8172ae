"""What a mode hands to the plan: slides, their references, and what the user should know of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import BaseModel

SLIDES_PER_JOB = 10

Item = TypeVar("Item")


class Reference(BaseModel):
    name: str
    file: str
    types: list[str]
    gene_map: str | None = None


class Slide(BaseModel):
    name: str
    scenario: str
    replicate: int
    file: str
    has_truth: bool = True
    has_coordinates: bool = True


@dataclass(frozen=True)
class Batch:
    """Slides that may share a job."""

    label: str
    reference: Reference
    slides: list[Slide]


@dataclass
class Workload:
    batches: list[Batch] = field(default_factory=list)
    summaries: list[dict[str, Any]] = field(default_factory=list)
    # What limits the run's conclusions. Shown before the work starts, and at the top of the report.
    caveats: list[str] = field(default_factory=list)
    # Jobs whose PUBLISHED folder goes into the results.
    extras: list[str] = field(default_factory=list)

    @property
    def slides(self) -> list[Slide]:
        return list({slide.name: slide for batch in self.batches for slide in batch.slides}.values())


def in_chunks(items: Sequence[Item], size: int | None) -> list[Sequence[Item]]:
    size = size or SLIDES_PER_JOB
    return [items[start : start + size] for start in range(0, len(items), size)]
