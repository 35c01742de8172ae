"""`spotcube plot`: maps of cell types, as a figure for a paper."""

import argparse
from pathlib import Path

from spotcube.cli._inputs import check_output
from spotcube.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, help="a folder of results, or a slide")
    parser.add_argument("--output", type=Path, required=True, help="the .pdf, .svg or .png file to write")
    lists = {
        "estimates": "for a slide: tables of spots by types, or their keys in its obsm (default: those that it holds)",
        "slides": "for results: the slides to draw (default: your real ones, or else the first)",
        "types": "the cell types to draw (default: all)",
        "methods": "the methods to draw, or truth (default: the truth and the best method)",
    }
    for name, meaning in lists.items():
        parser.add_argument(f"--{name}", nargs="+", action="extend", metavar="NAME", help=meaning)
    parser.add_argument("--leading", action="store_true", help="colour each spot by the type with its largest share")
    parser.add_argument("--max_share", type=float, help="where the colour scales end (default: fitted to each type)")
    parser.add_argument("--opacity", type=float, default=1.0, help="of the spots, from 0 to 1 (default: 1)")
    parser.add_argument("--microns_per_unit", type=float, help="the scale of the coordinates, for the scale bar")


def run(arguments: argparse.Namespace) -> None:
    given = arguments.estimates or []
    check_output(arguments.output, arguments.source, *map(Path, given))
    estimates = {Path(name).stem: name for name in given}
    if len(estimates) < len(given):
        raise UserError("--estimates: maps take their titles from the files' names, and two are alike. Rename one.")

    from spotcube.report.plot import plot

    options = ("slides", "types", "methods", "leading", "max_share", "opacity", "microns_per_unit", "output")
    plot(arguments.source, estimates or None, **{name: getattr(arguments, name) for name in options})
    print(arguments.output)
