"""How closely simulated cells resemble real ones. Arrays are cells by genes, and log-normalised unless stated."""

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import pairwise_distances_argmin_min

PERCENTILES = np.arange(1, 100)


def pcc_gev(real: np.ndarray, simulated: np.ndarray) -> float:
    """The mean over genes of Pearson's correlation across positions. A gene that is constant in either scores 0."""
    return float((_unit_columns(real) * _unit_columns(simulated)).sum(axis=0).mean())


def mae_gev(real: np.ndarray, simulated: np.ndarray) -> float:
    return float(np.abs(real - simulated).mean(dtype=np.float64))


def spatial_trends(values: np.ndarray, coordinates: np.ndarray) -> np.ndarray:
    """Each gene's boosted regression on position, evaluated at the positions."""
    booster = HistGradientBoostingRegressor(max_iter=20, learning_rate=0.25, max_depth=3, early_stopping=False)
    return np.column_stack([booster.fit(coordinates, gene).predict(coordinates) for gene in values.T])


def pcc_gbm(real: np.ndarray, simulated: np.ndarray, coordinates: np.ndarray) -> float:
    """The mean over genes of the correlation between the real and the simulated spatial trend."""
    return pcc_gev(spatial_trends(real, coordinates), spatial_trends(simulated, coordinates))


def morans_i(values: np.ndarray, coordinates: np.ndarray, neighbours: int = 6) -> float:
    """Moran's I on the graph of nearest neighbours; for several columns, its mean. Constant values score 0."""
    n = len(coordinates)
    neighbours = min(neighbours, n - 1)
    if neighbours < 1:
        return 0.0
    nearest = KDTree(coordinates).query(coordinates, neighbours + 1)[1]
    # Where points coincide, a point need not come first among its own neighbours.
    itself_last = np.argsort(nearest == np.arange(n)[:, None], axis=1, kind="stable")
    others = np.take_along_axis(nearest, itself_last[:, :neighbours], axis=1)
    scaled = _unit_columns(np.asarray(values).reshape(n, -1))
    return float(np.mean([(scaled * scaled[other]).sum(axis=0) for other in others.T]))


def novelty(training: np.ndarray, held_out: np.ndarray, simulated: np.ndarray) -> float | None:
    """The median distance to the nearest training cell, simulated over held-out: 1 for new cells, 0 for copies.

    Undefined where the held-out cells are themselves copies.
    """
    real, made = (np.median(pairwise_distances_argmin_min(side, training)[1]) for side in (held_out, simulated))
    return float(made / real) if real > 1e-3 else None


def label_accuracy(
    training: np.ndarray, labels: np.ndarray, others: list[tuple[np.ndarray, np.ndarray]]
) -> list[float]:
    """How often a classifier fitted to the training cells is right about each other set of (cells, labels)."""
    classifier = RidgeClassifier(alpha=100).fit(training, labels)
    return [float(classifier.score(*other)) for other in others]


def marginals(matrix: sparse.csr_matrix, genes: np.ndarray) -> dict[str, list[float]]:
    """Of values as they were measured: percentiles of depth and of zeros per cell, and the moments of some columns."""
    depths = np.asarray(matrix.sum(axis=1, dtype=np.float64)).ravel()
    zeros = 1 - np.asarray((matrix != 0).sum(axis=1)).ravel() / matrix.shape[1]
    columns = matrix[:, genes].toarray().astype(float)
    summaries = {
        "depth": np.percentile(depths, PERCENTILES),
        "zeros": np.percentile(zeros, PERCENTILES),
        "mean": columns.mean(axis=0),
        "variance": columns.var(axis=0),
    }
    return {name: [float(f"{value:.4g}") for value in values] for name, values in summaries.items()}


def _unit_columns(values: np.ndarray) -> np.ndarray:
    values = np.asarray(values, dtype=float)
    centred = values - values.mean(axis=0)
    varies = np.ptp(values, axis=0) > 0
    return np.divide(centred, np.linalg.norm(centred, axis=0), out=np.zeros_like(centred), where=varies)
