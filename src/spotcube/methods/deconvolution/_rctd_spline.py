"""The derivatives of RCTD's likelihood, compiled with Numba: they take a look-up for each gene in each spot."""

import numpy as np

from spotcube.methods.deconvolution._compiled import compiled


@compiled
def fill_derivatives(
    pieces: np.ndarray,
    interval_of_cell: np.ndarray,
    shift: int,
    offsets: np.ndarray,
    rates: np.ndarray,
    rate_bits: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
) -> None:
    """Fill `first` and `second`. A rate's bits, shifted right, give its cell. Unsigned indices are quicker."""
    last_cell, last_piece = np.uint32(len(interval_of_cell) - 1), np.uint32(len(pieces) - 1)
    for entry in range(len(rates)):
        # Nothing else checks the bounds.
        cell = min(np.uint32(rate_bits[entry] >> shift), last_cell)
        piece = min(np.uint32(offsets[entry] + interval_of_cell[cell]), last_piece)
        past = rates[entry] - pieces[piece, 0]
        bend = pieces[piece, 3] * past
        slope = pieces[piece, 2] + bend
        first[entry], second[entry] = pieces[piece, 1] + slope * past, slope + bend
