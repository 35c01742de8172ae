"""BayesSpace's sampler: t-distributed clusters with one shared precision, whose labels follow a Potts field."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

_MEAN_PRECISION = 0.01
_PRIOR_SCATTER = 0.01
_T_FREEDOM = 4


def colour_classes(graph: sparse.csr_matrix) -> list[np.ndarray]:
    """Groups of points, within each of which no two are neighbours."""
    colours = np.full(graph.shape[0], -1)
    # Spreading outwards takes fewer colours than the slide's own order.
    for point in reverse_cuthill_mckee(graph, symmetric_mode=True)[::-1]:
        others = graph.indices[graph.indptr[point] : graph.indptr[point + 1]]
        colours[point] = min(set(range(len(others) + 1)) - set(colours[others].tolist()))
    return [np.flatnonzero(colours == colour) for colour in range(colours.max() + 1)]


class PottsField:
    """A label scores 2 gamma times the share of its point's neighbours that have it."""

    def __init__(self, graph: sparse.csr_matrix, gamma: float) -> None:
        # Each class has a table with a column of neighbours per point, padded with the position after the last point.
        self.classes = []
        for points in colour_classes(graph):
            rows = graph[points]
            degrees = np.diff(rows.indptr)
            table = np.full((len(points), degrees.max()), graph.shape[0])
            table[np.arange(degrees.max()) < degrees[:, None]] = rows.indices
            self.classes.append((points, table.T.copy(), 2 * gamma / degrees.clip(min=1)))

    def move(self, labels: np.ndarray, proposed: np.ndarray, margins: np.ndarray) -> np.ndarray:
        """Accept each proposal whose margin plus gain in the field is positive.

        The points of one class move at once, which is the same as moving them in turn.
        """
        padded = np.append(labels, -1)
        for points, table, strengths in self.classes:
            around, old, new = padded[table], padded[points], proposed[points]
            gain = ((around == new).view(np.int8) - (around == old).view(np.int8)).sum(axis=0)
            padded[points] = np.where(margins[points] + strengths * gain > 0, new, old)
        return padded[:-1]


class Chain:
    """Holds only the current state. A sweep is `draw_clusters`, then `draw_labels`."""

    def __init__(
        self, values: np.ndarray, labels: np.ndarray, n_clusters: int, field: PottsField, rng: np.random.Generator
    ) -> None:
        self.values, self.labels, self.n_clusters, self.field, self.rng = values, labels, n_clusters, field, rng
        count, width = values.shape
        self.points, self.identity = np.arange(count), np.eye(width)
        self.centre, self.weights = values.mean(axis=0), np.ones(count)
        self.means = np.tile(self.centre, (n_clusters, 1))
        # The precision is this times its transpose.
        self.root = np.sqrt(_MEAN_PRECISION) * self.identity
        self._below_diagonal = np.tri(width, k=-1)

    def draw_clusters(self) -> None:
        """The means, and then the precision."""
        (count, width), rng = self.values.shape, self.rng
        members = np.zeros((self.n_clusters, count))
        members[self.labels, self.points] = self.weights
        # On the precision's axes every mean's posterior is diagonal.
        scales, axes = np.linalg.eigh(self.root @ self.root.T)
        precisions = _MEAN_PRECISION + members.sum(axis=1)[:, None] * scales
        pulls = _MEAN_PRECISION * self.centre @ axes + members @ self.values @ axes * scales
        self.means = (pulls / precisions + rng.standard_normal(precisions.shape) / np.sqrt(precisions)) @ axes.T

        errors = self.errors()
        scatter = (errors * self.weights[:, None]).T @ errors + _PRIOR_SCATTER * self.identity
        # Bartlett's factor of a Wishart draw with count + 1 degrees of freedom.
        factor = rng.standard_normal((width, width)) * self._below_diagonal
        np.fill_diagonal(factor, np.sqrt(rng.chisquare(count + 1 - np.arange(width))))
        self.root = np.linalg.solve(np.linalg.cholesky(scatter).T, factor)

    def draw_labels(self) -> None:
        """Each point's weight, and then a Metropolis move to another label."""
        (count, width), rng = self.values.shape, self.rng
        white, centres = self.values @ self.root, self.means @ self.root
        proposed = (self.labels + rng.integers(1, self.n_clusters, count)) % self.n_clusters
        now, then = (row_squares(white - centres.take(labels, axis=0)) for labels in (self.labels, proposed))
        # The original rounds the shape down, by integer division.
        self.weights = rng.standard_gamma((width + _T_FREEDOM) // 2, count) * 2 / (now + _T_FREEDOM)
        margins = self.weights * (now - then) / 2 + rng.standard_exponential(count)
        self.labels = self.field.move(self.labels, proposed, margins)

    def errors(self) -> np.ndarray:
        return self.values - self.means.take(self.labels, axis=0)


def row_squares(values: np.ndarray) -> np.ndarray:
    return np.einsum("nd,nd->n", values, values)


def modal_labels(chain: Chain, sweeps: int, burn_in: int) -> np.ndarray:
    """As in the original, the start counts as the first sweep."""
    votes = np.zeros((len(chain.points), chain.n_clusters), np.int64)
    for sweep in range(sweeps):
        if sweep:
            chain.draw_clusters()
            chain.draw_labels()
        if sweep >= burn_in:
            votes[chain.points, chain.labels] += 1
    return votes.argmax(axis=1)
