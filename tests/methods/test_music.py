import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import nnls

from spotcube.errors import UserError
from spotcube.io.datasets import depth
from spotcube.methods.deconvolution._reweighted import Reweighting
from tests.support import CASES, original_case, original_table, run_method, toy_cells


@pytest.fixture
def slide():
    return toy_cells(cells_per_type=3).copy()


@pytest.mark.parametrize("case", CASES)
def test_matches_the_original(case):
    reference, spots = original_case(case)
    difference = run_method("music", reference, spots) - original_table(case, "music")
    assert abs(difference.to_numpy()).mean() <= 1e-6


def test_matches_the_original_with_donors_as_subjects():
    reference, spots = original_case("pancreas_overlap")
    reference.obs["sample"] = reference.obs["donor"]
    difference = run_method("music", reference, spots) - original_table("pancreas_overlap", "music_donor")
    assert abs(difference.to_numpy()).mean() <= 1e-6


def test_a_type_from_one_donor_gets_nothing_and_is_named(slide, caplog):
    cells = toy_cells()
    cells.obs["sample"] = np.where(cells.obs["celltype"] == "B", 0, np.arange(cells.n_obs) % 3)

    found = run_method("music", cells, slide)

    assert (found["B"] == 0).all()
    assert "only one sample: B." in caplog.text
    without = run_method("music", cells[cells.obs["celltype"] != "B"].copy(), slide)
    pd.testing.assert_frame_equal(found.drop(columns="B"), without)
    assert run_method("music", cells, slide, by_sample=False)["B"].max() > 0.9


def test_cells_are_the_subjects_when_there_is_one_donor(slide, caplog):
    cells = toy_cells()
    by_cell = run_method("music", cells, slide)
    cells.obs["sample"] = "only"
    pd.testing.assert_frame_equal(run_method("music", cells, slide), by_cell)
    assert "each cell counts as a subject" in caplog.text


def test_an_empty_reference_cell_changes_nothing(slide):
    cells = toy_cells()
    cells.X.data[: cells.X.indptr[1]] = 0
    pd.testing.assert_frame_equal(run_method("music", cells, slide), run_method("music", cells[1:].copy(), slide))


def test_a_spot_with_fewer_genes_than_types_is_estimated(slide):
    slide.X.data[2 : slide.X.indptr[1]] = 0
    assert run_method("music", toy_cells(), slide).iloc[0].sum() == pytest.approx(1)


def test_filter_spots_leaves_shallow_spots_unestimated(slide):
    limit = int(np.sort(depth(slide))[4])
    found = run_method("music", toy_cells(), slide, filter_spots=limit)
    assert found.isna().all(axis=1).tolist() == (depth(slide) <= limit).tolist()


def test_refuses_a_slide_that_shares_few_genes(slide):
    slide.var_names = [name if index < 20 else f"other{index}" for index, name in enumerate(slide.var_names)]
    with pytest.raises(UserError, match="only 20 of 120 genes"):
        run_method("music", toy_cells(), slide)


def plain_music(counts, design, variance):
    """One spot, as the original does it, with SciPy's solver."""
    values, design, variance = 100 * counts[counts > 0] / counts.sum(), design[counts > 0], variance[counts > 0]
    roots, shares = np.ones(len(values)), []
    for fit in range(12):
        amounts = nnls(design * roots[:, None], values * roots)[0]
        roots = (1e-4 + (roots * (values - design @ amounts)) ** 2 + variance @ amounts**2) ** -0.5
        shares.append(amounts / amounts.sum())
        if fit > 1 and abs(shares[-1] - shares[-2]).sum() < 0.01:
            break
    return shares[-1]


@settings(max_examples=80, deadline=None, derandomize=True)
@given(seed=st.integers(0, 2**32), types=st.integers(2, 14), depth=st.sampled_from([5, 30, 300]))
def test_the_compiled_fits_are_those_of_a_plain_solver(seed, types, depth):
    rng = np.random.default_rng(seed)
    design = rng.lognormal(size=(90, types))
    variance = design**2 * rng.random(design.shape)
    counts = rng.multinomial(depth, rng.dirichlet(np.full(types, 0.3), 3) @ (design / design.sum(axis=0)).T)

    found = Reweighting(design, variance, 1e-4, 0.01, 10).shares(sparse.csr_matrix(counts))

    np.testing.assert_allclose(found, [plain_music(spot, design, variance) for spot in counts], atol=1e-8)


def test_two_equal_types_share_what_one_would_get():
    rng = np.random.default_rng(0)
    design = rng.lognormal(size=(60, 3))
    counts = sparse.csr_matrix(rng.poisson(3 * rng.dirichlet(np.ones(3), 20) @ design.T))

    once, twice = (
        Reweighting(each, np.zeros_like(each), 1e-4, 0.01, 3).shares(counts)
        for each in (design, np.ascontiguousarray(design[:, [0, 1, 2, 2]]))
    )

    np.testing.assert_allclose(np.c_[twice[:, :2], twice[:, 2:].sum(axis=1)], once, atol=1e-8)
