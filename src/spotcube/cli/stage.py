"""`spotcube stage`: what the runners call. It is not for users."""

import argparse
import sys

from spotcube.pipeline.execute import execute_job, execute_plan


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kind", choices=["plan", "job"])
    parser.add_argument("--cpus", type=int, default=1)


def run(arguments: argparse.Namespace) -> None:
    request = sys.stdin.buffer.read().decode()
    if arguments.kind == "plan":
        execute_plan(request)
    else:
        sys.exit(execute_job(request, arguments.cpus))
