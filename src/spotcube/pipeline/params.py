"""Every param, declared once. Help, validation, nextflow_schema.json and docs/params.md all come from here."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from spotcube import demo
from spotcube.errors import Problems
from spotcube.limits import MOST_RUNS, MOST_SPLITS
from spotcube.option_types import AbsolutePath, File, Files, Text, Unset
from spotcube.options import CommaList, FileName, Options
from spotcube.pipeline.analysis_params import ExpectedParams
from spotcube.pipeline.resource_params import ResourceParams
from spotcube.pipeline.slide_params import (
    RecommendParams,
    ScalabilityParams,
    SccubeParams,
    SectionParams,
    SynthspotParams,
)
from spotcube.pipeline.task_params import DomainsParams, EnhancementParams, ImputationParams, InteractionsParams
from spotcube.pipeline.tasks import TASKS, TaskName


class Variant(Options):
    method: str
    args: str | dict[str, Any] = ""


class RunParams(Options):
    mode: Literal["run_dataset", "recommend", "generate_and_run", "run_standard", "run_section", "scalability"] = (
        "run_dataset"
    )
    """Your slides, advice for them, simulated slides, Spotless' standards, a binned section, or a grid of sizes."""
    task: TaskName = "deconvolution"
    """What the methods are to do."""
    demo: bool = False
    """Run a small benchmark on cells that ship with spotcube. Other params win over the demo's."""
    outdir: AbsolutePath = Field(Path("results"), validate_default=True)
    """The folder of the results."""
    seed: int = Field(0, ge=0)
    """Fixes the split of the cells, the slides and every method's random numbers."""

    sc_input: File = None
    """The reference: single cells with raw counts and cell-type labels."""
    sp_input: Files = Field(default_factory=list)
    """Slides, or for `run_section` single-cell sections: a file, a folder or a quoted glob."""
    annot: str = "celltype"
    """The reference's column of cell-type labels."""
    sampleID: Text = None
    """The reference's column of donors or batches, used to split the cells and by methods that model them."""
    covariates: CommaList[str] = Field(default_factory=list)
    """More columns of the reference to give to methods, for settings that name one, such as Seurat's `tech`."""
    metadata: File = None
    """A table of labels for a reference whose format holds none."""
    sp_metadata: File = None
    """A table of coordinates or labels for the slides. For several, its column `slide` says whose each row is."""
    counts_layer: Text = None
    """The layer or assay of the reference that holds its counts, if they are not found by themselves."""
    sp_counts_layer: Text = None
    """The same for the slides."""
    round_counts: bool = False
    """Round fractional counts, such as decontamination leaves, in the reference and the slides."""
    keep_outside_tissue: bool = False
    """Keep the spots whose `in_tissue` is 0."""
    gene_map: File = None
    """A table of two columns that pairs gene ids, for files that share none."""
    other_references: Files = Field(default_factory=list)
    """More references with the same labels. Every slide is also run with each, to measure stability."""
    standard: Annotated[CommaList[str], BeforeValidator(lambda value: [] if value == "none" else value)] = Field(
        default_factory=list
    )
    """For `run_standard`: names such as `gold_standard_1`, `silver_standard_2` or `silver_standard_2-7`."""
    standards_dir: File = None
    """The folder of Spotless' standards, as `spotcube fetch standards` unpacks it."""

    methods: CommaList[str] = Field(default_factory=list)
    """Methods to run, or `all`. Add `_cells` to one that gives shares of RNA to convert them. By default the task's."""
    deconv_args: dict[str, str | dict[str, Any] | None] = Field(default_factory=dict)
    """Settings by method, in any task, each a map or a string of flags."""
    preset: Annotated[Literal["test", "cpu", "silver", "gold"] | None, Unset] = None
    """Settings for all methods: a brief test, minutes on a CPU, or the paper's, which standards get by default."""
    variants: dict[FileName, Variant] = Field(default_factory=dict)
    """More entrants, by name: each has a `method` and its `args`."""
    grids: dict[str, dict[str, Annotated[CommaList[Any], Field(min_length=1)]]] = Field(default_factory=dict)
    """By method, lists of values by setting. Every combination is ranked, and there may be at most 1,000."""
    method_files: Files = Field(default_factory=list)
    """YAML files that declare your own methods, which run beside the others."""
    gpu: bool = False
    """Use a GPU for the methods that can, and for the VAE."""

    skip_metrics: bool = False
    """Do not score, even where a slide has truth."""
    remap_annot: File = None
    """A table of old and new labels. Truth and predictions are summed to the new ones when they are scored."""
    false_positive_rate: float = Field(0.05, gt=0, lt=0.5)
    """In the table of trust, the share of the spots without a type that its threshold may call present."""
    expected: ExpectedParams = Field(default_factory=ExpectedParams)

    simulator: Literal["synthspot", "sccube"] = "synthspot"
    """How `generate_and_run` makes slides. The tasks other than deconvolution take `sccube` by default."""
    splits: int = Field(3, ge=1, le=MOST_SPLITS)
    """How many ways the cells are halved into a reference and cells to simulate from. Replicates take them in turn."""
    synthspot: SynthspotParams = Field(default_factory=SynthspotParams)
    sccube: SccubeParams = Field(default_factory=SccubeParams)
    recommend: RecommendParams = Field(default_factory=RecommendParams)
    section: SectionParams = Field(default_factory=SectionParams)
    scalability: ScalabilityParams = Field(default_factory=ScalabilityParams)

    imputation: ImputationParams = Field(default_factory=ImputationParams)
    enhancement: EnhancementParams = Field(default_factory=EnhancementParams)
    domains: DomainsParams = Field(default_factory=DomainsParams)
    interactions: InteractionsParams = Field(default_factory=InteractionsParams)

    slides_per_job: int | None = Field(None, ge=1, le=MOST_RUNS)
    """Most slides in a job. By default 10, and no limit for a method that trains on the reference."""


class Params(ResourceParams, RunParams):
    """All of them; those of resources come last."""


def parse_params(values: Mapping[str, Any], problems: Problems) -> tuple[Params, set[str]]:
    """Params with the faulty ones left at their defaults, so that checking can go on, and the names of those."""
    sound = {}
    given = {name: value for name, value in values.items() if value is not None}
    if str(given.get("demo")).lower() == "true":
        given = _merge(demo.params(given), given)
    if task := TASKS.get(str(given.get("task"))):
        given = _merge(task.simulation_defaults(given), given)
    for name, value in given.items():
        with problems.gather():
            Params.parse({name: value})
            sound[name] = value
    return Params.parse(sound), set(given) - set(sound)


def overlay(base: Mapping[str, Any], top: Mapping[str, Any]) -> dict[str, Any]:
    """Merge nested params. A name such as `synthspot.reps` in `top` stands for a nested one."""
    merged = dict(base)
    for dotted, value in top.items():
        name, dot, rest = str(dotted).partition(".")
        value = {rest: value} if dot else value
        if dot or (isinstance(value, Mapping) and isinstance(merged.get(name), Mapping)):
            below = merged.get(name)
            value = overlay(below if isinstance(below, Mapping) else {}, value) if dot else _merge(merged[name], value)
        merged[name] = value
    return merged


def _merge(base: Mapping[str, Any], top: Mapping[str, Any]) -> dict[str, Any]:
    """Below the top level a key may be a label, so its dots are its own."""
    both = [key for key in top if isinstance(base.get(key), Mapping) and isinstance(top[key], Mapping)]
    return {**base, **top, **{key: _merge(base[key], top[key]) for key in both}}
