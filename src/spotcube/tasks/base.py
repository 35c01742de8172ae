"""What every task declares. Planning, ranking and the report know a task by this alone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import pandas as pd
from anndata import AnnData
from pydantic import BaseModel

from spotcube.citations import Passage
from spotcube.figures.blocks import Block, Section
from spotcube.methods.fitting import Pair
from spotcube.methods.pooling import Pool
from spotcube.methods.registry import MethodSet
from spotcube.options import Options
from spotcube.scoring.metric import Scorecard
from spotcube.tasks.analyses.base import Analysis
from spotcube.tasks.results import Results
from spotcube.tasks.specimen import Specimen, Version

# Parts of `Task.simulation`
WHOLE_CELLS: dict[str, Any] = {"platform": "imaging", "assay": {"panel": "all", "segmentation_error": 0}}
REGIONS: dict[str, Any] = {"tissue": {"kind": "abundance"}}


class Scorer(Protocol):
    """A module of `spotcube.scoring`."""

    SCORECARD: Scorecard

    def has_truth(self, slide: AnnData, /) -> bool: ...

    def score_slide(self, slide: AnnData, estimate: pd.DataFrame, new_labels: dict[str, str], /) -> dict[str, Any]: ...


class Annotations(BaseModel):
    """What the user has said of the cell types, in the references' spelling."""

    new_labels: dict[str, str] = {}
    expected: dict[str, Any] = {}


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    """What can be learnt of the user's own slide, whichever methods are run on it."""

    write: Callable[[Pool, Pool, int, Path], None]
    """Takes the spots to diagnose, spots of the same slides with their true neighbours, a seed and a folder."""
    fits: Callable[[Pair], bool]
    """Whether the reference fits a slide. One that it does not would spoil the others of a pool."""
    files: Callable[[str], list[str]]
    misfits: Callable[[Results], dict[str, str]]
    """By dataset, a sentence for each slide that its reference does not fit."""
    warnings: Callable[[Results], list[str]]


@dataclass(frozen=True, kw_only=True)
class Findings:
    """What a task concludes beyond the ranking. `write` computes it; the others only show what that has written."""

    write: Callable[[Results], None] = lambda results: None
    files: Callable[[list[str]], list[str]] = lambda datasets: []
    """All that `write` may write, for these datasets."""
    ranking_columns: Callable[[Results, pd.DataFrame], pd.DataFrame] = lambda results, metrics: pd.DataFrame()
    """More columns for the ranking, by method."""
    answer: Callable[[Results], str] = lambda results: ""
    """The report's first sentences, where the run asks something other than which method is best."""
    points: Callable[[Results], list[str]] = lambda results: []
    """For the report's first screen, where a method is advised."""
    slide_points: Callable[[Results], list[str]] = lambda results: []
    """The same about the user's slides, also in a run that ranks nothing."""
    sections: Callable[[Results], list[Section]] = lambda results: []
    figures: tuple[str, ...] = ()
    """The names of all the pictures that those may save."""
    maps: Callable[[Results, str, AnnData], list[Block]] = lambda results, dataset, slide: []
    sheets: Callable[[Results], dict[str, pd.DataFrame]] = lambda results: {}
    """For the workbook."""
    passage: Callable[[Results], Passage] = lambda results: Passage()
    """For a paper's methods section."""
    annotate: Callable[[Results, str, AnnData], None] = lambda results, dataset, slide: None
    """Adds them to a slide that is handed back."""


@dataclass(frozen=True, kw_only=True)
class Task:
    """Its functions get an instance of its `params`. Those that jobs call must not be lambdas."""

    methods: MethodSet
    params: type[Options]
    """The params that no other task uses."""
    make_problem: Callable[[Specimen, Any, Version], AnnData] | None
    """Turns a slide into what methods are shown, and the truth that they are not. None if it serves as it is."""
    scorer: Scorer
    draw_slide: Callable[[AnnData, dict[str, pd.DataFrame]], list[Block]]
    """Pictures of a problem, from each method's estimate."""
    results_folder: str
    purpose: str = "for spatial transcriptomics"
    """As the rest of "We ran five methods"."""

    versions: Callable[[Any, int], list[Version]] = lambda params, n_genes: [Version()]
    """The problems that one slide gives."""
    hands_back: bool = False
    """Whether its problems are made of the user's slide with all that it had, such as its image, for the results."""
    draws_genes: bool = True
    """Whether its pictures need a slide's counts, which are slow to read."""
    uses_reference: bool = True
    needs_cells: bool = False
    """Whether its slides must be single cells with labels, not spots."""
    simulation: Mapping[str, Any] = field(default_factory=dict)
    """The scCube simulator's options that suit it. With none, it simulates with synthspot by default."""
    region_column: Callable[[Any], str | None] = lambda params: None
    """The column of regions that a real section must keep."""

    check_slide: Callable[[Any, str, Pair, bool], list[str]] = lambda params, name, pair, is_scored: []
    """Raises a real slide's mistakes, and returns its caveats."""
    read_annotations: Callable[[Any, list[str], bool], Annotations] = lambda params, types, has_real: Annotations()
    diagnosis: Diagnosis | None = None
    findings: Findings = Findings()
    analyses: tuple[Analysis, ...] = ()

    @property
    def name(self) -> str:
        return self.methods.task
