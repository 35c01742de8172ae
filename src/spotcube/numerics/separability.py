"""How well a classifier tells simulated cells or spots from real ones."""

import numpy as np
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score


def separability(real: np.ndarray, simulated: np.ndarray, seed: int) -> float:
    """The cross-validated AUC of a random forest on 30 principal components. At 0.5 it cannot tell the two apart."""
    rng = np.random.default_rng(seed)
    n = min(len(real), len(simulated))
    pooled = np.vstack([side[rng.permutation(len(side))[:n]] for side in (real, simulated)])
    components = PCA(min(30, *pooled.shape), random_state=seed).fit_transform(pooled)
    forest = RandomForestClassifier(random_state=seed)
    return float(cross_val_score(forest, components, np.arange(2 * n) >= n, cv=3, scoring="roc_auc").mean())
