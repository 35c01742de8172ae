"""Many small non-negative least squares problems at once, from their Gram matrices."""

import numpy as np

# A gradient this small beside the terms that make it up is rounding error.
_GRADIENT_TOLERANCE = 1e-11
# Keeps the solve regular when two columns are equal, and is too small to move any other answer.
_RIDGE = 1e-14
_STEPS_PER_VARIABLE = 30
_EXCHANGES = 5
# From this many small systems on, array arithmetic across them is quicker than a LAPACK call for each.
_MANY_SYSTEMS = 200


def solve_nonnegative(
    gram: np.ndarray, target: np.ndarray, start: np.ndarray | None = None, allowed: np.ndarray | None = None
) -> np.ndarray:
    """Minimise x'Gx/2 - t'x over x >= 0 for each row t of `target`.

    For least squares of y on A, G is A'A and t is A'y. `gram` is one matrix, or one per row. `start` is a
    non-negative guess, such as the last answer of an iteration, and saves most of the work. Where the mask
    `allowed` is false, x stays 0.
    """
    count, size = target.shape
    gram = np.broadcast_to(gram, (count, size, size))
    usable = np.einsum("nkk->nk", gram) > 0
    if allowed is not None:
        usable &= allowed
    if start is None:
        return _lawson_hanson(gram, target, np.zeros((count, size)), usable)
    parts = gram.transpose(1, 2, 0), target.T, ((start > 0) & usable).T, usable.T
    solution, rest = _exchange(*map(np.ascontiguousarray, parts))
    if len(rest):
        solution[rest] = _lawson_hanson(gram[rest], target[rest], start[rest] * usable[rest], usable[rest])
    return solution


def _exchange(gram: np.ndarray, target: np.ndarray, free: np.ndarray, usable: np.ndarray) -> tuple[np.ndarray, ...]:
    """Block pivoting, which frees or binds all the wrong variables at once. The last axes run over the problems.

    From a good guess it ends in a step or two, but it can cycle, so it also returns the problems left unsolved.
    """
    rest, solution = np.arange(target.shape[1]), np.empty_like(target)
    for _ in range(_EXCHANGES):
        solution[:, rest] = x = solve_free(gram, target, free)
        fitted = np.einsum("kln,ln->kn", gram, x)
        wanted = usable & (target - fitted > _GRADIENT_TOLERANCE * np.abs(fitted))
        wrong = np.where(free, ~(x >= 0), wanted)
        unsolved = np.flatnonzero(wrong.any(axis=0))
        rest = rest[unsolved]
        if not len(rest):
            break
        gram, target, free, usable = (part.take(unsolved, axis=-1) for part in (gram, target, free ^ wrong, usable))
    return solution.T, rest


def _lawson_hanson(gram: np.ndarray, target: np.ndarray, x: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """The active set method, which moves one variable at a time and always ends."""
    solution, rows, free = np.zeros_like(x), np.arange(len(x)), x > 0
    for _ in range(_STEPS_PER_VARIABLE * x.shape[1]):
        x, blocked = _advance(x, solve_free(gram.transpose(1, 2, 0), target.T, free.T).T, free)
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


def solve_free(gram: np.ndarray, target: np.ndarray, free: np.ndarray) -> np.ndarray:
    """The optimum over the free variables, with the others at 0. The last axes run over the problems."""
    size, count = target.shape
    if count < _MANY_SYSTEMS:
        system = np.multiply(gram, free & free[:, None], order="C")
        diagonal = system.reshape(size * size, count)[:: size + 1]
        diagonal += np.where(free, _RIDGE * diagonal, 1.0)
        return np.linalg.solve(system.T, (target * free).T[:, :, None])[:, :, 0].T
    system = np.empty((size, size + 1, count))
    system[:, :size], system[:, size] = gram, target
    least, inverses = _RIDGE * np.einsum("kkn->kn", gram), np.zeros((size, count))
    for k in range(size):
        np.divide(1, system[k, k].clip(min=0) + least[k], out=inverses[k], where=free[k])
        _eliminate(system, k, inverses[k])
    x = np.zeros((size, count))
    for k in reversed(range(size)):
        x[k] = inverses[k] * (system[k, size] - np.einsum("ln,ln->n", system[k, k + 1 : size], x[k + 1 :]))
    return x


def _eliminate(system: np.ndarray, k: int, inverse_pivot: np.ndarray) -> None:
    """A step of Gaussian elimination, on the upper triangles of symmetric systems."""
    scaled = system[k, k:] * inverse_pivot
    for row in range(k + 1, len(system)):
        system[row, row:] -= system[k, row] * scaled[row - k :]


def eigenvalues_exceed(matrices: np.ndarray, bound: np.ndarray) -> np.ndarray:
    """Which symmetric matrices, along the last axis, have only eigenvalues over their `bound`."""
    system, passing = matrices.copy(), np.ones(len(bound), dtype=bool)
    for k in range(len(system)):
        pivot = system[k, k] - bound
        passing &= pivot > 0
        _eliminate(system, k, passing / np.where(passing, pivot, 1))
    return passing


def _advance(x: np.ndarray, goal: np.ndarray, free: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Go from x towards the goal until a variable reaches 0. Also tells in which rows one did."""
    crossing = free & (goal < 0)
    reach = np.divide(x, x - goal, out=np.ones_like(x), where=crossing)
    step = reach.min(axis=1, keepdims=True)
    blocked = crossing.any(axis=1)
    moved = np.where(blocked[:, None], x + step * (goal - x), goal)
    moved[crossing & (reach == step)] = 0.0
    return moved.clip(min=0.0), blocked


def pair_positions(size: int) -> np.ndarray:
    """Where each entry of a symmetric matrix lies among those of its upper triangle."""
    first, second = np.triu_indices(size)
    positions = np.empty((size, size), dtype=np.intp)
    positions[first, second] = positions[second, first] = np.arange(len(first))
    return positions


class WeightedGram:
    """A' diag(w) A for many rows of weights w, as one matrix product."""

    def __init__(self, design: np.ndarray) -> None:
        first, second = np.triu_indices(design.shape[1])
        self.products = np.ascontiguousarray(design[:, first] * design[:, second])
        self.positions = pair_positions(design.shape[1])

    def __call__(self, weights: np.ndarray) -> np.ndarray:
        """From spots by genes to spots by types by types."""
        return (weights @ self.products).take(self.positions, axis=1)
