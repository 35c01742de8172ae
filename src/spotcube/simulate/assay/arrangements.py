"""How a platform's spots lie, at a pitch of 1.

An arrangement takes points and gives, for each, the row and column of the nearest spot and that spot's centre.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

Arrangement = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

HEXAGONAL_ROW_STEP = np.sqrt(3) / 2
BEAD_TILE = 64
BEAD_ROUNDS = 20


def square(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    centres = np.floor(points + 0.5)
    return centres[:, ::-1].astype(np.int64), centres


def hexagonal(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As on a Visium slide, columns go up in twos, and are odd in odd rows."""
    steps = np.array([0.5, HEXAGONAL_ROW_STEP])
    even, odd = (2 * np.rint((points / steps - parity) / 2) + parity for parity in (0, 1))
    to_even, to_odd = (np.linalg.norm(points - rows * steps, axis=1, keepdims=True) for rows in (even, odd))
    nearest = np.where(to_even <= to_odd, even, odd)
    return nearest[:, ::-1].astype(np.int64), nearest * steps


def random_beads(rng: Generator) -> Arrangement:
    """Beads of diameter 1, dropped at random wherever they fit. The packing repeats every BEAD_TILE diameters."""
    beads = np.empty((0, 2))
    for _ in range(BEAD_ROUNDS):
        dropped = rng.uniform(0, BEAD_TILE, (BEAD_TILE**2, 2))
        dropped = dropped[KDTree(beads, boxsize=BEAD_TILE).query(dropped)[0] >= 1]
        clashes = KDTree(dropped, boxsize=BEAD_TILE).query_pairs(1, output_type="ndarray")
        beads = np.vstack([beads, np.delete(dropped, clashes[:, 1], axis=0)])
    return partial(_nearest_bead, KDTree(beads, boxsize=BEAD_TILE))


def _nearest_bead(tile: KDTree, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    bead = tile.query(points)[1]
    copy = np.rint((points - tile.data[bead]) / BEAD_TILE).astype(np.int64)
    return np.c_[copy[:, 1], copy[:, 0] * tile.n + bead], tile.data[bead] + copy * BEAD_TILE
