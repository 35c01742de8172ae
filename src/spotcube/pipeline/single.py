"""One method on one slide, in this process, with the result that a whole run would give."""

import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from anndata import AnnData

from spotcube.errors import UserError
from spotcube.io import slots
from spotcube.io.inputs import Input, read_reference, read_slide
from spotcube.methods import external
from spotcube.methods.base import Context
from spotcube.methods.fitting import Fitted, Pair, pair_up, require_coordinates
from spotcube.methods.settings import Given
from spotcube.pipeline.entrant import Entrant
from spotcube.pipeline.entrants import choose_entrants
from spotcube.pipeline.params import Params
from spotcube.pipeline.records import explain_exit
from spotcube.seeds import derive_seed
from spotcube.simulate.split import drop_small_types


def one_entrant(method: str, settings: Given | None = None, preset: str | None = None) -> Entrant:
    """`method` is a name, or the YAML file of a user's own."""
    own = Path(method).suffix.lower() in (".yml", ".yaml")
    choice = {"method_files": [method], "methods": ["dirichlet"]} if own else {"methods": [method]}
    params = Params.parse(choice | {"preset": preset})
    if method.lower() == "all":
        raise UserError("Name one method. To run them all, use: spotcube run --methods all")
    entrant = choose_entrants(params)[-1]
    # The settings of a converted method are those of the method that it converts.
    name = entrant.members[0].name if len(entrant.members) == 1 else entrant.name
    return choose_entrants(params.model_copy(update={"deconv_args": {name: settings}}))[-1]


def deconvolve(
    reference: Input,
    slide: Input,
    method: str | Entrant,
    settings: Given | None = None,
    *,
    annot: str = slots.CELL_TYPE,
    seed: int = 0,
    dataset: str = "slide",
    gene_map: Mapping[str, str] | None = None,
    gpu: bool = False,
    cpus: int = 1,
) -> pd.DataFrame:
    """Proportions as spots by cell types; a row sums to 1 or is all NaN. Types of under 5 cells are left out.

    `reference` and `slide` are paths or AnnData, and `annot` is the reference's column of labels. An AnnData's
    obs['sample'] gives its donors. `dataset` names the slide's random stream.
    """
    entrant = one_entrant(method, settings) if isinstance(method, str) else method
    columns = reference.obs.columns if isinstance(reference, AnnData) else pd.Index([])
    # A setting may name a column, as Seurat's `tech` does.
    named = [value for part in entrant.with_members() for _, value in part.settings if isinstance(value, str)]
    covariates = [name for name in (slots.SAMPLE, *named) if name in columns]
    cells = drop_small_types(read_reference(reference, annot=annot, covariates=covariates))[0]
    return run_entrant(entrant, pair_up(cells, read_slide(slide), gene_map), seed, dataset, gpu, cpus)


def run_entrant(entrant: Entrant, pair: Pair, seed: int, dataset: str, gpu: bool, cpus: int) -> pd.DataFrame:
    require_coordinates(entrant.method, slots.SPATIAL in pair.slide.obsm, dataset)
    results: dict[str, pd.DataFrame] = {}
    for part in entrant.with_members():
        name = part.module or part.method.name
        slide_seed = derive_seed(seed, name, dataset)
        with tempfile.TemporaryDirectory() as scratch:
            context = Context(derive_seed(seed, name), Path(scratch), gpu and part.method.uses_gpu, cpus)
            if part.definition:
                results[part.name] = _run_command(part, pair, slide_seed, context)
                continue
            model = Fitted(part.method, part.settings, pair, context)
            members = {member.name: results[member.name] for member in part.members}
            results[part.name] = model.combine(pair, members) if members else model.predict(pair, slide_seed)
    return results[entrant.name]


def _run_command(entrant: Entrant, pair: Pair, seed: int, context: Context) -> pd.DataFrame:
    assert entrant.definition is not None
    given, output = context.scratch / "given", context.scratch / "output"
    command = external.Command(entrant.definition, entrant.home, entrant.settings.model_dump(), context.gpu, given)
    command.add_slide(pair, seed)
    (given / external.SCRIPT).write_text(command.script(), encoding="utf-8")
    outcome = external.Outcome(output, 0)
    if status := subprocess.run(["bash", given / external.SCRIPT, output, str(context.cpus)]).returncode:
        raise UserError(f"{entrant.name}: {explain_exit(status, outcome.log)}")
    return outcome.result(entrant.method.task, pair)
