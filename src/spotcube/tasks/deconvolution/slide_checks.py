"""What the plan checks of a real slide that is to be deconvolved."""

import pandas as pd
from anndata import AnnData

from spotcube.errors import UserError, listing, suggest
from spotcube.io import slots
from spotcube.io.datasets import cell_types, truth_table
from spotcube.methods.fitting import Pair
from spotcube.tasks.deconvolution.params import DeconvolutionParams


def check_slide(params: DeconvolutionParams, name: str, pair: Pair, is_scored: bool) -> list[str]:
    if params.expected.zone_key:
        _check_zones(pair.slide, params.expected.zone_key, list(params.expected.zones))
    doubts = [pair.species_clash] if pair.species_clash else []
    return doubts + (_doubts_about_truth(name, pair.slide, pair) if is_scored else [])


def _doubts_about_truth(name: str, slide: AnnData, pair: Pair) -> list[str]:
    if (truth := truth_table(slide)) is None:
        return []
    doubts = []
    present, known = truth.columns[truth.sum() > 0], cell_types(pair.reference)
    if not present.isin(known).any():
        raise UserError(
            f"none of its true cell types ({listing(present, 4)}) is in the reference ({listing(known, 4)}). "
            "Check annot, or set skip_metrics."
        )
    if unknown := [label for label in present if label not in (*known, pair.missing_type)]:
        doubts.append(f"{name} holds types that its reference lacks, and no method can find: {listing(unknown)}.")
    if _is_made_of(slide, pair.reference):
        doubts.append("The reference holds cells that the slides are made of, which flatters every method.")
    return doubts


def _is_made_of(slide: AnnData, cells: AnnData) -> bool:
    """Ids such as 1, 2, 3 recur between data sets, so their labels must agree too."""
    if (members := slide.uns.get(slots.SPOT_CELLS)) is None:
        return False
    ids = members.get("source_cell", members["cell"]).astype(str)
    labels = cells.obs[slots.CELL_TYPE].astype(str).reindex(ids).to_numpy()
    recurs = pd.notna(labels)
    return bool(recurs.any() and (labels == members[slots.CELL_TYPE].astype(str).to_numpy())[recurs].all())


def _check_zones(slide: AnnData, key: str, zones: list[str]) -> None:
    if key not in slide.obs:
        raise UserError(f"expected.zone_key: the slide has no column '{key}'. {suggest(key, slide.obs.columns)}")
    found = slide.obs[key].dropna().astype(str).unique()
    if absent := [zone for zone in zones if zone not in found]:
        raise UserError(f"expected.zones: no spot has '{absent[0]}' in '{key}'. {suggest(absent[0], found)}")
