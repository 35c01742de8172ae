"""Our own method: remove each spot's counting noise, and let its subspots lean towards their neighbours."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from spotcube.errors import UserError
from spotcube.io.datasets import target_genes
from spotcube.io.matrices import row_totals
from spotcube.methods.base import Context, Method, NoSettings
from spotcube.methods.deconvolution.adaptive import Adaptive
from spotcube.methods.enhancement._contract import answer, subspots
from spotcube.numerics.expression import TARGET_DEPTH
from spotcube.numerics.kriging import Kriging
from spotcube.numerics.lattice import pitch, positions

_FURTHER_GENES = 1000
_MOST_COMPONENTS = 30
_FEWEST_SPOTS = 4


class SubspotKriging:
    def __init__(self, reference: AnnData, genes: pd.Index, settings: NoSettings, context: Context) -> None:
        self.adaptive = Adaptive(reference, genes, settings, context)

    def predict(self, slide: AnnData, seed: int) -> pd.DataFrame:
        if slide.n_obs < _FEWEST_SPOTS:
            raise UserError(f"kriging needs {_FEWEST_SPOTS} spots with counts. Raise enhancement.spots_across.")
        parts, targets, step = subspots(slide), target_genes(slide), pitch(slide)
        parents = slide.obs_names.get_indexer(parts["parent"])
        kriging = Kriging(positions(slide) / step, parts[["x", "y"]].to_numpy(float) / step, parents)
        expression = _expression(kriging, slide.X, slide.var_names.get_indexer(targets), seed)
        # On a large slide it trains a network, which would make much of the rounding that differs with the threads.
        with threadpool_limits(1):
            shares = self.adaptive.predict(slide, seed).reindex(slide.obs_names)
        weights = kriging.predict(shares.fillna(shares.mean()).to_numpy(), noise=0).clip(min=1e-12)
        composition = pd.DataFrame(weights / weights.sum(axis=1, keepdims=True), parts.index, shares.columns)
        return answer(pd.DataFrame(expression.clip(min=0), parts.index, targets), composition)


def _expression(kriging: Kriging, counts: sparse.csr_matrix, targets: np.ndarray, seed: int) -> np.ndarray:
    """Genes that vary together are kriged as components, which are far less noisy than any one of them."""
    others = np.setdiff1d(np.argsort(-counts.getnnz(axis=0), kind="stable")[:_FURTHER_GENES], targets)
    genes = np.r_[targets, others]
    depth = float(np.median(row_totals(counts))) * counts.shape[0] / len(kriging.points)
    values, noise = _logs(counts, genes, depth), _noise(counts, genes, depth, seed)
    mean = values.mean(axis=0)
    values = (values - mean) / noise
    left, lengths, axes = randomized_svd(values, min(_MOST_COMPONENTS, *values.shape), random_state=seed)
    # Noise alone gives components up to this length (Marchenko and Pastur).
    clear = lengths > np.sqrt(values.shape).sum()
    scores, axes = (left * lengths)[:, clear], axes[clear, : len(targets)]
    rest = values[:, : len(targets)] - scores @ axes
    found = kriging.predict(scores, 1 + len(genes) / len(values)) @ axes + kriging.predict(rest, 1, alike=True)
    return found * noise[: len(targets)] + mean[: len(targets)]


def _logs(counts: sparse.csr_matrix, genes: np.ndarray, depth: float) -> np.ndarray:
    """The log value to expect in a subspot of this depth, which often has no count of a gene that its spot has."""
    mean = counts[:, genes].toarray() / row_totals(counts).clip(min=1)[:, None] * depth + 1e-12
    detected = -np.expm1(-mean)
    return detected * np.log1p(mean / detected * TARGET_DEPTH / depth)


def _noise(counts: sparse.csr_matrix, genes: np.ndarray, depth: float, seed: int) -> np.ndarray:
    """Each gene's standard deviation from counting alone, by how two random halves of the counts differ."""
    half = counts.copy()
    half.data = np.random.default_rng(seed).binomial(counts.data, 0.5)
    return np.sqrt(((_logs(half, genes, depth) - _logs(counts - half, genes, depth)) ** 2).mean(axis=0) / 4 + 1e-4)


METHOD = Method(
    name="kriging",
    task="enhancement",
    implementation="spotcube",
    does="removes each spot's counting noise, and interpolates between neighbouring spots",
    fit=SubspotKriging,
    needs_coordinates=True,
    is_quick=True,
)
