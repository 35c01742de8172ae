"""`spotcube run`: the whole pipeline, without Java."""

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from spotcube.cli._params import accept_params, read_words
from spotcube.overlay import overlay


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--params-file", "-params-file", type=Path, help="YAML or JSON; the command line wins over it")
    parser.add_argument("--resume", "-resume", action="store_true", help="repeat only the jobs that something changed")
    accept_params(parser, _described)


def _described() -> Iterable[Any]:
    from spotcube.pipeline.params.combined import Params
    from spotcube.pipeline.params.schema import describe

    return describe(Params)


def run(arguments: argparse.Namespace) -> None:
    from spotcube.pipeline.runner import StageError, run_pipeline

    params: dict[str, Any] = {}
    if arguments.params_file:
        from spotcube.io.params_file import read_params_file

        params = overlay(params, read_params_file(arguments.params_file))
    params = overlay(params, read_words(arguments.words))
    try:
        finished = run_pipeline(params, arguments.resume)
    except StageError as error:
        sys.exit(f"spotcube: {error}")
    print(finished.message)
    if not finished.all_succeeded:
        sys.exit(1)
