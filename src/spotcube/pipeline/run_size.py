"""Refuses a run whose sizes are each allowed, but multiply to more than can be planned."""

from spotcube.errors import UserError
from spotcube.io.notes import count_of
from spotcube.limits import MOST_RUNS


def check_run_size(n_slides: int, n_methods: int = 1) -> None:
    if n_slides * n_methods > MOST_RUNS:
        asked = count_of(n_slides, "slide") + (f" by {n_methods:,} methods" if n_methods > 1 else "")
        raise UserError(
            f"This run has {asked}, but slides times methods may be at most {MOST_RUNS:,}. "
            "Ask for fewer reps, scenarios, folds, references or grid points, or divide the run."
        )
