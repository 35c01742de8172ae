import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from scipy.interpolate import CubicSpline

from spotcube.errors import UserError
from spotcube.io.datasets import depth
from spotcube.methods.deconvolution import _rctd_sigma, _rctd_slide
from spotcube.methods.deconvolution._rctd_likelihood import KNOTS, Likelihood, Tables, table_weights
from tests.support import CASES, original_case, original_table, run_method, shared, toy_cells

COUNTS = np.array([0, 1, 2, 40, 1000])

# Each type's proportions, summed over every eighth spot of pbmc_rare, from a run of spacexr 2.2.1 on those spots.
SPACEXR_SUMS = {
    "doublet": [1.61876, 6.55037, 3.44059, 3.00403, 7.67537, 2.90240, 3.33199, 3.47649],
    "multi": [2.33763, 6.55037, 3.81491, 2.68105, 7.67537, 1.27657, 3.18132, 4.48278],
}
SPACEXR_SPOTS_BY_NUMBER_OF_TYPES = {"doublet": {1: 10, 2: 22}, "multi": {1: 10, 2: 11, 3: 10, 4: 1}}


@pytest.fixture(autouse=True)
def quick_toy_tables(request, monkeypatch):
    """The toy counts are low, and need no fine integral."""
    if "slide" in request.fixturenames:
        monkeypatch.setattr(_rctd_sigma, "_FITTING_STEP", 0.1)
        monkeypatch.setattr(_rctd_sigma, "_COMPARING_STEP", 0.1)


@pytest.fixture
def slide():
    return toy_cells(cells_per_type=3)


def thinned(data, rows, share):
    counts = data.X.toarray()
    counts[rows] = np.random.default_rng(0).binomial(counts[rows], share)
    return anndata.AnnData(sparse.csr_matrix(counts), obs=data.obs, var=data.var)


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_matches_the_original(case):
    difference = run_method("rctd", *original_case(case)) - original_table(case, "rctd")
    assert abs(difference.to_numpy()).mean() <= 1e-5


@pytest.mark.parametrize("mode", ["doublet", "multi"])
def test_modes_match_the_original(mode):
    reference, spots = original_case("pbmc_rare")
    found = run_method("rctd", reference, spots[::8].copy(), doublet_mode=mode)
    assert found.sum().tolist() == pytest.approx(SPACEXR_SUMS[mode], abs=1e-4)
    assert (found > 0).sum(axis=1).value_counts().to_dict() == SPACEXR_SPOTS_BY_NUMBER_OF_TYPES[mode]


@pytest.mark.parametrize("sigma", [0.21, 1.0, 2.0])
def test_tables_equal_the_originals_sum(sigma):
    z = np.arange(-5000, 5001) * 0.004 / sigma
    density = np.where(abs(z) < 3, stats.norm.pdf(z), 4 / 9 * stats.norm.pdf(3) / (np.maximum(abs(z), 3) - 7 / 3) ** 2)
    density /= sigma * (1 - 2 * stats.norm.sf(3) + 4 / 3 * stats.norm.pdf(3))
    rates = np.outer(KNOTS[::73], np.exp(sigma * z))
    expected = np.log(stats.poisson.pmf(COUNTS[:, None, None], rates) @ density * 0.004)
    assert Tables(COUNTS, 0.008)(sigma)[:, ::73] == pytest.approx(expected, abs=1e-5)


def test_the_likelihood_is_a_natural_spline_through_its_table():
    table = Tables(COUNTS, 0.03)(0.5)
    rates = np.tile(np.geomspace(1.1e-4, 1599, 200), (len(COUNTS), 1))
    offsets = np.indices(rates.shape)[0] * len(KNOTS)
    spline, likelihood = CubicSpline(KNOTS, table, axis=1, bc_type="natural"), Likelihood(table)

    values = likelihood.log_likelihood(offsets, rates)

    for order, found in enumerate([values, *likelihood.derivatives(offsets, rates)]):
        assert found == pytest.approx(spline(rates[0], order), rel=1e-4, abs=1e-8)
    assert (table_weights(offsets, rates, len(COUNTS)) * table).sum() == pytest.approx(values.sum())


def test_a_rate_that_is_no_number_has_no_derivatives():
    rates = np.array([np.nan, -np.nan, np.inf, -1])
    first, second = Likelihood(Tables(COUNTS, 0.03)(0.5)).derivatives(np.full(4, (len(COUNTS) - 1) * len(KNOTS)), rates)
    assert np.isfinite(first + second).tolist() == [False, False, True, True]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["references/pbmc3k", "references/cortex", "cells/merfish_anterior"])
def test_the_shortcut_ends_at_the_sigma_of_the_full_search(name, monkeypatch):
    sigmas = []

    def both_ways(*arguments):
        fits = [_rctd_sigma.choose_sigma(*arguments, shortcut=shortcut) for shortcut in (True, False)]
        sigmas.extend(fit.sigma for fit in fits)
        return fits[0]

    monkeypatch.setattr(_rctd_slide, "choose_sigma", both_ways)
    monkeypatch.setattr(_rctd_sigma, "_SCOUTING_SPOTS", 13)
    cells = anndata.read_h5ad(shared(f"{name}.h5ad"))
    drawn = np.random.default_rng(0).choice(np.arange(1, cells.n_obs, 2), (5, 40))
    run_method("rctd", cells[::2].copy(), anndata.AnnData(sum(cells.X[rows] for rows in drawn), var=cells.var))
    assert sigmas[0] == sigmas[1] < 0.7


def test_a_filtered_spot_is_estimated_but_has_no_say(slide, caplog):
    slide = thinned(slide, [0], 0.1)
    assert depth(slide)[0] < 100

    found = run_method("rctd", toy_cells(), slide)

    assert found.iloc[0].idxmax() == "A"
    assert "1 spots fail" in caplog.text
    pd.testing.assert_frame_equal(found[1:], run_method("rctd", toy_cells(), slide[1:].copy()))
    assert run_method("rctd", toy_cells(), slide, estimate_filtered=False).isna().sum().tolist() == [1] * 4


def test_a_filtered_majority_is_estimated_from_the_whole_slide(slide):
    slide = thinned(slide, slice(4, None), 0.06)
    found = run_method("rctd", toy_cells(), slide)
    unfiltered = run_method("rctd", toy_cells(), slide, umi_min=0, counts_min=0)
    pd.testing.assert_frame_equal(found[4:], unfiltered[4:])
    pd.testing.assert_frame_equal(found[:4], run_method("rctd", toy_cells(), slide[:4].copy()))


def test_a_spot_with_no_marker_gene_is_not_guessed(slide):
    slide.X.data[1 : slide.X.indptr[1]] = 0
    cells = toy_cells()
    cells.var_names = slide.var_names = ["mt-Co1", *slide.var_names[1:]]
    assert run_method("rctd", cells, slide).isna().all(axis=1).tolist() == [True] + [False] * 11


@pytest.mark.parametrize("mode", ["full", "doublet", "multi"])
def test_a_slide_and_a_reference_of_only_shallow_counts_are_estimated(slide, mode):
    cells, slide = thinned(toy_cells(), slice(None), 0.06), thinned(slide, slice(None), 0.06)
    assert max(depth(cells).max(), depth(slide).max()) < 100
    assert run_method("rctd", cells, slide, doublet_mode=mode).idxmax(axis=1).tolist() == list(slide.obs["celltype"])


def test_shallow_reference_cells_are_left_out(slide):
    cells = thinned(toy_cells(), [0, 1], 0.05)
    pd.testing.assert_frame_equal(run_method("rctd", cells, slide), run_method("rctd", cells[2:].copy(), slide))


def test_a_type_under_cell_min_instance_gets_nothing_and_is_named(slide, caplog):
    found = run_method("rctd", toy_cells()[10:].copy(), slide, cell_min_instance=25)
    assert (found["A"] == 0).all()
    assert "under 25 cells: A." in caplog.text


def test_refuses_types_that_no_gene_tells_apart(slide):
    with pytest.raises(UserError, match=r"only 0 of the 120 shared genes.*fc_cutoff_reg"):
        run_method("rctd", toy_cells(), slide, fc_cutoff_reg=9)


def test_spots_outside_the_sample_for_sigma_are_fitted_alike(slide, monkeypatch):
    expected = run_method("rctd", toy_cells(), slide)
    monkeypatch.setattr(_rctd_slide, "_SIGMA_SPOTS", 5)
    monkeypatch.setattr(_rctd_slide, "_CHUNK_ENTRIES", 300)
    # Toy counts are Poisson, so any sample ends at the lowest sigma.
    pd.testing.assert_frame_equal(run_method("rctd", toy_cells(), slide), expected)
