"""SCTransform, first version (Hafemeister and Satija 2019): a negative binomial model of each gene on cell depth."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse, special

from spotcube.numerics.profiles import row_chunks

LEAST_CELLS = 5
_FITTED_CELLS = 5000
_FITTED_GENES = 2000
_CHUNK_ENTRIES = 200_000
_OUTLIER_SCORE = 10
_EPSILON = np.finfo(float).eps


def transformed_chunks(counts: sparse.csr_matrix, seed: int) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For a few genes at a time: their columns, their residual variances, and genes by cells of corrected counts.

    Corrected counts are those that a cell would have at the median depth. Genes in under 5 cells are left out.
    """
    log_depth = np.log10(np.maximum(np.asarray(counts.sum(axis=1, dtype=np.float64)).ravel(), 1))
    by_gene = counts.T.tocsr()
    by_gene.eliminate_zeros()
    columns = np.flatnonzero(np.diff(by_gene.indptr) >= LEAST_CELLS)
    by_gene = by_gene[columns]
    theta, intercept, slope = _smooth_model(by_gene, log_depth, np.random.default_rng(seed))[:, :, None]
    limit = np.sqrt(len(log_depth))
    for rows in row_chunks(len(columns), len(log_depth), _CHUNK_ENTRIES):
        mean, typical = (np.exp(intercept[rows] + slope[rows] * x) for x in (log_depth, np.median(log_depth)))
        residuals = (by_gene[rows].toarray() - mean) / np.sqrt(mean + mean**2 / theta[rows])
        corrected = np.rint(typical + residuals * np.sqrt(typical + typical**2 / theta[rows])).clip(min=0)
        yield columns[rows], residuals.clip(-limit, limit).var(axis=1, ddof=1), corrected


def _smooth_model(by_gene: sparse.csr_matrix, log_depth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Theta, intercept and slope of every gene, smoothed from a sample's along the genes' geometric means."""
    level = np.log10(np.expm1(np.asarray(by_gene.astype(np.float64).log1p().mean(axis=1)).ravel()))
    if len(log_depth) > _FITTED_CELLS:
        cells = np.sort(rng.choice(len(log_depth), _FITTED_CELLS, replace=False))
        by_gene, log_depth = by_gene[:, cells], log_depth[cells]
    genes = np.flatnonzero(np.diff(by_gene.indptr) >= LEAST_CELLS)
    if len(genes) > _FITTED_GENES:
        rarity = 1 / (_density(level[genes]) + _EPSILON)
        genes = rng.choice(genes, _FITTED_GENES, replace=False, p=rarity / rarity.sum())
    intercept, slope = _poisson_regression(by_gene[genes], log_depth)
    theta = np.concatenate(
        [
            _theta(by_gene[genes[rows]], np.exp(intercept[rows, None] + slope[rows, None] * log_depth))
            for rows in row_chunks(len(genes), len(log_depth), _CHUNK_ENTRIES)
        ]
    )
    fits = pd.DataFrame({"excess": np.log10(1 + 10 ** level[genes] / theta), "intercept": intercept, "slope": slope})
    usual = ~_outliers(fits, level[genes])
    known, values = level[genes][usual], fits.to_numpy()[usual]
    # R's normal kernel has its quartiles at a quarter of the bandwidth, which here is three times the plug-in one.
    spread = 0.3706506 * 3 * sheather_jones(known)
    wanted = level.clip(known.min(), known.max())
    excess, intercept, slope = np.vstack(
        [
            special.softmax(-(((wanted[rows, None] - known) / spread) ** 2) / 2, axis=1) @ values
            for rows in row_chunks(len(wanted), len(known), _CHUNK_ENTRIES)
        ]
    ).T
    return np.array([10**level / np.maximum(10**excess - 1, _EPSILON), intercept, slope])


def _poisson_regression(by_gene: sparse.csr_matrix, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At the best slope, the mean of x under the fitted counts is that under the observed. One curve serves all."""
    slopes = np.sinh(np.linspace(-4.5, 4.5, 1001))
    curve = special.softmax(slopes[:, None] * x, axis=1) @ x
    totals = by_gene @ np.ones(len(x))
    slope = np.interp(by_gene @ x / totals, curve, slopes) if np.ptp(x) > 1e-9 else np.zeros(len(totals))
    return np.log(totals) - special.logsumexp(slope[:, None] * x, axis=1), slope


def _theta(by_gene: sparse.csr_matrix, mean: np.ndarray) -> np.ndarray:
    """The maximum likelihood estimate, cut off after nine Newton steps as in R's MASS."""
    counts = by_gene.toarray()
    genes, cells = counts.shape
    # The gamma functions are costly, so take them once for each count that a gene has.
    pairs, repeats = np.unique(by_gene.data.astype(np.int64) * genes + by_gene.tocoo().row, return_counts=True)
    value, gene = np.divmod(pairs, genes)
    theta = cells / np.maximum(((counts / np.maximum(mean, 1e-100) - 1) ** 2).sum(axis=1), _EPSILON)
    moving = np.ones(genes, dtype=bool)
    for _ in range(9):
        size = np.abs(theta)
        first, second = (
            np.bincount(gene, repeats * (special.polygamma(n, size[gene] + value) - special.polygamma(n, size)[gene]))
            for n in (0, 1)
        )
        inverse = 1 / (mean + size[:, None])
        ratio = (counts + size[:, None]) * inverse
        score = first + cells * (np.log(size) + 1) + (np.log(inverse) - ratio).sum(axis=1)
        information = -second - cells / size + (inverse * (2 - ratio)).sum(axis=1)
        step = np.divide(score, information, out=np.zeros(genes), where=information != 0)
        theta = np.where(moving, size + step, theta)
        moving &= np.abs(step) > _EPSILON**0.25
    return np.maximum(theta, 1e-7)


def _outliers(fits: pd.DataFrame, level: np.ndarray) -> np.ndarray:
    """Genes with a parameter far from those of like level, in both of two staggered sets of bins."""
    width = np.ptp(level) * sheather_jones(level) / 2 or 1.0
    scores = []
    for shift in (0, 0.5):
        bins = np.floor((level - level.min()) / width + shift)
        distance = (fits - fits.groupby(bins).transform("median")).abs()
        scores.append(distance / (1.4826 * distance.groupby(bins).transform("median") + _EPSILON))
    return (np.min(scores, axis=0) > _OUTLIER_SCORE).any(axis=1)


def _robust_sd(values: np.ndarray) -> float:
    quartiles = np.quantile(values, [0.25, 0.75])
    sd = values.std(ddof=min(1, len(values) - 1))
    return float(min(sd, np.ptp(quartiles) / 1.349) or sd or 1)


def _density(values: np.ndarray) -> np.ndarray:
    """A kernel density estimate at each value, up to a constant."""
    bandwidth = 1.06 * _robust_sd(values) * len(values) ** -0.2
    grid = np.linspace(values.min(), values.max(), 512)
    return np.interp(values, grid, [np.exp(-(((values - point) / bandwidth) ** 2) / 2).mean() for point in grid])


def sheather_jones(values: np.ndarray) -> float:
    """The bandwidth of Sheather and Jones (1991), or the normal rule where their equation has no root."""
    count, scale = len(values), _robust_sd(values)
    normal_rule = 1.06 * scale * count**-0.2
    if np.ptp(values) == 0:
        return normal_rule
    histogram, edges = np.histogram(values, 1000)
    pairs = np.correlate(histogram, histogram, "full")
    distances = np.arange(-999, 1000) * (edges[1] - edges[0])

    def roughness(order: int, bandwidth: float) -> float:
        z = distances / bandwidth
        total = pairs @ (special.eval_hermitenorm(order, z) * np.exp(-(z**2) / 2))
        return abs(total) / (count * (count - 1) * bandwidth ** (order + 1) * np.sqrt(2 * np.pi))

    ratio = roughness(4, 1.24 * scale * count ** (-1 / 7)) / roughness(6, 1.23 * scale * count ** (-1 / 9))

    def gap(bandwidth: float) -> float:
        pilot = 1.357 * ratio ** (1 / 7) * bandwidth ** (5 / 7)
        return (2 * np.sqrt(np.pi) * count * roughness(4, pilot)) ** -0.2 - bandwidth

    grid = normal_rule * np.geomspace(1 / 30, 3, 100)
    gaps = np.array([gap(bandwidth) for bandwidth in grid])
    if not len(crossings := np.flatnonzero((gaps[:-1] > 0) & (gaps[1:] <= 0))):
        return normal_rule
    around = slice(crossings[-1], crossings[-1] + 2)
    return float(np.interp(0, -gaps[around], grid[around]))
