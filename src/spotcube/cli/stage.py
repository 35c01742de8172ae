"""`spotcube stage`: what the runners call. It is not for users."""

import argparse
import sys

from spotcube.pipeline import execute, nextflow, warm_process


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kind", choices=["serve", "plan", "jobs"])
    parser.add_argument("--cpus", type=int, default=1)


def run(arguments: argparse.Namespace) -> None:
    execute.bind_threads(arguments.cpus)
    if arguments.kind == "serve":
        warm_process.serve(arguments.cpus)
        return
    request = sys.stdin.buffer.read().decode()
    sys.exit(nextflow.plan_tasks(request) if arguments.kind == "plan" else nextflow.run_group(request, arguments.cpus))
