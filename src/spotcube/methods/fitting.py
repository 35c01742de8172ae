"""Fit once, predict many: one method and one reference, serving any number of slides."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import pandas as pd
from anndata import AnnData

from spotcube.errors import UserError
from spotcube.io import slots
from spotcube.io.coordinates import placed
from spotcube.io.datasets import stamped_settings
from spotcube.io.genes import genes_seen, match_genes
from spotcube.io.species import species_clash
from spotcube.methods.base import Context, Contract, Estimate, Method, Share, SpotModel
from spotcube.methods.chunks import estimate_in_chunks
from spotcube.options import Options


@dataclass(frozen=True)
class Pair:
    """A slide, and the reference as a method is to have it for that slide."""

    reference: AnnData | None
    slide: AnnData
    genes: pd.Index
    missing_type: str | None
    species_clash: str = ""
    """A sentence, if the two seem to be of different species."""

    @property
    def model_key(self) -> tuple[str | None, tuple[str, ...]]:
        """Slides with the same key, from the same reference, can share one fitted model."""
        return self.missing_type, tuple(self.genes)

    @property
    def detected_genes(self) -> pd.Index:
        """The shared genes that have counts on both sides."""
        sides = [side for side in (self.reference, self.slide) if side is not None]
        seen = [pd.Series(genes_seen(side), side.var_names)[self.genes] for side in sides]
        return self.genes[pd.concat(seen, axis=1).all(axis=1)]


def missing_type(slide: AnnData) -> str | None:
    """The type that a simulated slide asks to have taken out of the reference."""
    return stamped_settings(slide).get("roles", {}).get("missing")


def pair_up(reference: AnnData | None, slide: AnnData, gene_map: Mapping[str, str] | None = None) -> Pair:
    if reference is None:
        return Pair(None, slide, slide.var_names, None)
    if (missing := missing_type(slide)) is not None:
        reference = reference[(reference.obs[slots.CELL_TYPE].astype(str) != missing).to_numpy()].copy()
    matched = match_genes(reference, slide, gene_map)
    genes = reference.var_names[reference.var_names.isin(matched.var_names)]
    return Pair(reference, matched, genes, missing, species_clash(reference.var_names, slide.var_names))


def require_coordinates(method: Method, has_coordinates: bool, slide_name: object) -> None:
    if method.needs_coordinates and not has_coordinates:
        raise UserError(f"{method.name} needs coordinates, and {slide_name} has none. Add them, or leave it out.")


def method_input(contract: Contract, needs_coordinates: bool, slide: AnnData) -> AnnData:
    """What the method may see. It never gets coordinates with gaps: it loses those spots, or does without them all."""
    given = contract.method_input(slide)
    if needs_coordinates:
        return placed(given)
    if placed(given) is not given:
        del given.obsm[slots.SPATIAL]
    return given


def _threads_for(method: Method) -> AbstractContextManager:
    """A method that runs in chunks gets its cores from those. Threads would sway its rounding, and so its result."""
    if not method.in_chunks:
        return nullcontext()
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1)


class Fitted:
    """A model that serves every slide with the same genes and the same reference."""

    def __init__(self, contract: Contract, method: Method, settings: Options, pair: Pair, context: Context) -> None:
        self._contract, self._method, self._cpus = contract, method, context.cpus
        with _threads_for(method):
            self._model: Any = method.fit(pair.reference, pair.genes, settings, context)
        self.share: Share | None = getattr(self._model, "share", method.share)

    def predict(self, pair: Pair, seed: int) -> pd.DataFrame:
        return self.estimate(pair, seed).table

    def estimate(self, pair: Pair, seed: int) -> Estimate:
        model, slide = self._model, self.shown(pair)
        if self._method.in_chunks:
            with _threads_for(self._method):
                answer, classes = estimate_in_chunks(model, slide, seed, self._cpus)
        else:
            answer, classes = model.predict(slide, seed), None
        return Estimate(self._contract.checked_result(answer, pair.slide, pair.reference), classes)

    def shown(self, pair: Pair) -> AnnData:
        return method_input(self._contract, self._method.needs_coordinates, pair.slide)

    def learn(self, shown: AnnData, seed: int) -> SpotModel:
        with _threads_for(self._method):
            return self._model.learn(shown, seed)

    def combine(self, pair: Pair, results: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
        return self._contract.checked_result(self._model.combine(results), pair.slide, pair.reference)
