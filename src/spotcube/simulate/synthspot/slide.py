"""One replicate of a pattern: draw cells for every spot, sum them, and thin the deep spots."""

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.random import Generator
from scipy import sparse

from spotcube.errors import Mistakes, UserError
from spotcube.io import slots
from spotcube.io.datasets import depth, set_truth, stamp
from spotcube.io.images import add_blank_image
from spotcube.limits import MOST_CELLS, MOST_SPOTS
from spotcube.seeds import derive_seed
from spotcube.simulate.origins import record_distinct_cells
from spotcube.simulate.synthspot.names import full_name, uses_real_regions
from spotcube.simulate.synthspot.options import SynthspotOptions
from spotcube.simulate.synthspot.patterns import draw_design, take_census

MOCK_REGION = "mock"
SPOT_PITCH = 100.0


def check_patterns(cells: AnnData, options: SynthspotOptions) -> None:
    """Raise one UserError for all the patterns that these cells cannot make."""
    census, mistakes = take_census(cells), Mistakes()
    for pattern in options.type:
        with mistakes.gather():
            design = draw_design(pattern, census, options.n_regions, np.random.default_rng(0))
            _check_size(pattern, len(design.priors), options)
    mistakes.raise_any()


def simulate_slide(
    cells: AnnData, pattern: str, replicate: int = 1, options: SynthspotOptions | None = None, seed: int = 0
) -> AnnData:
    """Mix `cells` (counts, with obs['celltype'], and obs['region'] for the `real` patterns) into a slide.

    Writes the truth, obs['region'], obs['n_cells'], the grid position, uns['region_priors'] (regions in order of
    appearance, by cell types) and uns['spot_cells'] (one row per cell drawn).
    """
    pattern, options = full_name(pattern), options or SynthspotOptions()
    if uses_real_regions(pattern) and slots.REGION not in cells.obs:
        raise UserError(f"{pattern} needs each cell's region. Name the column that holds it (region_var).")
    rng = np.random.default_rng(derive_seed(seed, "synthspot", pattern, replicate))
    design = draw_design(pattern, take_census(cells), options.n_regions, rng)
    priors = design.priors
    _check_size(pattern, len(priors), options)
    sizes = rng.integers(options.n_spots_min, options.n_spots_max, len(priors), endpoint=True)
    if pattern == "prior_from_data":
        sizes[:] = options.n_spots

    codes = priors.columns.get_indexer(cells.obs[slots.CELL_TYPE].astype(str))
    spots: list[np.ndarray] = []
    for (region, prior), size in zip(priors.iterrows(), sizes, strict=True):
        local = (cells.obs[slots.REGION].astype(str) == region).to_numpy() if uses_real_regions(pattern) else True
        spots += _draw_spots(np.where(local, codes, -1), prior.to_numpy(), size, options, rng)
    regions = np.repeat(priors.index, sizes).tolist()
    membership = _membership(spots, cells.n_obs)
    counts = _thin(membership @ cells.X, options, rng)

    if options.add_mock_region:
        uniform = np.full(priors.shape[1], 1 / priors.shape[1])
        mock = _membership(_draw_spots(codes, uniform, sizes.min(), options, rng), cells.n_obs) @ cells.X
        counts = sparse.vstack([counts, _thin(mock, options, rng)[:, rng.permutation(cells.n_vars)]], format="csr")
        regions += [MOCK_REGION] * sizes.min()
        membership.resize(len(regions), cells.n_obs)

    slide = _lay_out(counts, regions, cells.var)
    _record_truth(slide, membership, cells, codes, priors.columns)
    slide.uns[slots.REGION_PRIORS] = priors.to_numpy(copy=True)
    record = {"simulator": "synthspot", "scenario": pattern, "replicate": replicate, "roles": design.roles}
    stamp(slide, record | options.model_dump(mode="json", exclude={"type", "reps"}), seed)
    record_distinct_cells(slide)
    return slide


def _check_size(pattern: str, n_regions: int, options: SynthspotOptions) -> None:
    name = "n_spots" if pattern == "prior_from_data" else "n_spots_max"
    spots = getattr(options, name) * n_regions
    if spots > MOST_SPOTS:
        raise UserError(
            f"{name}: {n_regions} regions make up to {spots:,} spots, but a slide may have at most {MOST_SPOTS:,}."
        )
    if (cells := spots * options.n_cells_max) > MOST_CELLS:
        raise UserError(
            f"{name} and n_cells_max make up to {cells:,} cells, but a slide may have at most {MOST_CELLS:,}."
        )


def _draw_spots(
    codes: np.ndarray, prior: np.ndarray, n_spots: int, options: SynthspotOptions, rng: Generator
) -> list[np.ndarray]:
    """Each spot's cells. A cell is in a spot twice only when its type has too few."""
    pools = [np.flatnonzero(codes == code) for code in range(len(prior))]
    n_cells = rng.integers(options.n_cells_min, options.n_cells_max, n_spots, endpoint=True)
    return [
        np.concatenate(
            [
                np.resize(rng.choice(pool, min(number, len(pool)), replace=False), number)
                for pool, number in zip(pools, numbers, strict=True)
                if number
            ]
        )
        for numbers in rng.multinomial(n_cells, prior)
    ]


def _membership(spots: list[np.ndarray], n_cells: int) -> sparse.csr_matrix:
    rows = np.repeat(np.arange(len(spots)), [len(spot) for spot in spots])
    return sparse.csr_matrix((np.ones(len(rows), np.int32), (rows, np.concatenate(spots))), (len(spots), n_cells))


def _thin(counts: sparse.csr_matrix, options: SynthspotOptions, rng: Generator) -> sparse.csr_matrix:
    """Cut spots deeper than mean + sd to a normal depth, without replacement."""
    counts = counts.tocsc().tocsr()  # the quickest way to sort its genes
    totals = np.asarray(counts.sum(axis=1)).ravel()
    for spot in np.flatnonzero(totals > options.visium_mean + options.visium_sd):
        target = 0
        while target <= 0:
            target = int(np.floor(rng.normal(options.visium_mean, options.visium_sd)))
        if target < totals[spot]:
            values = counts.data[counts.indptr[spot] : counts.indptr[spot + 1]]
            values[:] = rng.multivariate_hypergeometric(values, target)
    counts.eliminate_zeros()
    return counts


def _lay_out(counts: sparse.csr_matrix, regions: list[str], genes: pd.DataFrame) -> AnnData:
    """Fill a square grid row by row, turning at each end, so that every region is one connected band."""
    n_spots = len(regions)
    width = int(np.ceil(np.sqrt(n_spots)))
    row, step = np.divmod(np.arange(n_spots), width)
    column = np.where(row % 2, width - 1 - step, step)
    obs = pd.DataFrame(
        {slots.REGION: pd.Categorical(regions), "array_row": row, "array_col": column},
        index=[f"spot_{number}" for number in range(1, n_spots + 1)],
    )
    slide = AnnData(counts, obs=obs, var=genes.copy(), obsm={slots.SPATIAL: np.c_[column, row] * SPOT_PITCH})
    add_blank_image(slide, 0.55 * SPOT_PITCH)  # as on Visium
    return slide


def _record_truth(
    slide: AnnData, membership: sparse.csr_matrix, cells: AnnData, codes: np.ndarray, types: pd.Index
) -> None:
    drawn = membership.tocoo()
    spot, cell = np.repeat(drawn.row, drawn.data), np.repeat(drawn.col, drawn.data)

    def shares(per_cell: np.ndarray) -> pd.DataFrame:
        totals = np.zeros((slide.n_obs, len(types)))
        np.add.at(totals, (spot, codes[cell]), per_cell)
        return pd.DataFrame(totals / np.maximum(totals.sum(axis=1, keepdims=True), 1), slide.obs_names, types)

    set_truth(slide, shares(np.ones(len(cell))), shares(depth(cells)[cell]))
    slide.obs["n_cells"] = np.bincount(spot, minlength=slide.n_obs)
    members = {"spot": slide.obs_names[spot], "cell": cells.obs_names[cell], slots.CELL_TYPE: types[codes[cell]]}
    slide.uns[slots.SPOT_CELLS] = pd.DataFrame({name: pd.Categorical(values) for name, values in members.items()})
