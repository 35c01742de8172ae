"""What a mode hands to the plan: slides, their references, and what the user should know of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from anndata import AnnData
from pydantic import BaseModel

SLIDES_PER_JOB = 10

Item = TypeVar("Item")


class Reference(BaseModel):
    name: str
    file: str
    types: list[str]
    gene_map: str | None = None


NO_REFERENCE = Reference(name="none", file="", types=[])


class Slide(BaseModel):
    name: str
    scenario: str
    replicate: int
    file: str
    has_truth: bool = True
    has_coordinates: bool = True
    n_genes: int = 0
    """Those that have counts in both it and its reference, in a task that poses problems."""
    split: int | None = None
    """Which halving of the cells it was simulated from."""
    resembles: str | None = None
    """The real slide that it was made to be like."""
    # What the analyses group slides by.
    kind: Literal["gold", "silver"] | None = None
    pattern: str | None = None
    cells_per_spot: float | None = None
    size: tuple[int, int] | None = None


@dataclass(frozen=True)
class Batch:
    """Slides that may share a job."""

    label: str
    reference: Reference
    slides: list[Slide]
    # The methods' settings, unless the user names a preset.
    preset: str | None = None
    # False for the slides' runs with `other_references`, which are not ranked.
    is_main: bool = True


@dataclass
class Workload:
    batches: list[Batch] = field(default_factory=list)
    summaries: list[dict[str, Any]] = field(default_factory=list)
    # What limits the run's conclusions. Shown before the work starts, and at the top of the report.
    caveats: list[str] = field(default_factory=list)
    # Jobs whose PUBLISHED folder goes into the results.
    extras: list[str] = field(default_factory=list)
    # For each set of genes, a slide or the cells that slides are made of, to check other references against.
    specimens: dict[tuple[str, ...], AnnData] = field(default_factory=dict)
    may_merge_batches: bool = True

    @property
    def slides(self) -> list[Slide]:
        return [slide for batch in self.batches if batch.is_main for slide in batch.slides]


def in_chunks(items: Sequence[Item], size: int | None) -> list[Sequence[Item]]:
    size = size or SLIDES_PER_JOB
    return [items[start : start + size] for start in range(0, len(items), size)]
