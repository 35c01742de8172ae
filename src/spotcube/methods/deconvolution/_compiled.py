"""Plain loops as machine code, for work that array arithmetic does slowly."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit

# Sums may be taken in any order, which lets the processor add several terms at once.
OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy"}


def compiled(function: Callable[..., None]) -> Callable[..., None]:
    """On first use. Numba's cache sees no change outside the function's own file, so all that it calls is there."""
    dispatcher = njit(**OPTIONS)(function)
    # It raises where no folder can be written to, and each process then compiles for itself.
    with suppress(RuntimeError):
        dispatcher.enable_caching()
    return dispatcher
