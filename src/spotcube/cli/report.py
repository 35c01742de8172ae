"""`spotcube report`: rebuild a run's report from its results."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("outdir", type=Path, help="the results of a run")


def run(arguments: argparse.Namespace) -> None:
    from spotcube.report.page import write_report

    print(write_report(arguments.outdir))
