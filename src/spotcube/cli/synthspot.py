"""`spotcube synthspot`: one slide per pattern and replicate."""

import argparse
import logging
from contextlib import suppress
from pathlib import Path

from spotcube.cli._inputs import add_reference_arguments, check_output
from spotcube.cli._params import accept_params, read_words
from spotcube.pipeline.params.schema import describe
from spotcube.simulate.synthspot.options import SynthspotOptions

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_reference_arguments(parser)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--outdir", type=Path, required=True)
    accept_params(parser, lambda: describe(SynthspotOptions))


def run(arguments: argparse.Namespace) -> None:
    from spotcube.io.datasets import write_dataset
    from spotcube.io.outdir import refuse_to_replace
    from spotcube.io.summary import format_summary, summarise
    from spotcube.pipeline.input_files import CellsFile
    from spotcube.simulate.origins import describe_origins
    from spotcube.simulate.synthspot.slide import check_patterns, simulate_slide

    options = SynthspotOptions.parse(read_words(arguments.words))
    paths = {
        arguments.outdir / f"{options.slide_name(pattern, replicate)}.h5ad": (pattern, replicate)
        for pattern in options.type
        for replicate in range(1, options.reps + 1)
    }
    refuse_to_replace(paths, _is_simulated_slide)
    for path in paths:
        check_output(path, arguments.sc_input)
    cells = CellsFile(
        path=arguments.sc_input,
        metadata=arguments.metadata,
        counts_layer=arguments.counts_layer,
        annot=options.clust_var or arguments.annot,
        region_key=options.region_var,
    ).read_large_types()
    check_patterns(cells, options)
    logger.info("%s", format_summary(summarise(cells, "cells")))
    for path, (pattern, replicate) in paths.items():
        slide = simulate_slide(cells, pattern, replicate, options, arguments.seed)
        write_dataset(slide, path)
        print(path)
        logger.info("%s", describe_origins(slide))
    logger.info("These slides hold the cells of %s, so deconvolve them with other cells.", arguments.sc_input)


def _is_simulated_slide(path: Path) -> bool:
    import h5py

    from spotcube.io import slots

    with suppress(OSError), h5py.File(path) as file:
        return f"uns/{slots.SPOTCUBE}/seed" in file and f"uns/{slots.SPOT_CELLS}" in file
    return False
