"""CARD's model: non-negative regression with a conditional autoregressive prior over a Gaussian kernel."""

from dataclasses import dataclass

import numpy as np

from spotcube.numerics.profiles import row_chunks

BANDWIDTH = 0.1
_GRID = np.linspace(0, 1, 48)
_RANK_TOLERANCE = 1e-7
_TOLERANCE = 1e-4
_LEAST_ITERATIONS = 6
_MOST_ITERATIONS = 1000


def _gaussian(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.exp(-(np.subtract.outer(first, second) ** 2) / (2 * BANDWIDTH**2))


class GaussianKernel:
    """The kernel between points of the unit square, with a zero diagonal, in space linear in their number.

    It is the product of a kernel on each axis, and each of those has few eigenvalues that matter. So it is F F' for a
    few hundred features F, each the product of two eigenfunctions. Entries are right to about 1e-6.
    """

    def __init__(self, points: np.ndarray) -> None:
        values, vectors = np.linalg.eigh(_gaussian(_GRID, _GRID))
        kept = values > _RANK_TOLERANCE * values[-1]
        values, vectors = values[kept], vectors[:, kept]
        first, second = np.nonzero(np.outer(values, values) > _RANK_TOLERANCE * values[-1] ** 2)
        self.features = np.empty((len(first), len(points)))
        for rows in row_chunks(len(points), len(first)):
            x, y = (_gaussian(axis, _GRID) @ (vectors / np.sqrt(values)) for axis in points[rows].T)
            self.features[:, rows] = x.T[first] * y.T[second]
        self.diagonal = np.einsum("fn,fn->n", self.features, self.features)

    def smooth(self, values: np.ndarray) -> np.ndarray:
        """Each non-negative row of `values`, which has a column per point, times the kernel."""
        return ((values @ self.features.T) @ self.features - values * self.diagonal).clip(min=0)


class SectionKernels:
    """A Gaussian kernel within each section, and none between two."""

    def __init__(self, points: np.ndarray, sections: np.ndarray) -> None:
        """Each section is scaled to the unit square by itself."""
        self._parts = []
        for section in np.unique(sections):
            own = points[rows := np.flatnonzero(sections == section)]
            self._parts.append((rows, GaussianKernel((own - own.min(axis=0)) / (np.ptp(own, axis=0).max() or 1))))
        self.degree = self.smooth(np.ones((1, len(points))))[0] + np.finfo(float).eps

    def smooth(self, values: np.ndarray) -> np.ndarray:
        smoothed = np.empty_like(values)
        for rows, kernel in self._parts:
            smoothed[:, rows] = kernel.smooth(values[:, rows])
        return smoothed


@dataclass(frozen=True)
class Regression:
    """All that the model needs of the spots X and the basis B."""

    gram: np.ndarray  # B'B
    target: np.ndarray  # B'X, types by spots
    squares: float  # the sum of X's squares
    genes: int

    def residual(self, weights: np.ndarray) -> float:
        rest = self.squares + np.vdot(weights, self.gram @ weights - 2 * self.target)
        return max(float(rest), self.squares * np.finfo(float).eps)


@dataclass(frozen=True)
class Fit:
    objective: float
    weights: np.ndarray  # types by spots
    intercepts: np.ndarray  # each type's prior mean
    phi: float


def fit_autoregressive(data: Regression, kernel: SectionKernels, phi: float, start: np.ndarray) -> Fit:
    """The fit at the spatial correlation `phi`."""
    types, spots = start.shape
    degree, entries = kernel.degree, data.genes * spots

    def roughness(weights: np.ndarray, smooth: np.ndarray, mean: np.ndarray) -> np.ndarray:
        centred = weights - mean
        return (centred * (degree * centred - phi * (smooth - mean * degree))).sum(axis=1)

    def objective(residual: float, noise: float, scale: np.ndarray, rough: np.ndarray) -> float:
        prior = (spots / 2 + 2) * np.log(scale) + (rough + spots) / (2 * scale)
        return -entries / 2 * np.log(noise) - residual / (2 * noise) - prior.sum()

    weights, noise = start.copy(), 0.1
    smooth = kernel.smooth(weights)
    rough = roughness(weights, smooth, np.zeros((types, 1)))
    last_score, last_weights = objective(data.residual(weights), noise, np.full(types, 10.0), rough), start
    for iteration in range(1, _MOST_ITERATIONS + 1):
        mean = (weights @ degree / degree.sum())[:, None]
        scale = (rough + spots) / (spots + 4)
        gain = scale[:, None] * data.target + noise * (phi * smooth + degree * mean)
        pull = noise * degree * (weights + phi * mean)
        for index in range(types):
            loss = scale[index] * (data.gram[index] @ weights) + pull[index]
            weights[index] *= gain[index] / np.maximum(loss, np.finfo(float).tiny)
        residual = data.residual(weights)
        noise = residual / entries
        smooth = kernel.smooth(weights)
        rough = roughness(weights, smooth, mean)
        score = objective(residual, noise, scale, rough)
        flat = 0 < score - last_score < _TOLERANCE * abs(score + last_score) / 2
        if not flat and np.sqrt(np.mean((weights - last_weights) ** 2)) >= _TOLERANCE:
            last_score, last_weights = score, weights.copy()
        elif iteration >= _LEAST_ITERATIONS:
            break
    return Fit(score, weights, mean[:, 0], phi)
