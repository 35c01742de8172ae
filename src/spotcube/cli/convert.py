"""Read any supported input and write our form of it."""

import argparse
import logging
from pathlib import Path

from spotcube.cli._inputs import add_reading_arguments, check_output, reading_options
from spotcube.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input",
        type=Path,
        metavar="IN",
        help="a platform's folder, or a file such as .h5ad, .rds, .h5, CSV or an archive",
    )
    parser.add_argument("output", type=Path, metavar="OUT.h5ad")
    parser.add_argument("--annot", metavar="COL", help="the column of cell type labels")
    parser.add_argument("--metadata", type=Path, metavar="TABLE", help="labels or coordinates, by cell or spot id")
    parser.add_argument("--counts_layer", metavar="NAME", help="the layer or assay that holds the counts")
    parser.add_argument("--sampleID", metavar="COL", help="the column of donors or batches")
    parser.add_argument("--region_var", metavar="COL", help="the column of regions")
    add_reading_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from spotcube.io import slots
    from spotcube.io.datasets import write_dataset
    from spotcube.io.inputs import read_counts
    from spotcube.io.summary import format_summary, summarise

    source, output = arguments.input, arguments.output
    check_output(output, source, arguments.metadata)
    if output.suffix != ".h5ad":
        raise UserError(f"{output}: the output must be a file whose name ends in .h5ad.")
    data = read_counts(
        source,
        annot=arguments.annot,
        metadata=arguments.metadata,
        counts_layer=arguments.counts_layer,
        sample_key=arguments.sampleID,
        region_key=arguments.region_var,
        whole=True,
        **reading_options(arguments),
    )
    is_slide = slots.CELL_TYPE not in data.obs and (slots.SPATIAL in data.obsm or slots.PROPORTIONS in data.obsm)
    logging.getLogger(__name__).info(format_summary(summarise(data, "slide" if is_slide else "cells")))
    write_dataset(data, output)
