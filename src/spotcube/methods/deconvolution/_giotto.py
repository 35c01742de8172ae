"""The steps of Giotto that come before SpatialDWLS: normalised values, Gini markers, and clusters of spots."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from spotcube.io.datasets import depth
from spotcube.io.matrices import row_block
from spotcube.numerics.expression import GIOTTO_DEPTH
from spotcube.numerics.profiles import group_sums, row_chunks, spot_chunks, type_codes

_UNCONDITIONAL_MARKERS = 10
_EXPRESSION_BINS = 20
_VARIABLE_Z = 1.5
_EDGES_PER_SPOT = 3
_ALWAYS_LINKED_SHARED = 5
# On more spots, an exact search for neighbours and Leiden's last small gains would take longer than all the rest.
_LARGE_SLIDE = 50_000
_LARGE_SLIDE_ITERATIONS = 3
_LEIDEN_ROUND = 10
_RESTARTED_SPOTS = 20_000
_LEIDEN_GAIN = 1e-3


def depth_scale(data: AnnData) -> np.ndarray:
    """What each cell's or spot's counts are multiplied by to give linear values."""
    return GIOTTO_DEPTH / np.maximum(depth(data), 1)


def _log_chunks(data: AnnData) -> Iterator[tuple[slice, sparse.csr_matrix]]:
    totals = depth(data)
    for rows in row_chunks(data.n_obs, data.X.nnz // data.n_obs):
        chunk = row_block(data.X, rows).astype(np.float64)
        chunk.data = np.log(
            chunk.data / np.repeat(totals[rows], np.diff(chunk.indptr)).clip(min=1) * GIOTTO_DEPTH + 1
        ) / np.log(2)
        yield rows, chunk


def gini_markers(reference: AnnData, per_type: int) -> pd.Index:
    """The genes that are among any type's best markers against all other cells."""
    types, codes = type_codes(reference)
    sums = np.zeros((2, len(types), reference.n_vars))
    for rows, logs in _log_chunks(reference):
        sums += [group_sums(values, codes[rows], len(types)).toarray() for values in (logs, logs.sign())]
    cells = np.bincount(codes)[:, None]
    inside = sums / cells
    outside = (sums.sum(axis=1, keepdims=True) - sums) / np.maximum(len(codes) - cells, 1)
    # Genes that only one type has all score 0.25 but for rounding, so the order of operations is Giotto's.
    gini = 1 / np.where(inside + outside > 0, (inside + outside) / 2, 1) * (abs(inside - outside) / 4)
    scores = (gini * (0.55 + 0.45 * np.sign(inside - outside))).prod(axis=0)
    # As in Giotto, a gene that no cell has comes first.
    scores[:, ~sums[0].any(axis=0)] = np.inf
    chosen = np.zeros(reference.n_vars, dtype=bool)
    for score, common in zip(scores, inside.min(axis=0) > 0.5, strict=True):
        order = np.argsort(-score, kind="stable")
        chosen[order[common[order] | (np.arange(len(order)) < _UNCONDITIONAL_MARKERS)][:per_type]] = True
    return reference.var_names[chosen]


def variable_genes(slide: AnnData) -> pd.DataFrame:
    """The mean and sd of the log values, for genes that vary more than others of like expression."""
    total, squares = np.zeros((2, slide.n_vars))
    for _, logs in _log_chunks(slide):
        total += np.bincount(logs.indices, logs.data, slide.n_vars)
        squares += np.bincount(logs.indices, logs.data**2, slide.n_vars)
    mean = total / slide.n_obs
    variance = (squares - total * mean).clip(min=0) / max(slide.n_obs - 1, 1)
    genes = pd.DataFrame({"mean": mean, "sd": np.sqrt(variance)}, index=slide.var_names)
    levels = np.linspace(0, 1, _EXPRESSION_BINS + 1)
    breaks = np.quantile(mean, levels)
    if (np.diff(breaks) == 0).any():
        breaks = np.quantile(mean[mean > 0], levels)
    variation = genes["sd"] / genes["mean"]
    bins = variation.groupby(np.searchsorted(breaks[1:-1], mean))
    variable = (variation - bins.transform("mean")) / bins.transform("std") > _VARIABLE_Z
    # Like Giotto when it has no variable genes, a very small panel is used whole.
    return genes[variable if variable.sum() > 1 else genes["sd"] > 0]


def principal_components(slide: AnnData, dimensions: int) -> np.ndarray:
    from scipy.linalg import eigh

    genes, scale = variable_genes(slide), depth_scale(slide)
    if genes.empty:
        return np.zeros((slide.n_obs, 1))

    def standardised() -> Iterator[np.ndarray]:
        for rows, counts in spot_chunks(slide, genes.index):
            yield (np.log2(counts * scale[rows, None] + 1) - genes["mean"].to_numpy()) / genes["sd"].to_numpy()

    def leading(products: Any) -> tuple[np.ndarray, np.ndarray]:
        return eigh(products, subset_by_index=(max(len(products) - dimensions, 0), len(products) - 1))

    # The smaller side gives the same components sooner.
    if slide.n_obs < len(genes):
        values = np.vstack(list(standardised()))
        variances, scores = leading(values @ values.T)
        return scores * np.sqrt(variances.clip(min=0))
    axes = leading(sum(values.T @ values for values in standardised()))[1]
    return np.vstack([values @ axes for values in standardised()])


def neighbour_graph(points: np.ndarray, neighbours: int) -> sparse.coo_matrix:
    """Link each point to those of its nearest neighbours that share the most neighbours with it. Each edge is once."""
    from scipy.spatial import KDTree

    count = len(points)
    own = np.arange(count)[:, None]
    # In the order of a tree's leaves, points that are near one another share the processor's cache.
    order = KDTree(points, leafsize=64).indices
    tree, back = KDTree(points[order], leafsize=64), np.argsort(order)
    distance, nearest = tree.query(tree.data, min(neighbours + 1, count), eps=int(count > _LARGE_SLIDE))
    distance, nearest = distance[back], order[nearest[back]]
    # Drop the point itself, and order the rest by row, which is how Giotto breaks ties.
    others = np.argsort(np.where(nearest == own, count, nearest), axis=1)[:, :-1]
    distance, nearest = np.take_along_axis(distance, others, 1), np.take_along_axis(nearest, others, 1)
    circle = np.hstack([own, nearest])
    shared = np.column_stack(
        [(circle[:, :, None] == circle[column][:, None, :]).sum(axis=(1, 2)) - 1 for column in nearest.T]
    )
    rank = np.argsort(np.argsort(-shared, axis=1, kind="stable"), axis=1)
    kept = (rank < _EDGES_PER_SPOT) | (shared >= _ALWAYS_LINKED_SHARED)
    graph = sparse.csr_matrix((1 / (1 + distance[kept]), (np.nonzero(kept)[0], nearest[kept])), shape=(count, count))
    return sparse.triu(graph.maximum(graph.T)).tocoo()


def leiden_clusters(graph: sparse.coo_matrix, resolution: float, iterations: int, seed: int) -> np.ndarray:
    """Stops early on a large slide, or once a round of iterations has all but ceased to raise the modularity."""
    from graspologic_native import leiden

    if graph.shape[0] > _LARGE_SLIDE:
        return _quick_clusters(graph, resolution, min(iterations, _LARGE_SLIDE_ITERATIONS), seed)
    edges = list(zip(map(str, graph.row), map(str, graph.col), graph.data.tolist(), strict=True))
    best, clusters = -np.inf, None
    for done in range(0, iterations, _LEIDEN_ROUND):
        steps = min(_LEIDEN_ROUND, iterations - done)
        # On a small graph one start in five can stick at a partition that no further iteration improves.
        trials = 1 if done else int(np.clip(_RESTARTED_SPOTS // graph.shape[0], 1, 10))
        quality, clusters = leiden(edges, clusters, resolution, iterations=steps, seed=seed + done, trials=trials)
        if quality - best < _LEIDEN_GAIN:
            break
        best = quality
    assert clusters is not None
    return np.array([clusters[str(node)] for node in range(graph.shape[0])])


def _quick_clusters(graph: sparse.coo_matrix, resolution: float, iterations: int, seed: int) -> np.ndarray:
    from graspologic_native import leiden_csr
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    both_ways = (graph + graph.T).tocsr()
    # This order brings linked spots together in memory.
    order = reverse_cuthill_mckee(both_ways, symmetric_mode=True)
    links = both_ways[order][:, order].sorted_indices()
    arrays = links.indptr.astype(np.int64), links.indices.astype(np.int32), links.data
    clusters = leiden_csr(*arrays, len(order), resolution, iterations=iterations, seed=seed)[1]
    return np.array([clusters[node] for node in np.argsort(order).tolist()])
