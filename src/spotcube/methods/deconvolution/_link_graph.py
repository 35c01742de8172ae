"""DSTG's links between pseudo-spots and real spots: mutual neighbours after canonical correlation analysis."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from spotcube.numerics.profiles import row_chunks

_DIMENSIONS = 30
_MUTUAL_NEIGHBOURS = 5
_FILTER_GENES = 200
_FILTER_NEIGHBOURS = 200


class _Values:
    """Seurat's log-normalised and scaled values of a count matrix, a few spots at a time."""

    def __init__(self, counts: sparse.csr_matrix) -> None:
        self.counts = counts
        self.mean = np.sum([logs.sum(axis=0) for logs in self.logs()], axis=0) / counts.shape[0]
        squares = np.sum([((logs - self.mean) ** 2).sum(axis=0) for logs in self.logs()], axis=0)
        self.sd = np.sqrt(squares / max(counts.shape[0] - 1, 1))

    def logs(self) -> Iterator[np.ndarray]:
        for rows in row_chunks(*self.counts.shape):
            counts = self.counts[rows].toarray()
            yield np.log1p(1e4 / np.maximum(counts.sum(axis=1, keepdims=True), 1) * counts)

    def scaled(self, genes: np.ndarray) -> Iterator[np.ndarray]:
        return (np.minimum((logs[:, genes] - self.mean[genes]) / self.sd[genes], 10) for logs in self.logs())


def link_spots(pseudo: sparse.csr_matrix, real: sparse.csr_matrix, mend_filter: bool) -> np.ndarray:
    """Rows of (pseudo-spot, real spot), from counts of the same genes."""
    first, second = _Values(pseudo), _Values(real)
    genes = np.flatnonzero((first.sd > 1e-9) & (second.sd > 1e-9))
    if len(genes) < 2:
        return np.empty((0, 2), dtype=np.intp)
    left, right, loadings = _canonical_vectors(first, second, genes)
    pairs = _mutual_neighbours(_unit_rows(left), _unit_rows(right))
    ranks = _neighbour_ranks(first, second, genes[_top_genes(loadings)], pairs)
    near = ranks < _FILTER_NEIGHBOURS
    if mend_filter:
        return pairs[near]
    # The original takes each near pair's rank for a row number in the list of pairs, so only the first 200 can stay.
    return pairs[np.unique(ranks[near & (ranks < len(pairs))])]


def _unit_rows(values: np.ndarray) -> np.ndarray:
    return values / np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-300)


def _standard_rows(values: np.ndarray) -> np.ndarray:
    return _unit_rows(values - values.mean(axis=1, keepdims=True))


def _canonical_vectors(first: _Values, second: _Values, genes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The singular vectors of the correlations between the two sets of spots, and each gene's loadings on them."""
    scaled = np.vstack(list(first.scaled(genes)))
    standard = _standard_rows(scaled)
    correlations = (standard @ _standard_rows(values).T for values in second.scaled(genes))
    squares, vectors = np.linalg.eigh(sum(block @ block.T for block in correlations))
    top = np.flatnonzero(squares > 1e-12 * squares[-1])[-_DIMENSIONS:]
    left = vectors[:, top]
    projection, loadings, right = standard.T @ left / np.sqrt(squares[top]), scaled.T @ left, []
    for values in second.scaled(genes):
        right.append(_standard_rows(values) @ projection)
        loadings += values.T @ right[-1]
    return left, np.vstack(right), loadings


def _mutual_neighbours(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Pairs in the order of their left point, and then of distance."""
    from sklearn.neighbors import NearestNeighbors

    forward, backward = (
        NearestNeighbors(n_neighbors=min(_MUTUAL_NEIGHBOURS, len(points))).fit(points).kneighbors(queries)[1]
        for points, queries in ((right, left), (left, right))
    )
    mutual = (backward[forward] == np.arange(len(left))[:, None, None]).any(axis=2)
    return np.column_stack([np.nonzero(mutual)[0], forward[mutual]])


def _top_genes(loadings: np.ndarray) -> np.ndarray:
    """Under 200 genes: equally many, at most 50, from both ends of every dimension."""
    ranks = loadings.argsort(axis=0).argsort(axis=0)
    depth = np.minimum(ranks, len(ranks) - 1 - ranks).min(axis=1)
    cutoff = np.sort(depth)[_FILTER_GENES - 1] if len(depth) >= _FILTER_GENES else len(depth)
    return np.flatnonzero(depth < min(cutoff, 50))


def _neighbour_ranks(first: _Values, second: _Values, genes: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """For each pair, how many real spots are nearer to its pseudo-spot than its own is, by cosine on `genes`."""
    pseudo, real = (np.vstack([_unit_rows(logs[:, genes]) for logs in side.logs()]) for side in (first, second))
    ranks = np.empty(len(pairs), dtype=np.intp)
    for rows in row_chunks(len(pairs), len(real)):
        cosine = pseudo[pairs[rows, 0]] @ real.T
        ranks[rows] = (cosine > np.take_along_axis(cosine, pairs[rows, 1:], axis=1)).sum(axis=1)
    return ranks
