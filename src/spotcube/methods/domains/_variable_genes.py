"""Genes that vary more than a trend on their mean predicts, by Seurat's rule and by scran's."""

from itertools import product

import numpy as np
from scipy import sparse
from scipy.optimize import least_squares

from spotcube.errors import UserError

_SPAN = 0.3
_ANCHORS = 200
_ROBUST_FITS = 4
_LEAST_MEAN = 0.1
_FEWEST_GENES = 4


def moments(values: sparse.csr_matrix) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and sample variance."""
    count, width = values.shape
    mean = np.bincount(values.indices, values.data, width) / count
    squares = np.bincount(values.indices, (values.data - mean[values.indices]) ** 2, width)
    return mean, (squares + (count - np.bincount(values.indices, minlength=width)) * mean**2) / (count - 1)


def seurat_genes(counts: sparse.csr_matrix, n_genes: int) -> np.ndarray:
    """The columns that Seurat's `vst` picks: by variance after scaling to a loess trend and clipping."""
    count = counts.shape[0]
    mean, variance = moments(counts)
    varying = np.flatnonzero(variance > 0)
    _require_genes(len(varying), "vary between spots")
    if len(varying) <= n_genes:
        return varying
    counts, mean = counts[:, varying], mean[varying]
    level, even = np.log10(mean), np.ones(len(mean))
    sd = np.sqrt(10 ** _local_fit(level, np.log10(variance[varying]), even, even, degree=2))
    scaled = np.minimum((counts.data - mean[counts.indices]) / sd[counts.indices], np.sqrt(count))
    zeros = count - np.bincount(counts.indices, minlength=len(mean))
    spread = np.bincount(counts.indices, scaled**2, len(mean)) + zeros * (mean / sd) ** 2
    return np.sort(varying[np.argsort(-spread, kind="stable")[:n_genes]])


def scran_genes(logged: sparse.csr_matrix, n_genes: int) -> np.ndarray:
    """The columns that scran's `getTopHVGs` picks: by variance above the trend, and none that is below it."""
    mean, variance = moments(logged)
    excess = variance - _scran_trend(mean, variance)
    # The trend passes through its median gene, which scran keeps or not by rounding error. We always keep it.
    best = np.argsort(-excess, kind="stable")[: min(n_genes, (excess > -1e-12 * variance).sum())]
    _require_genes(len(best), "vary more than others of like expression")
    return np.sort(best)


def _require_genes(count: int, quality: str) -> None:
    if count < _FEWEST_GENES:
        raise UserError(f"Only {count} of the slide's genes {quality}, which is too few. Use another method.")


def _scran_trend(mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    used = np.flatnonzero((variance > 1e-8) & (mean >= _LEAST_MEAN))
    _require_genes(len(used), f"vary and have a mean log count of {_LEAST_MEAN}")
    used = used[np.argsort(mean[used], kind="stable")]
    x, y = mean[used], variance[used]
    weights = 1 / _density(x)
    curve = _saturating_curve(mean, _fit_curve(x, y, weights / weights.mean()))
    rest, robustness = np.log(y / curve[used]), np.ones(len(x))
    for _ in range(_ROBUST_FITS):
        smooth = _local_fit(x, rest, weights, robustness, degree=1)
        errors = abs(rest - smooth)
        if (limit := 6 * _weighted_median(errors, weights)) <= 1e-7 * errors.mean():
            break
        robustness = (1 - (errors / limit).clip(max=1) ** 2) ** 2
    trend = curve * np.exp(np.interp(mean, x, smooth))
    return trend * _weighted_median(y / trend[used], weights)


def _density(x: np.ndarray) -> np.ndarray:
    """Up to a factor, with R's default bandwidth."""
    spread = min(x.std(ddof=1), np.ptp(np.quantile(x, [0.25, 0.75])) / 1.34) or x.std(ddof=1) or 1.0
    width, grid = 0.9 * spread * len(x) ** -0.2, np.linspace(x.min(), x.max(), 512)
    return np.interp(x, grid, [np.exp(-(((x - point) / width) ** 2) / 2).sum() for point in grid])


def _saturating_curve(x: np.ndarray, logs: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        height, offset, power = np.exp(logs)
        return (height * x / (x ** (1 + power) + offset)).clip(min=1e-100)


def _fit_curve(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """From the best point of scran's grid, given the slope at the low end of the sorted `x`."""
    low = slice(max(1, min(100, len(x) // 10)))
    slope = x[low] @ y[low] / (x[low] @ x[low])
    grid = product(np.geomspace(2**-5, 2**5, 10), np.geomspace(1, 2**10, 10))
    starts = [np.log([slope * offset, offset, max(power - 1, 1e-8)]) for offset, power in grid]
    start = min(starts, key=lambda logs: ((y - _saturating_curve(x, logs)) ** 2).sum())
    return least_squares(lambda logs: np.sqrt(weights) * (y - _saturating_curve(x, logs)), start).x


def _weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def _local_fit(x: np.ndarray, y: np.ndarray, weights: np.ndarray, robustness: np.ndarray, degree: int) -> np.ndarray:
    """Tricube regression on the nearest 30% of the weight, exact at a few hundred points and linear between."""
    order = np.argsort(x, kind="stable")
    asked, (x, y, weights, robustness) = x, (values[order] for values in (x, y, weights, robustness))
    even = np.searchsorted(x, np.linspace(x[0], x[-1], _ANCHORS)).clip(max=len(x) - 1)
    anchors = np.unique(np.r_[x[even], x[:: max(1, len(x) // _ANCHORS)]])
    fitted = []
    for anchor in anchors:
        distance = abs(x - anchor)
        nearest = np.argsort(distance, kind="stable")
        reach = distance[nearest[np.searchsorted(weights[nearest].cumsum(), _SPAN * weights.sum())]] or 1e-12
        near = distance < reach
        pull = (1 - (distance[near] / reach) ** 3) ** 3 * weights[near]
        root = np.sqrt(pull * robustness[near] if robustness[near].any() else pull)
        design = np.vander((x[near] - anchor) / reach, degree + 1, increasing=True)
        fitted.append(np.linalg.lstsq(design * root[:, None], y[near] * root)[0][0])
    return np.interp(asked, anchors, fitted)
