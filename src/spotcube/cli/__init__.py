"""The command line. Each command is a module, imported only when it is called, so that help is instant."""

import argparse
import importlib
import logging
import os
import sys
from collections.abc import Sequence

from spotcube import __version__
from spotcube.errors import UserError, suggest

COMMANDS = {
    "run": "run the whole pipeline on this machine",
    "convert": "read any supported input and write our form of it",
    "synthspot": "simulate slides by mixing real cells",
    "train": "fit the VAE that generates new cells",
    "generate": "generate new cells from a trained model",
    "simulate": "lay cells out as a tissue and assay it",
    "deconvolve": "run one method on one slide",
    "score": "score a prediction against the truth",
    "methods": "list the methods",
    "install": "install the environment of a method, or of the VAE",
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("spotcube").setLevel(logging.INFO)
    try:
        arguments = _parser(words).parse_args(words)
        arguments.handler(arguments)
        sys.stdout.flush()
    except UserError as error:
        print(f"spotcube: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:
        # The reader, such as `head`, has all it wants; keep Python from failing again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        print(f"spotcube: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


def _parser(words: list[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="spotcube",
        description="Simulate spatial transcriptomics data with known truth, and find out which method to trust.",
    )
    parser.add_argument("--version", action="version", version=f"spotcube {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    called = words[0] if words and not words[0].startswith("-") else None
    if called and called not in COMMANDS:
        raise UserError(f"There is no command '{called}'. {suggest(called, COMMANDS)}")
    for name, summary in COMMANDS.items():
        command_parser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name == called:
            command = importlib.import_module(f"spotcube.cli.{name}")
            command.add_arguments(command_parser)
            command_parser.set_defaults(handler=command.run)
    return parser
