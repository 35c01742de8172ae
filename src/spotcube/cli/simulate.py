"""`spotcube simulate`: lay cells out as a tissue and assay it."""

import argparse
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spotcube.cli._inputs import check_output
from spotcube.errors import Mistakes, concerning
from spotcube.options import Options, limits_of
from spotcube.simulate.assay.options import AssayOptions
from spotcube.simulate.sccube_options import SimulationOptions
from spotcube.simulate.tissue.options import TissueOptions

if TYPE_CHECKING:
    from anndata import AnnData
    from pandas import DataFrame

    from spotcube.simulate.cells import CellSource

_GROUPS: dict[str, type[Options]] = {"": SimulationOptions, "tissue.": TissueOptions, "assay.": AssayOptions}
_ONLY_IN_FILES = {"tissue", "assay", "layers", "shared", "subtypes", "centres"}
_OPTION = "option:"
_OUTPUTS = ("output", "tissue_output", "fine_output")

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    cells = parser.add_argument_group("cells")
    cells.add_argument("--sc_input", type=Path, metavar="F", help="labelled single cells")
    cells.add_argument("--annot", default="celltype", metavar="COL", help="their column of labels (default: celltype)")
    cells.add_argument("--metadata", type=Path, metavar="TABLE", help="a table of labels, if the file has none")
    cells.add_argument("--counts_layer", metavar="NAME", help="where the raw counts are, if not in the usual place")
    cells.add_argument("--region_var", metavar="COL", help="the column of regions of the section, or else the cells")
    cells.add_argument("--model", type=Path, help="generate new cells from this model, in place of drawing real ones")
    real = cells.add_mutually_exclusive_group()
    real.add_argument("--section", type=Path, metavar="F", help="put the cells at this real section's positions")
    real.add_argument("--keep_positions", action="store_true", help="assay --sc_input itself, a real section")
    cells.add_argument("--section_annot", metavar="COL", help="the section's column of labels (default: as --annot)")

    files = parser.add_argument_group("files")
    files.add_argument("--params-file", type=Path, metavar="Y", help="the options below, as YAML; flags win over it")
    files.add_argument("--seed", type=int, default=0, metavar="S", help="fixes everything (default: 0)")
    files.add_argument("--output", type=Path, required=True, metavar="F.h5ad", help="the slide")
    files.add_argument("--tissue_output", type=Path, metavar="F.h5ad", help="also write every cell, with every gene")
    files.add_argument("--fine_output", type=Path, metavar="F.h5ad", help="also write the fine grid of a pair")
    files.add_argument("--plots", type=Path, metavar="DIR", help="also draw the tissue and the slide")
    files.add_argument("--plot_genes", default="", metavar="G[,G]", help="the genes to draw (default: four markers)")

    for prefix, model in _GROUPS.items():
        group = parser.add_argument_group(prefix.rstrip(".") or "simulation")
        for name, field in model.model_fields.items():
            if name not in _ONLY_IN_FILES:
                flag = prefix + (field.alias or name)
                bare: dict[str, Any] = {"nargs": "?", "const": "true"} if field.annotation is bool else {}
                default = f" (default: {field.default})" if field.get_default() and not field.default_factory else ""
                text = f"{field.description}{limits_of(field)}{default}".replace("%", "%%")
                group.add_argument(f"--{flag}", dest=_OPTION + flag, metavar="X", help=text, **bare)


def run(arguments: argparse.Namespace) -> None:
    mistakes = Mistakes()
    with mistakes.gather():
        _check_files(arguments)
    with mistakes.gather():
        options = _read_options(arguments)
    mistakes.raise_any()

    from spotcube.io.datasets import write_dataset
    from spotcube.simulate import sccube
    from spotcube.simulate.origins import describe_origins

    if arguments.section or arguments.keep_positions:
        sccube.check_real_positions(options)
    if arguments.fine_output:
        sccube.check_pair(options)
    tissue, slide, fine = _simulate(arguments, options)
    genes = [gene.strip() for gene in arguments.plot_genes.split(",") if gene.strip()]
    if genes:
        from spotcube.report.simulation_plots import check_genes

        check_genes(genes, slide.var_names)
    for data, name in zip((slide, tissue, fine), _OUTPUTS, strict=True):
        if data is not None and (path := getattr(arguments, name)):
            write_dataset(data, path)
            logger.info("Wrote %s: %s.", path, sccube.summarise(data))
    if origins := describe_origins(slide):
        logger.info("%s", origins)
    if arguments.plots and tissue is not None:
        from spotcube.report.simulation_plots import write_simulation_plots

        write_simulation_plots(arguments.plots, tissue, slide, fine, genes)
        logger.info("Drew the plots in %s.", arguments.plots)


def _check_files(arguments: argparse.Namespace) -> None:
    mistakes = Mistakes()
    if not arguments.sc_input and not arguments.model:
        mistakes.add("There are no cells to use. Give --sc_input or --model.")
    if arguments.keep_positions and arguments.model:
        mistakes.add("--keep_positions assays real cells. For a model's cells at real positions, use --section.")
    if arguments.plot_genes and not arguments.plots:
        mistakes.add("--plot_genes needs --plots DIR.")
    if arguments.plots:
        from spotcube.report.simulation_plots import check_plots_fit

        with mistakes.gather():
            check_plots_fit(arguments.plots)
    taken = []
    for name in _OUTPUTS:
        if path := getattr(arguments, name):
            with mistakes.gather():
                check_output(path, arguments.sc_input, arguments.section, arguments.model, arguments.metadata)
            if path.suffix != ".h5ad":
                mistakes.add(f"--{name} {path}: the file is AnnData, so end its name in .h5ad.")
            if path.resolve() in taken:
                mistakes.add(f"--{name} {path}: is also another output. Choose another name.")
            taken.append(path.resolve())
    mistakes.raise_any()


def _read_options(arguments: argparse.Namespace) -> SimulationOptions:
    from spotcube.io.params_file import read_params_file

    values = read_params_file(arguments.params_file) if arguments.params_file else {}
    if isinstance(values.get("sccube"), dict):
        if others := [str(name) for name in values if name != "sccube"]:
            logger.warning("%s: only what is under sccube is read, not %s.", arguments.params_file, ", ".join(others))
        values = values["sccube"]
    values = {name: value for name, value in values.items() if value is not None}
    for dest, value in vars(arguments).items():
        if dest.startswith(_OPTION) and value is not None:
            group, _, name = dest.removeprefix(_OPTION).rpartition(".")
            if isinstance(target := values.setdefault(group, {}) if group else values, dict):
                target[name] = value
    return SimulationOptions.parse(values, f"{arguments.params_file}: " if arguments.params_file else "")


def _simulate(
    arguments: argparse.Namespace, options: SimulationOptions
) -> tuple["AnnData | None", "AnnData", "AnnData | None"]:
    """The tissue if anything needs it, the slide, and the fine grid if it was asked for."""
    from spotcube.io.coordinates import placed
    from spotcube.io.inputs import read_counts
    from spotcube.simulate import sccube

    seed = arguments.seed
    if arguments.keep_positions:
        tissue = placed(read_counts(arguments.sc_input, region_key=arguments.region_var, **_file_details(arguments)))
        _check_section(tissue, arguments.sc_input, options)
    else:
        source, census = _read_source(arguments)
        sccube.check_values(source, options)
        if not (arguments.section or arguments.tissue_output or arguments.fine_output or arguments.plots):
            return None, sccube.simulate(source, options, seed, census), None
        section = _read_section(arguments, source, options) if arguments.section else None
        tissue = sccube.make_tissue(source, options, seed, section, census)
    if arguments.fine_output:
        return tissue, *sccube.assay_pair(tissue, options, seed)
    return tissue, sccube.assay_tissue(tissue, options, seed), None


def _file_details(arguments: argparse.Namespace) -> dict[str, Any]:
    return {"annot": arguments.annot, "metadata": arguments.metadata, "counts_layer": arguments.counts_layer}


def _read_source(arguments: argparse.Namespace) -> tuple["CellSource", "DataFrame | None"]:
    """Where the cells come from, and the census of their real regions if those are named."""
    from spotcube.io.inputs import read_reference
    from spotcube.simulate.cells import RealCells
    from spotcube.simulate.synthspot.patterns import take_census

    region_key = None if arguments.section else arguments.region_var
    census = None
    if arguments.sc_input and (region_key or not arguments.model):
        cells = read_reference(arguments.sc_input, region_key=region_key, **_file_details(arguments))
        census = take_census(cells) if region_key else None
    if not arguments.model:
        return RealCells(cells), census
    from spotcube.simulate.vae.files import load_model

    return load_model(arguments.model), census


def _read_section(arguments: argparse.Namespace, source: "CellSource", options: SimulationOptions) -> "AnnData":
    from spotcube.io import slots
    from spotcube.io.coordinates import placed
    from spotcube.io.genes import match_genes
    from spotcube.io.inputs import read_counts, read_reference

    path, field_key = arguments.section, options.assay.field_key
    columns = {"annot": arguments.section_annot or arguments.annot, "region_key": arguments.region_var}
    if source.values == "counts":
        section = read_counts(path, **columns)
    else:
        section = read_reference(path, sample_key=field_key, allow_log=True, **columns)
        if field_key:
            section.obs[field_key] = section.obs[slots.SAMPLE]
    section = placed(section)
    _check_section(section, path, options)
    return match_genes(source.draw(source.type_counts.clip(upper=10).to_dict(), 0), section)


def _check_section(section: "AnnData", path: Path, options: SimulationOptions) -> None:
    from spotcube.simulate.tissue.planes import find_field_key, types_of

    with concerning(path):
        types_of(section)
        find_field_key(section, options.assay.field_key)
