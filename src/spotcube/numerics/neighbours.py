"""Which cells lie next to which, for the simulator, the methods and the scores alike."""

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

# As in SpaTalk's cell graph (Shao et al. 2022).
CONTACTS = 10


def nearest_others(points: np.ndarray, k: int) -> np.ndarray:
    """Each point's k nearest others, or as many as there are, nearest first."""
    k = min(k, len(points) - 1)
    found = KDTree(points).query(points, k=range(1, k + 2))[1]
    # Among points that coincide, a point need not come first in its own list.
    itself_last = np.argsort(found == np.arange(len(points))[:, None], axis=1, kind="stable")
    return np.take_along_axis(found, itself_last, axis=1)[:, :k]


def contact_graph(points: np.ndarray, k: int = CONTACTS) -> sparse.csr_matrix:
    """True where either of two points is among the other's k nearest."""
    others = nearest_others(points, k)
    rows = np.repeat(np.arange(len(points)), others.shape[1])
    graph = sparse.csr_matrix((np.ones(len(rows), bool), (rows, others.ravel())), (len(points),) * 2)
    return graph + graph.T
