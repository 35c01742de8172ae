"""Which cell types each region holds, and in what shares."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.random import Generator

from spotcube.errors import UserError
from spotcube.io import slots
from spotcube.simulate.synthspot.names import full_name, uses_real_regions

DEFAULT_REGIONS = 5
POOL_SIZE = 4
LEFT_OUT_TYPES = 4
DIVERSE_WEIGHTS = range(1, 11)
DOMINANT_WEIGHTS = range(75, 101)
COMMON_WEIGHTS = range(75, 126)
RARE_WEIGHT = 10

# Weights as regions by types, and the types (by position) that play a part: "dominant", "rare" or "missing".
Drawn = tuple[np.ndarray, dict[str, int]]


@dataclass(frozen=True)
class Design:
    priors: pd.DataFrame
    """Regions by cell types; each row sums to 1."""
    roles: dict[str, str] = field(default_factory=dict)
    """The pattern's dominant, rare or missing type."""

    @property
    def missing_from_reference(self) -> str | None:
        return self.roles.get("missing")


def take_census(cells: AnnData) -> pd.DataFrame:
    """Numbers of cells, as regions by types. Cells with no regions make one row."""
    labels = cells.obs[slots.CELL_TYPE].astype(str).to_numpy()
    regions = cells.obs[slots.REGION].astype(object).to_numpy() if slots.REGION in cells.obs else ["all"] * len(labels)
    return pd.crosstab(pd.Series(regions), pd.Series(labels)).rename_axis(index=None, columns=None).rename(index=str)


def draw_design(pattern: str, census: pd.DataFrame, n_regions: int | None, rng: Generator) -> Design:
    """Draw one replicate of a pattern. `census` comes from `take_census`; only `real*` patterns read its rows."""
    pattern = full_name(pattern)
    types = census.columns
    if pattern == "prior_from_data":
        return Design(_as_priors(census.sum().to_frame("region1").T))
    if uses_real_regions(pattern):
        return Design(_as_priors(_REAL[pattern](census, rng)))
    n_regions = _checked_regions(pattern, len(types), n_regions)
    weights, roles = _ARTIFICIAL[pattern](len(types), n_regions, rng)
    regions = [f"region{number}" for number in range(1, n_regions + 1)]
    priors = _as_priors(pd.DataFrame(weights, index=regions, columns=types))
    return Design(priors, {role: types[position] for role, position in roles.items()})


def _checked_regions(pattern: str, n_types: int, asked: int | None) -> int:
    n_regions = min(DEFAULT_REGIONS, n_types - 1) if asked is None else asked
    if not 1 <= n_regions < n_types:
        raise UserError(f"n_regions is {n_regions}, but must be below the number of cell types, which is {n_types}.")
    if "partially_dominant" in pattern and n_regions < 3:
        raise UserError(f"{pattern} needs 3 regions and 4 cell types; there are {n_regions} and {n_types}.")
    if pattern.endswith("missing_celltype_sc") and n_types < 3:
        raise UserError(f"{pattern} needs 3 cell types, so that the reference keeps 2; there are {n_types}.")
    return n_regions


def _as_priors(weights: pd.DataFrame) -> pd.DataFrame:
    """A real region that keeps no type is left out."""
    inhabited = weights[weights.sum(axis=1) > 0].astype(float)
    return inhabited.div(inhabited.sum(axis=1), axis=0)


def _partition(n_types: int, n_regions: int, rng: Generator) -> np.ndarray:
    """Each type in one region and no region empty, with no type favoured."""
    homes = np.concatenate([np.arange(n_regions), rng.integers(n_regions, size=n_types - n_regions)])
    return np.arange(n_regions)[:, None] == rng.permutation(homes)


def _weigh(members: np.ndarray, choices: range, rng: Generator) -> np.ndarray:
    """Distinct weights within a region; they repeat only once a region has more types than there are weights."""
    weights = np.zeros(members.shape)
    for region, present in enumerate(members):
        n_present = int(present.sum())
        rounds = [rng.permutation(choices) for _ in range(n_present // len(choices) + 1)]
        weights[region, present] = rng.permutation(np.concatenate(rounds)[:n_present])
    return weights


def _draw_pool(n_types: int, rng: Generator) -> np.ndarray:
    return rng.choice(n_types, min(n_types, POOL_SIZE), replace=False)


def _add_from_pool(members: np.ndarray, pool: np.ndarray, rng: Generator) -> None:
    members[np.arange(len(members)), rng.choice(pool, len(members))] = True


def _basic(
    n_types: int, n_regions: int, rng: Generator, *, diverse: bool, overlap: bool, missing: bool = False
) -> Drawn:
    members = _partition(n_types, n_regions, rng)
    if overlap:
        _add_from_pool(members, _draw_pool(n_types, rng), rng)
    weights = _weigh(members, DIVERSE_WEIGHTS, rng) if diverse else members.astype(float)
    return weights, {"missing": int(rng.integers(n_types))} if missing else {}


def _dominant(n_types: int, n_regions: int, rng: Generator, *, everywhere: bool) -> Drawn:
    dominant = int(rng.integers(n_types))
    while True:
        members = _partition(n_types, n_regions, rng)
        members[:, dominant] = False
        if everywhere or members[-1].any():
            break
    weights = _weigh(members, DIVERSE_WEIGHTS, rng)
    weights[:, dominant] = rng.choice(DOMINANT_WEIGHTS, n_regions)
    if not everywhere:
        weights[-2:, dominant] = rng.choice(DIVERSE_WEIGHTS), 0
    return weights, {"dominant": dominant}


def _rare(n_types: int, n_regions: int, rng: Generator, *, everywhere: bool) -> Drawn:
    rare = int(rng.integers(n_types))
    weights = np.insert(_weigh(_partition(n_types - 1, n_regions, rng), COMMON_WEIGHTS, rng), rare, 0, axis=1)
    weights[slice(None) if everywhere else rng.integers(n_regions), rare] = RARE_WEIGHT
    return weights, {"rare": rare}


def _draw_left_out(n_types: int, rng: Generator) -> np.ndarray:
    return rng.choice(n_types, min(n_types - 1, LEFT_OUT_TYPES), replace=False)


def _missing_from_slide(n_types: int, n_regions: int, rng: Generator) -> Drawn:
    while True:
        left_out = _draw_left_out(n_types, rng)
        pool = np.setdiff1d(_draw_pool(n_types, rng), left_out)
        if len(pool):
            break
    members = _partition(n_types, n_regions, rng)
    _add_from_pool(members, pool, rng)
    members[:, left_out] = False
    return _weigh(members, DIVERSE_WEIGHTS, rng), {}


def _best_regions(census: pd.DataFrame, rng: Generator, *, top: int, uniform: bool = False) -> pd.DataFrame:
    kept = census.where(census.rank(ascending=False, method="min") <= top, 0)
    return kept > 0 if uniform else kept


def _real_missing(census: pd.DataFrame, rng: Generator) -> pd.DataFrame:
    weights = _best_regions(census, rng, top=2)
    weights.iloc[:, _draw_left_out(census.shape[1], rng)] = 0
    return weights


_ARTIFICIAL: dict[str, Callable[[int, int, Generator], Drawn]] = {
    "artificial_uniform_distinct": partial(_basic, diverse=False, overlap=False),
    "artificial_diverse_distinct": partial(_basic, diverse=True, overlap=False),
    "artificial_uniform_overlap": partial(_basic, diverse=False, overlap=True),
    "artificial_diverse_overlap": partial(_basic, diverse=True, overlap=True),
    "artificial_dominant_celltype_diverse": partial(_dominant, everywhere=True),
    "artificial_partially_dominant_celltype_diverse": partial(_dominant, everywhere=False),
    "artificial_dominant_rare_celltype_diverse": partial(_rare, everywhere=True),
    "artificial_regional_rare_celltype_diverse": partial(_rare, everywhere=False),
    "artificial_missing_celltypes_visium": _missing_from_slide,
    "artificial_diverse_distinct_missing_celltype_sc": partial(_basic, diverse=True, overlap=False, missing=True),
    "artificial_diverse_overlap_missing_celltype_sc": partial(_basic, diverse=True, overlap=True, missing=True),
}
_REAL: dict[str, Callable[[pd.DataFrame, Generator], pd.DataFrame]] = {
    "real": lambda census, rng: census,
    "real_top1": partial(_best_regions, top=1),
    "real_top1_uniform": partial(_best_regions, top=1, uniform=True),
    "real_top2_overlap": partial(_best_regions, top=2),
    "real_top2_overlap_uniform": partial(_best_regions, top=2, uniform=True),
    "real_missing_celltypes_visium": _real_missing,
}
