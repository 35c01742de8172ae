"""`spotcube fetch`: Spotless' published data."""

import argparse
from pathlib import Path

from spotcube.io.download import ARCHIVES, RECORD, fetch


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("archives", help=f"one or more of {', '.join(ARCHIVES)}, joined by commas")
    parser.add_argument("--outdir", type=Path, required=True, help="the folder to unpack them in")
    parser.add_argument("--record", default=RECORD, help="the address of the Zenodo record (default: %(default)s)")


def run(arguments: argparse.Namespace) -> None:
    fetch([name.strip() for name in arguments.archives.split(",")], arguments.outdir, arguments.record)
