"""BayesSpace's enhancement: subspots' components and labels are sampled, and regression maps them back to genes."""

import logging
from typing import Self

import numpy as np
import pandas as pd
from anndata import AnnData
from pydantic import Field, model_validator
from sklearn.linear_model import LinearRegression

from spotcube.io import slots
from spotcube.io.datasets import cell_types, target_genes
from spotcube.methods.base import Context, Method
from spotcube.methods.domains import bayesspace as clustering
from spotcube.methods.enhancement._contract import answer, subspots
from spotcube.numerics.expression import log_normalise
from spotcube.numerics.lattice import square_graph
from spotcube.numerics.potts_chain import Chain, PottsField, row_squares

logger = logging.getLogger(__name__)

_THINNING = 100
_ACCEPTED_SHARE, _TOO_FEW_ACCEPTED = 0.3, 0.05
_TUNING_RATE = 0.1


class Settings(clustering.Settings):
    n_clusters: int | None = Field(None, ge=2)
    """The authors' `q`. By default the reference's number of cell types, but at most half the number of spots."""
    enhance_sweeps: int = Field(200_000, ge=_THINNING)
    """Sweeps of the sampler of subspots. Every 100th is kept."""
    enhance_burn_in: int = Field(10_000, ge=0)
    """How many of those are discarded."""
    jitter_scale: float = Field(5.0, gt=0)
    """The variance of a proposed move, summed over components."""
    tune_jitter: bool = False
    """Adjust that during burn-in until 30% of moves are accepted. The authors advise 25% to 40%, found by hand."""
    jitter_prior: float = Field(0.3, ge=0)
    """How strongly subspots are held to their spot's components."""

    @model_validator(mode="after")
    def _samples_are_left(self) -> Self:
        if self.enhance_burn_in // _THINNING >= self.enhance_sweeps // _THINNING:
            raise ValueError(f"enhance_sweeps must exceed enhance_burn_in ({self.enhance_burn_in:,}) by {_THINNING}.")
        return self


def jitter(chain: Chain, spots: np.ndarray, scale: float, penalty: float) -> float:
    """Propose to each of `spots` a move of its subspots that keeps their mean, and give the share that accept.

    The chain's rows are the subspots, in blocks by spot.
    """
    count, width = spots.shape
    steps = chain.rng.standard_normal((count, len(chain.values) // count, width)) * np.sqrt(scale / width)
    steps -= steps.mean(axis=1, keepdims=True)
    flat, errors = steps.reshape(-1, width), chain.errors()
    misfit = chain.weights * (row_squares((errors + flat) @ chain.root) - row_squares(errors @ chain.root)) / 2
    # The steps add up to nothing, so the spot's own value drops out of the change in squared distance from it.
    drift = np.einsum("nd,nd->n", flat, flat + 2 * chain.values)
    accepted = (misfit + penalty * drift).reshape(count, -1).sum(axis=1) < chain.rng.standard_exponential(count)
    chain.values.reshape(steps.shape)[accepted] += steps[accepted]
    return float(accepted.mean())


def mean_components(chain: Chain, spots: np.ndarray, settings: Settings) -> np.ndarray:
    penalty = settings.jitter_prior / (2 * spots.var(axis=0, ddof=1).mean())
    total, scale, shares = np.zeros_like(chain.values), settings.jitter_scale, []
    for sweep in range(2, settings.enhance_sweeps + 1):
        chain.draw_clusters()
        accepted = jitter(chain, spots, scale, penalty)
        chain.draw_labels()
        if settings.tune_jitter and sweep <= settings.enhance_burn_in:
            scale *= np.exp(_TUNING_RATE * (accepted - _ACCEPTED_SHARE))
        if sweep % _THINNING == 0 and sweep > settings.enhance_burn_in:
            total += chain.values
            shares.append(accepted)
    if (share := np.mean(shares)) < _TOO_FEW_ACCEPTED:
        message = "bayesspace: %.1f%% of moves were accepted, so subspots stay near their spots. Set tune_jitter."
        logger.warning(message, 100 * share)
    return total / len(shares)


class BayesSpace:
    def __init__(self, reference: AnnData, genes: pd.Index, settings: Settings, context: Context) -> None:
        self.settings, self.n_types = settings, len(cell_types(reference))

    def predict(self, slide: AnnData, seed: int) -> pd.DataFrame:
        settings, rng = self.settings, np.random.default_rng(seed)
        n_clusters = settings.n_clusters or max(2, min(self.n_types, slide.n_obs // 2))
        spots = clustering.components(slide, settings, n_clusters)
        labels = clustering.cluster_spots(slide, spots, n_clusters, settings, rng)

        parts = subspots(slide)
        parts = parts.assign(parent=slide.obs_names.get_indexer(parts["parent"])).sort_values("parent", kind="stable")
        gamma = clustering.ST_GAMMA if settings.gamma is None else settings.gamma
        field = PottsField(square_graph(parts[list(slots.LATTICE)].to_numpy(float)), gamma)
        chain = Chain(np.ascontiguousarray(spots[parts["parent"]]), labels[parts["parent"]], n_clusters, field, rng)

        targets = target_genes(slide)
        expression = log_normalise(slide.X)[:, slide.var_names.get_indexer(targets)].toarray()
        predicted = LinearRegression().fit(spots, expression).predict(mean_components(chain, spots, settings))
        return answer(pd.DataFrame(predicted.clip(min=0), parts.index, targets))


METHOD = Method(
    name="bayesspace",
    task="enhancement",
    implementation="spotcube",
    citation=clustering.METHOD.citation,
    fit=BayesSpace,
    settings=Settings,
    presets={
        "test": {"sweeps": 300, "burn_in": 100, "enhance_sweeps": 2000, "enhance_burn_in": 1000},
        "cpu": {"sweeps": 5000, "enhance_sweeps": 30_000},
    },
    needs_coordinates=True,
)
