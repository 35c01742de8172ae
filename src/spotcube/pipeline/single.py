"""One method on one slide, in this process, with the result that a whole run would give."""

import logging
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
from spotcube.methods.registry import short_name
from spotcube.methods.settings import Given
from spotcube.pipeline.catalogue import choose_methods
from spotcube.pipeline.chosen_method import ChosenMethod
from spotcube.pipeline.params.common import MethodParams
from spotcube.pipeline.records import explain_exit
from spotcube.seeds import derive_seed
from spotcube.simulate.split import drop_small_types
from spotcube.tasks.deconvolution.methods import METHODS
from spotcube.tasks.deconvolution.reference_fit import misfit_sentence, reference_fit

logger = logging.getLogger(__name__)


def one_method(method: str, settings: Given | None = None, preset: str | None = None) -> ChosenMethod:
    """`method` is a name, or the YAML file of a user's own."""
    own = Path(method).suffix.lower() in (".yml", ".yaml")
    choice = {"method_files": [method], "methods": ["dirichlet"]} if own else {"methods": [method]}
    params = MethodParams.parse(choice | {"preset": preset})
    if method.lower() == "all":
        raise UserError("Name one method. To run them all, use: spotcube run --methods all")
    chosen = choose_methods(METHODS, params)[-1]
    # The settings of a converted method are those of the method that it converts.
    name = chosen.members[0].name if len(chosen.members) == 1 else chosen.name
    return choose_methods(METHODS, params.model_copy(update={"deconv_args": {name: settings}}))[-1]


def deconvolve(
    reference: Input,
    slide: Input,
    method: str | ChosenMethod,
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
    chosen = one_method(method, settings) if isinstance(method, str) else method
    columns = reference.obs.columns if isinstance(reference, AnnData) else pd.Index([])
    # A setting may name a column, as Seurat's `tech` does.
    named = [value for part in chosen.with_members() for _, value in part.settings if isinstance(value, str)]
    covariates = [name for name in (slots.SAMPLE, *named) if name in columns]
    cells = drop_small_types(read_reference(reference, annot=annot, covariates=covariates))[0]
    return run_method(chosen, pair_up(cells, read_slide(slide), gene_map), seed, dataset, gpu, cpus)


def run_method(chosen: ChosenMethod, pair: Pair, seed: int, dataset: str, gpu: bool, cpus: int) -> pd.DataFrame:
    require_coordinates(chosen.method, slots.SPATIAL in pair.slide.obsm, dataset)
    if not reference_fit(pair).fits:
        logger.warning("%s", misfit_sentence(dataset, pair.species_clash))
    elif pair.species_clash:
        logger.warning("%s", pair.species_clash)
    results: dict[str, pd.DataFrame] = {}
    for part in chosen.with_members():
        name = short_name(part.module) if part.module else part.method.name
        slide_seed = derive_seed(seed, name, dataset)
        with tempfile.TemporaryDirectory() as scratch:
            context = Context(derive_seed(seed, name), Path(scratch), gpu and part.method.uses_gpu, cpus)
            if part.definition:
                results[part.name] = _run_command(part, pair, slide_seed, context)
                continue
            model = Fitted(METHODS.contract, part.method, part.settings, pair, context)
            members = {member.name: results[member.name] for member in part.members}
            results[part.name] = model.combine(pair, members) if members else model.predict(pair, slide_seed)
    return results[chosen.name]


def _run_command(chosen: ChosenMethod, pair: Pair, seed: int, context: Context) -> pd.DataFrame:
    assert chosen.definition is not None
    settings = chosen.settings.model_dump()
    given, output = context.scratch / "given", context.scratch / "output"
    command = external.Command(METHODS.contract, chosen.definition, chosen.home, settings, context.gpu, given)
    command.add_slide(pair, seed)
    (given / external.SCRIPT).write_text(command.script(), encoding="utf-8")
    left = external.SlideOutput(output, 0)
    if status := subprocess.run(["bash", given / external.SCRIPT, output, str(context.cpus)]).returncode:
        raise UserError(f"{chosen.name}: {explain_exit(status, left.log)}")
    return left.estimate(METHODS.contract, pair)
