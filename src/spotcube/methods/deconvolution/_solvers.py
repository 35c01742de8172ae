"""Many small non-negative least squares problems at once, from their Gram matrices."""

import numpy as np

# A gradient this small beside the terms that make it up is rounding error.
_GRADIENT_TOLERANCE = 1e-11
# Keeps the solve regular when two columns are equal, and is too small to move any other answer.
_RIDGE = 1e-14
_STEPS_PER_VARIABLE = 30


def solve_nonnegative(
    gram: np.ndarray, target: np.ndarray, start: np.ndarray | None = None, allowed: np.ndarray | None = None
) -> np.ndarray:
    """Minimise x'Gx/2 - t'x over x >= 0 for each row t of `target`, by Lawson and Hanson's active set method.

    For least squares of y on A, G is A'A and t is A'y. `gram` is one matrix, or one per row. `start` is a
    non-negative guess, such as the last answer of an iteration, and saves most of the work. Where the mask
    `allowed` is false, x stays 0.
    """
    count, size = target.shape
    gram = np.broadcast_to(gram, (count, size, size))
    usable = np.einsum("nkk->nk", gram) > 0
    if allowed is not None:
        usable &= allowed
    solution = np.zeros((count, size))
    rows = np.arange(count)
    x = np.zeros((count, size)) if start is None else np.where(usable, start, 0.0)
    free = x > 0
    for _ in range(_STEPS_PER_VARIABLE * size):
        x, blocked = _advance(x, _solve_free(gram, target, free), free)
        free = x > 0
        gradient = target - np.einsum("nkl,nl->nk", gram, x)
        noise = _GRADIENT_TOLERANCE * (np.abs(target) + np.einsum("nkl,nl->nk", np.abs(gram), x))
        wanted = usable & ~free & (gradient > noise) & ~blocked[:, None]
        growing = wanted.any(axis=1)
        free[growing, np.where(wanted, gradient, -np.inf)[growing].argmax(axis=1)] = True
        solution[rows] = x
        unsolved = growing | blocked
        if not unsolved.any():
            break
        if not unsolved.all():
            rows, gram, target, usable, x, free = (part[unsolved] for part in (rows, gram, target, usable, x, free))
    # A row that is still unsolved is swapping variables whose gain is rounding error, so its x is optimal too.
    return solution


def _solve_free(gram: np.ndarray, target: np.ndarray, free: np.ndarray) -> np.ndarray:
    """The optimum over the free variables, with no bound on them and the others at 0."""
    system = gram * (free[:, :, None] & free[:, None, :])
    index = np.arange(free.shape[1])
    system[:, index, index] = np.where(free, system[:, index, index] * (1 + _RIDGE), 1.0)
    return np.linalg.solve(system, (target * free)[:, :, None])[:, :, 0]


def _advance(x: np.ndarray, goal: np.ndarray, free: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Go from x towards the goal until a variable reaches 0. Also tells in which rows one did."""
    crossing = free & (goal < 0)
    reach = np.divide(x, x - goal, out=np.ones_like(x), where=crossing)
    step = reach.min(axis=1, keepdims=True)
    blocked = crossing.any(axis=1)
    moved = np.where(blocked[:, None], x + step * (goal - x), goal)
    moved[crossing & (reach == step)] = 0.0
    return moved.clip(min=0.0), blocked


class WeightedGram:
    """A' diag(w) A for many rows of weights w, as one matrix product."""

    def __init__(self, design: np.ndarray) -> None:
        size = design.shape[1]
        first, second = np.triu_indices(size)
        self._products = design[:, first] * design[:, second]
        self._pair = np.empty((size, size), dtype=np.intp)
        self._pair[first, second] = self._pair[second, first] = np.arange(len(first))

    def __call__(self, weights: np.ndarray) -> np.ndarray:
        """From spots by genes to spots by types by types."""
        return (weights @ self._products).take(self._pair, axis=1)
