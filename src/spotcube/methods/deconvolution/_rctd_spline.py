"""The loops in the spline of RCTD's likelihood, compiled with Numba."""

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


@compiled
def solve_for_curvatures(widths: np.ndarray, rows: np.ndarray, pivots: np.ndarray) -> None:
    """Turn each row's changes of slope at the inner knots into a natural spline's second derivatives there.

    A row has a 0 at either end. The rows advance together, where LAPACK would wait for each step of each.
    """
    inner, height = len(pivots), len(rows)
    pivots[0] = (widths[0] + widths[1]) / 3
    for knot in range(1, inner):
        factor = widths[knot] / 6 / pivots[knot - 1]
        pivots[knot] = (widths[knot] + widths[knot + 1]) / 3 - factor * widths[knot] / 6
        for row in range(height):
            rows[row, knot + 1] -= factor * rows[row, knot]
    for knot in range(inner - 1, -1, -1):
        link, inverse = widths[knot + 1] / 6, 1 / pivots[knot]
        for row in range(height):
            rows[row, knot + 1] = (rows[row, knot + 1] - link * rows[row, knot + 2]) * inverse
