"""`spotcube methods`: what can be run, and whether it is installed."""

import argparse
import sys


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("method", nargs="?", help="list this method's settings instead")
    parser.add_argument("--task", help="only this task's")


def run(arguments: argparse.Namespace) -> None:
    import pandas as pd

    from spotcube.environments import manager
    from spotcube.errors import UserError, suggest
    from spotcube.methods.registry import load_method, method_names
    from spotcube.pipeline.params.schema import describe
    from spotcube.tasks.registry import TASKS

    if arguments.task not in (None, *TASKS):
        raise UserError(f"There is no task '{arguments.task}'. {suggest(arguments.task, TASKS)}")
    if arguments.method:
        having = (task for task in TASKS if arguments.method.lower() in method_names(task))
        settings = load_method(arguments.task or next(having, next(iter(TASKS))), arguments.method).settings
        rows = [(each.name, each.default, each.meaning) for each in describe(settings)]
        table = pd.DataFrame(rows, columns=["setting", "default", "meaning"])
    else:
        methods = [
            load_method(task, name) for task in TASKS if arguments.task in (None, task) for name in method_names(task)
        ]
        table = pd.DataFrame(
            {
                "method": method.name,
                "task": method.task,
                "implementation": method.implementation,
                "available": "yes" if manager.is_available(method.environment) else "no",
                "share": method.share or "",
                "environment": method.environment,
            }
            for method in methods
        )
    if not sys.stdout.isatty():
        table.to_csv(sys.stdout, sep="\t", index=False)
        return
    lines = [list(table.columns), *table.to_numpy().tolist()]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())
