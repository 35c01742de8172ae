"""`spotcube deconvolve`: one method on one slide."""

import argparse
import logging
import os
from pathlib import Path

from spotcube.cli._inputs import add_reading_arguments, add_reference_arguments, check_output, reading_options

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--method", required=True, help="a name from `spotcube methods`, or your own method's YAML")
    add_reference_arguments(parser)
    parser.add_argument("--sampleID", help="their column of donors or batches")
    parser.add_argument("--covariates", default="", help="more of their columns, for settings that name one")
    parser.add_argument("--sp_input", type=Path, required=True, help="the slide")
    parser.add_argument("--sp_metadata", type=Path, help="a table of coordinates, if its format holds none")
    parser.add_argument("--sp_counts_layer", help="the layer or assay that holds its counts")
    add_reading_arguments(parser)
    parser.add_argument("--gene_map", type=Path, help="a table of two columns that pairs gene ids")
    parser.add_argument("--deconv_args", help="the method's settings, as in --deconv_args='--name value'")
    parser.add_argument("--preset", help="test, cpu, silver or gold")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--cpus", type=int, default=1, help="cores to use (default: 1)")
    parser.add_argument("--output", type=Path, required=True, help="the TSV of proportions to write")


def run(arguments: argparse.Namespace) -> None:
    from spotcube.environments import manager
    from spotcube.pipeline.execute import bind_threads

    bind_threads(arguments.cpus)
    from spotcube.errors import Mistakes
    from spotcube.io.genes import read_gene_map
    from spotcube.io.inputs import dataset_name, read_slide
    from spotcube.io.results import write_proportions
    from spotcube.io.summary import format_summary, summarise
    from spotcube.methods.fitting import pair_up
    from spotcube.pipeline.input_files import CellsFile
    from spotcube.pipeline.single import one_method, run_method

    chosen = one_method(arguments.method, arguments.deconv_args, arguments.preset)
    for part in chosen.with_members():
        if not manager.runs_here(part.method.environment):
            command = [*manager.spotcube_command(part.method.environment), *arguments.command_line]
            os.execvp(command[0], command)
    inputs = [arguments.sc_input, arguments.sp_input, arguments.metadata, arguments.sp_metadata, arguments.gene_map]
    own_files = (
        [Path(arguments.method), *(chosen.home / name for name in chosen.definition.files)] if chosen.definition else []
    )
    check_output(arguments.output, *inputs, *own_files)

    mistakes = Mistakes()
    with mistakes.gather():
        reference = CellsFile(
            path=arguments.sc_input,
            metadata=arguments.metadata,
            counts_layer=arguments.counts_layer,
            round_counts=arguments.round_counts,
            annot=arguments.annot,
            sample_key=None if arguments.sampleID == "none" else arguments.sampleID,
            covariates=list(filter(None, arguments.covariates.split(","))),
        ).read_large_types()
    with mistakes.gather():
        slide = read_slide(
            arguments.sp_input,
            metadata=arguments.sp_metadata,
            counts_layer=arguments.sp_counts_layer,
            **reading_options(arguments),
        )
    with mistakes.gather():
        gene_map = read_gene_map(arguments.gene_map) if arguments.gene_map else None
    mistakes.raise_any()
    logger.info("%s", format_summary(summarise(reference, "reference")))
    pair = pair_up(reference, slide, gene_map)
    del slide  # the pair may have a copy of its counts
    logger.info("%s", format_summary(summarise(pair.slide, "slide")))

    proportions = run_method(
        chosen, pair, arguments.seed, dataset_name(arguments.sp_input), arguments.gpu, arguments.cpus
    )
    write_proportions(proportions, arguments.output)
    unestimated = proportions.isna().all(axis=1).sum()
    logger.info("Wrote %s: %d spots, %d of them NA.", arguments.output, len(proportions), unestimated)
