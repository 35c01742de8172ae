"""How well scores tell what is present from what is absent."""

import numpy as np
from scipy import stats

_RECALL_STEPS = 1000


def roc_area(present: np.ndarray, scores: np.ndarray) -> float:
    """Ties count half. NaN unless some entries are present and some absent."""
    positives, negatives = int(present.sum()), int((~present).sum())
    if not positives or not negatives:
        return np.nan
    return float((stats.rankdata(scores)[present].sum() - positives * (positives + 1) / 2) / (positives * negatives))


def precision_recall_curve(present: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Recall and precision, interpolated as Davis and Goadrich (2006) do, and not as average precision does."""
    order = np.argsort(-scores)
    tie_ends = np.flatnonzero(np.append(np.diff(scores[order]) != 0, True))
    called = np.arange(len(scores) + 1.0)
    hits = np.interp(called, np.append(0, tie_ends + 1), np.append(0, np.cumsum(present[order])[tie_ends]))

    wanted = np.arange(1, _RECALL_STEPS) / _RECALL_STEPS * hits[-1]
    after = np.searchsorted(hits, wanted)
    between = after - (hits[after] - wanted) / (hits[after] - hits[after - 1])
    points = np.union1d(called, between)
    hits = np.interp(points, called, hits)
    precision = hits[1:] / points[1:]
    return hits / hits[-1], np.append(precision[0], precision)


def precision_recall_area(present: np.ndarray, scores: np.ndarray) -> float:
    """NaN unless some entries are present and some absent."""
    if present.all() or not present.any():
        return np.nan
    recall, precision = precision_recall_curve(present, scores)
    return float(np.trapezoid(precision, recall))


def confusion_scores(present: np.ndarray, called: np.ndarray) -> dict[str, float]:
    hits, positives, negatives = (present & called).sum(), present.sum(), (~present).sum()
    sensitivity = hits / positives
    specificity = (~present & ~called).sum() / negatives if negatives else np.nan
    return {
        "accuracy": (present == called).mean(),
        "balanced_accuracy": (sensitivity + specificity) / 2,
        "sensitivity": sensitivity,
        "specificity": specificity,
        "precision": hits / max(called.sum(), 1),
        "F1": 2 * hits / (positives + called.sum()),
        "F2": 5 * hits / (4 * positives + called.sum()),
    }
