"""Every param, declared once. Help, validation, nextflow_schema.json and docs/params.md all come from here."""

import glob
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from spotcube import demo
from spotcube.errors import Problems, UserError, suggest
from spotcube.options import CommaList, FileName, Options
from spotcube.pipeline.resource_params import ResourceParams
from spotcube.simulate.sccube_options import SimulationOptions
from spotcube.simulate.synthspot.options import SynthspotOptions
from spotcube.simulate.vae.options import VaeOptions


def _unset(value: Any) -> Any:
    """Spotless writes `none` or `false` for a param that is not in use."""
    return None if value is False or str(value).lower() in ("none", "false", "null", "") else value


def _absolute(value: Any) -> Path:
    if isinstance(value, bool | Mapping | list) or not str(value):
        raise ValueError(f"expected one path; got {value!r}.")
    return Path(str(value)).expanduser().absolute()


def _existing(path: Path) -> Path:
    if not path.exists():
        neighbours = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
        hint = suggest(path.name, neighbours)
        raise ValueError(f"{path} does not exist. {hint if hint.startswith('Did') else 'Check the path.'}")
    return path


def _expand(value: Any) -> list[Path]:
    """Paths and globs, as a list or joined by commas. A name that exists is never taken for either."""
    if isinstance(value, list | tuple):
        return list(dict.fromkeys(path for item in value for path in _expand(item)))
    if (path := _absolute(value)).exists():
        return [path]
    if "," in str(value):
        return _expand([part.strip() for part in str(value).split(",") if part.strip()])
    matches = sorted(glob.glob(str(Path(str(value)).expanduser()), recursive=True))  # noqa: PTH207
    if not matches and any(sign in str(value) for sign in "*?["):
        raise ValueError(f"no file matches {value}.")
    return [_absolute(match) for match in matches] or [_existing(path)]


Unset = BeforeValidator(_unset)
Text = Annotated[str | None, Unset]
File = Annotated[Annotated[Path, BeforeValidator(_absolute), AfterValidator(_existing)] | None, Unset]
Files = Annotated[list[Path], BeforeValidator(_expand)]


class Variant(Options):
    method: str
    args: str | dict[str, Any] = ""


class SynthspotParams(SynthspotOptions):
    sc_input: File = None
    """Cells to simulate from. Without it, `sc_input` is split into a reference half and a generation half."""
    seed: int | None = Field(None, ge=0)
    """A seed for the slides alone, in place of `seed`."""


class SccubeParams(SimulationOptions):
    cells: Literal["vae", "real"] = "vae"
    """New cells from a VAE that is trained on the generation half, or the cells of that half themselves."""
    sc_input: File = None
    """Cells to simulate from. Without it, `sc_input` is split into a reference half and a generation half."""
    reps: int = Field(3, ge=1)
    """Tissues to simulate."""
    resolutions: CommaList[Annotated[float, Field(ge=1)]] = Field(default_factory=list)
    """Mean numbers of cells per spot. Every tissue is assayed at each, and each is a scenario."""
    region_var: Text = None
    """The column of the cells' regions, which a tissue of a `real` pattern needs."""
    section: File = None
    """A labelled single-cell section, whose positions the simulated cells take."""
    other_section: File = None
    """Another such section, for the fidelity check."""
    section_annot: Text = None
    """The sections' column of labels, if it is not `annot`."""
    fidelity: bool = True
    """Compare the simulated cells with real ones in the report."""
    count_split: bool = True
    """Include the count split in that check. It trains the VAE a second time."""
    vae: VaeOptions = Field(default_factory=VaeOptions)

    @model_validator(mode="after")
    def _nothing_is_ignored(self) -> Self:
        if self.resolutions and self.cells_per_spot:
            raise ValueError("give resolutions or cells_per_spot, not both.")
        if self.resolutions:
            fields = {name: getattr(self, name) for name in SimulationOptions.model_fields}
            try:
                SimulationOptions.parse(fields | {"cells_per_spot": self.resolutions[0]})
            except UserError as error:
                raise ValueError(f"resolutions sets cells_per_spot, but {error}") from None
        if self.cells == "real" and self.vae != VaeOptions():
            raise ValueError("vae has no use with real cells.")
        return self


class RunParams(Options):
    mode: Literal["run_dataset", "generate_and_run"] = "run_dataset"
    """Run the methods on your slides, or on slides simulated from your cells."""
    task: Literal["deconvolution"] = "deconvolution"
    """What the methods are to do."""
    demo: bool = False
    """Run a small benchmark on cells that ship with spotcube. Other params win over the demo's."""
    outdir: Annotated[Path, BeforeValidator(_absolute)] = Field(Path("results"), validate_default=True)
    """The folder of the results."""
    seed: int = Field(0, ge=0)
    """Fixes the split of the cells, the slides and every method's random numbers."""

    sc_input: File = None
    """The reference: single cells with raw counts and cell-type labels."""
    sp_input: Files = Field(default_factory=list)
    """Slides, for `run_dataset`: a file, a folder or a quoted glob."""
    annot: str = "celltype"
    """The reference's column of cell-type labels."""
    sampleID: Text = None
    """The reference's column of donors or batches, used to split the cells and by methods that model them."""
    metadata: File = None
    """A table of labels for a reference whose format holds none."""
    sp_metadata: File = None
    """A table of coordinates for a slide whose format holds none."""
    counts_layer: Text = None
    """The layer or assay of the reference that holds its counts, if they are not found by themselves."""
    sp_counts_layer: Text = None
    """The same for the slides."""
    gene_map: File = None
    """A table of two columns that pairs gene ids, for files that share none."""

    methods: CommaList[str] = Field(default_factory=list)
    """Methods to run, or `all`. Add `_cells` to one that gives shares of RNA to convert them. By default the task's."""
    deconv_args: dict[str, str | dict[str, Any] | None] = Field(default_factory=dict)
    """Settings by method, each a map or a string of flags."""
    preset: Annotated[Literal["test", "cpu", "silver", "gold"] | None, Unset] = None
    """Settings for all methods: a brief test, minutes rather than hours on a CPU, or the paper's."""
    variants: dict[FileName, Variant] = Field(default_factory=dict)
    """More entrants, by name: each has a `method` and its `args`."""
    grids: dict[str, dict[str, Annotated[CommaList[Any], Field(min_length=1)]]] = Field(default_factory=dict)
    """By method, lists of values by setting. Every combination is ranked."""
    method_files: Files = Field(default_factory=list)
    """YAML files that declare your own methods, which run beside the others."""
    gpu: bool = False
    """Use a GPU for the methods that can, and for the VAE."""

    skip_metrics: bool = False
    """Do not score, even where a slide has truth."""
    remap_annot: File = None
    """A table of old and new labels. Truth and predictions are summed to the new ones when they are scored."""

    simulator: Literal["synthspot", "sccube"] = "synthspot"
    """How `generate_and_run` makes slides."""
    synthspot: SynthspotParams = Field(default_factory=SynthspotParams)
    sccube: SccubeParams = Field(default_factory=SccubeParams)

    slides_per_job: int | None = Field(None, ge=1)
    """Most slides in a job. By default 10, and no limit for a method that trains on the reference."""


class Params(ResourceParams, RunParams):
    """All of them; those of resources come last."""


def parse_params(values: Mapping[str, Any], problems: Problems) -> tuple[Params, set[str]]:
    """Params with the faulty ones left at their defaults, so that checking can go on, and the names of those."""
    sound = {}
    given = {name: value for name, value in values.items() if value is not None}
    if str(given.get("demo")).lower() == "true":
        given = _merge(demo.params(given), given)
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
