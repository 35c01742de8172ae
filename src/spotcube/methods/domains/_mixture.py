"""mclust's model EEE, a Gaussian mixture with one shared covariance, from mclust's own start (Scrucca et al. 2016)."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import LinAlgError, cholesky, solve_triangular
from scipy.special import logsumexp

from spotcube.errors import UserError

_MERGED_POINTS = 2000
_TOLERANCE = 1e-5
_EPS = np.finfo(float).eps


@dataclass(frozen=True)
class Mixture:
    labels: np.ndarray
    means: np.ndarray
    covariance: np.ndarray


def fit_mixture(points: np.ndarray, n_clusters: int, rng: np.random.Generator) -> Mixture:
    """EM from a hierarchical clustering. Only the choice of 2,000 points for that, if there are more, is random."""
    points = np.asarray(points, float)
    sample = points if len(points) <= _MERGED_POINTS else rng.choice(points, _MERGED_POINTS, replace=False)
    shares = np.eye(n_clusters)[merge_hierarchically(sample, n_clusters)]
    if len(sample) < len(points):
        shares, _ = _expect(points, *_maximise(sample, shares))
    last = np.inf
    while True:
        shares, likelihood = _expect(points, *_maximise(points, shares))
        if abs(likelihood - last) <= _TOLERANCE * (1 + abs(likelihood)):
            return Mixture(shares.argmax(axis=1), *_maximise(points, shares)[1:])
        last = likelihood


def _maximise(points: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    sizes, centre = shares.sum(axis=0).clip(min=np.finfo(float).tiny), points.mean(axis=0)
    centred = points - centre
    means = shares.T @ centred / sizes[:, None]
    return sizes / len(points), means + centre, (centred.T @ centred - means.T * sizes @ means) / len(points)


def _expect(
    points: np.ndarray, priors: np.ndarray, means: np.ndarray, covariance: np.ndarray
) -> tuple[np.ndarray, float]:
    try:
        root = cholesky(covariance, lower=True)
    except LinAlgError:
        raise UserError(
            f"The spots are too few or too alike for a mixture of {len(means)} clusters in {points.shape[1]} "
            "dimensions. Ask for fewer clusters or components."
        ) from None
    white, centres = (solve_triangular(root, values.T, lower=True).T for values in (points, means))
    squares = (white**2).sum(axis=1)[:, None] - 2 * white @ centres.T + (centres**2).sum(axis=1)
    joint = np.log(priors) - squares / 2 - np.log(np.diag(root) * np.sqrt(2 * np.pi)).sum()
    total = logsumexp(joint, axis=1, keepdims=True)
    return np.exp(joint - total), float(total.sum())


def merge_hierarchically(points: np.ndarray, n_clusters: int) -> np.ndarray:
    """Labels from greedy merges under the model VVV, after mclust's scaled SVD (Scrucca and Raftery 2015)."""
    varying = points[:, np.ptp(points, axis=0) > 0]
    left, singular, _ = np.linalg.svd((varying - varying.mean(axis=0)) / varying.std(axis=0, ddof=1), False)
    clusters = _Clusters(left * np.sqrt(singular))
    labels = np.arange(len(points))
    costs = np.array([clusters.costs(one) for one in range(len(points))])
    # Each row's least cost, or less if that partner has since been merged, in which case the row is read again.
    cheapest = costs.min(axis=1)
    for _ in range(len(points) - n_clusters):
        while True:
            one = int(cheapest.argmin())
            other = int(costs[one].argmin())
            if costs[one, other] <= cheapest[one]:
                break
            cheapest[one] = costs[one, other]
        clusters.merge(one, other)
        labels[labels == other] = one
        costs[one] = costs[:, one] = clusters.costs(one)
        costs[:, other] = cheapest[other] = np.inf
        cheapest[one] = costs[one].min()
    return np.unique(labels, return_inverse=True)[1]


class _Clusters:
    """A cluster of n points with scatter W scores n log(det(W / n) + (trace(W) + alpha) / n)."""

    def __init__(self, points: np.ndarray) -> None:
        count, self.width = points.shape
        self.alpha = max(float(points.var(axis=0).mean()), _EPS)
        self.means, self.sizes, self.traces = points.copy(), np.ones(count), np.zeros(count)
        self.scatters = np.zeros((count, self.width, self.width))
        self.scores = np.full(count, np.log(self.alpha))
        self.alive = np.ones(count, bool)

    def costs(self, one: int) -> np.ndarray:
        """What merging `one` with each cluster would add to the total score."""
        others, costs = np.flatnonzero(self.alive), np.full(len(self.alive), np.inf)
        costs[others] = self._merged_scores(one, others) - self.scores[one] - self.scores[others]
        costs[one] = np.inf
        return costs

    def merge(self, one: int, other: int) -> None:
        self.scores[one] = self._merged_scores(one, np.array([other]))[0]
        gap, size = self.means[other] - self.means[one], self.sizes[one] + self.sizes[other]
        self.scatters[one] += self.scatters[other] + np.outer(gap, gap) * (self.sizes[one] * self.sizes[other] / size)
        self.means[one] += gap * (self.sizes[other] / size)
        self.sizes[one], self.traces[one], self.alive[other] = size, np.trace(self.scatters[one]), False

    def _merged_scores(self, one: int, others: np.ndarray) -> np.ndarray:
        gaps, sizes = self.means[others] - self.means[one], self.sizes[others] + self.sizes[one]
        weights = self.sizes[others] * self.sizes[one] / sizes
        traces = self.traces[others] + self.traces[one] + weights * np.einsum("nd,nd->n", gaps, gaps)
        spread = (traces + self.alpha) / sizes
        # A determinant is at most its mean eigenvalue to the power of the width, which is mostly lost in rounding.
        counted = np.flatnonzero(sizes > self.width)
        counted = counted[(traces[counted] / sizes[counted] / self.width) ** self.width > _EPS * spread[counted]]
        if len(counted):
            between = np.einsum("n,nd,ne->nde", weights[counted], gaps[counted], gaps[counted])
            scatters = self.scatters[others[counted]] + self.scatters[one] + between
            spread[counted] += np.linalg.det(scatters / sizes[counted, None, None]).clip(min=0)
        return sizes * np.log(spread)
