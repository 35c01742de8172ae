"""CARD's imputation: the subspots' composition given the spots', under the deconvolution's own spatial prior."""

import numpy as np
import pandas as pd
from anndata import AnnData
from pydantic import Field
from scipy import sparse
from scipy.sparse.linalg import splu

from spotcube.errors import UserError
from spotcube.io import slots
from spotcube.io.datasets import target_genes
from spotcube.limits import MOST_DIMENSIONS
from spotcube.methods.base import Context, Method
from spotcube.methods.deconvolution import card as deconvolution
from spotcube.methods.enhancement._contract import answer, subspots
from spotcube.numerics.autoregressive import BANDWIDTH, Fit
from spotcube.numerics.expression import TARGET_DEPTH
from spotcube.numerics.neighbours import nearest_others

# As a share of the slide's extent.
_SAME_PLACE = 1e-6


class Settings(deconvolution.CardFilters):
    neighbours: int = Field(10, ge=1, le=MOST_DIMENSIONS)
    """Two places are linked if each is among this many of the other's nearest (the authors' `ineibor`)."""


def conditional_mean(fit: Fit, known: np.ndarray, new: np.ndarray, neighbours: int) -> np.ndarray:
    """Weights as `new` places by types, given those that were fitted at the `known` ones."""
    points = (np.vstack([new, known]) - known.min(axis=0)) / (np.ptp(known, axis=0).max() or 1)
    columns = (others := nearest_others(points, neighbours)).ravel()
    rows = np.repeat(np.arange(len(points)), others.shape[1])
    closeness = np.exp(-((points[rows] - points[columns]) ** 2).sum(axis=1) / (2 * BANDWIDTH**2))
    kernel = sparse.csr_matrix((closeness, (rows, columns)), (len(points),) * 2)
    kernel = kernel.minimum(kernel.T)[: len(new)]
    # A place with no link, at which the original stops, takes the prior mean.
    degree = np.asarray(kernel.sum(axis=1)).ravel()
    pull = sparse.diags(fit.phi / np.where(degree > 0, degree, 1)) @ kernel
    system = sparse.csc_matrix(sparse.identity(len(new)) - pull[:, : len(new)])
    return fit.intercepts + splu(system).solve(pull[:, len(new) :] @ (fit.weights.T - fit.intercepts))


class CardImputation:
    def __init__(self, reference: AnnData, genes: pd.Index, settings: Settings, context: Context) -> None:
        filters = deconvolution.CardSettings(**settings.model_dump(exclude={"neighbours"}))
        self.settings, self.card = settings, deconvolution.Card(reference, genes, filters, context)
        self.profiles = self.card.profiles.loc[genes]

    def predict(self, slide: AnnData, seed: int) -> pd.DataFrame:
        detected, passed = self.card.filters(slide)
        if passed.sum() < 2:
            least = self.settings.mincountgene
            raise UserError(
                f"card: under two spots have from {least} to a million counts. Lower mincountgene, or if they "
                "have more, raise spots_across."
            )
        spots, fit = self.card.best_fit(slide, detected, passed)
        known, parts = np.asarray(slide.obsm[slots.SPATIAL], float)[spots, :2], subspots(slide)
        places = parts[["x", "y"]].to_numpy(float)

        # The original makes no new place where a spot already is, so a middle subspot keeps its parent's weights.
        parents = slide.obs_names[spots].get_indexer(parts["parent"])
        is_new = (parents < 0) | (abs(places - known[parents]).max(axis=1) > _SAME_PLACE * np.ptp(known, axis=0).max())
        weights = fit.weights.T[parents]
        weights[is_new] = conditional_mean(fit, known, places[is_new], self.settings.neighbours).clip(min=0)

        shares = pd.DataFrame(weights / weights.sum(axis=1, keepdims=True), parts.index, self.profiles.columns)
        counts = shares @ self.profiles.loc[target_genes(slide)].T
        return answer(np.log1p(counts.div(shares @ self.profiles.sum(), axis=0) * TARGET_DEPTH), shares)


METHOD = Method(
    name="card",
    task="enhancement",
    implementation="spotcube",
    citation=deconvolution.METHOD.citation,
    fit=CardImputation,
    settings=Settings,
    needs_coordinates=True,
)
