"""spotcube generate: new cells from a trained model."""

import argparse
import logging
from pathlib import Path

from spotcube.cli._inputs import check_output
from spotcube.errors import UserError
from spotcube.limits import MOST_CELLS

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", type=Path, required=True, help="a file that `spotcube train` wrote")
    parser.add_argument(
        "--n_cells", type=int, help="cells in all, in the training proportions (default: as many as were trained on)"
    )
    parser.add_argument(
        "--per_type", nargs="+", action="extend", metavar="LABEL=N", help="a number for each type that is wanted"
    )
    parser.add_argument("--seed", type=int, default=0, help="fixes the cells (default: 0)")
    parser.add_argument("--output", type=Path, required=True, help="the .h5ad file to write")


def run(arguments: argparse.Namespace) -> None:
    check_output(arguments.output, arguments.model)
    if arguments.output.suffix != ".h5ad":
        raise UserError(f"--output {arguments.output}: the file is AnnData, so end its name in .h5ad.")
    if arguments.n_cells is not None and not 1 <= arguments.n_cells <= MOST_CELLS:
        raise UserError(f"--n_cells must be 1 or more, and at most {MOST_CELLS:,}; got {arguments.n_cells}.")
    numbers = _read_numbers(arguments.per_type or [])
    if sum(numbers.values()) > MOST_CELLS:
        raise UserError(f"--per_type must sum to at most {MOST_CELLS:,}; got {sum(numbers.values()):,}.")
    if numbers and arguments.n_cells not in (None, sum(numbers.values())):
        raise UserError(f"--per_type sums to {sum(numbers.values())}, not {arguments.n_cells}. Leave out --n_cells.")

    from spotcube.io.datasets import stamp, write_dataset
    from spotcube.simulate.cells import allocate
    from spotcube.simulate.vae.files import load_model

    model = load_model(arguments.model)
    numbers = numbers or allocate(model.type_counts, arguments.n_cells or model.type_counts.sum()).to_dict()
    cells = model.draw(numbers, arguments.seed)
    stamp(cells, {"model": arguments.model.name, "training": model.record, "numbers": numbers}, arguments.seed)
    write_dataset(cells, arguments.output)
    unit = "counts" if model.values == "counts" else "log values, since the model was trained on those"
    logger.info("Wrote %s: %s cells by %s genes, as %s.", arguments.output, *(f"{n:,}" for n in cells.shape), unit)


def _read_numbers(entries: list[str]) -> dict[str, int]:
    numbers: dict[str, int] = {}
    for entry in entries:
        label, _, number = entry.rpartition("=")
        if not label or not number.isdecimal():
            raise UserError(f"--per_type '{entry}': write a label and a whole number, as in 'T cell=500'.")
        if label in numbers:
            raise UserError(f"--per_type names '{label}' twice. Give one number for it.")
        numbers[label] = int(number)
    return numbers
