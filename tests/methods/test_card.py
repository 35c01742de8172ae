import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

from spotcube.errors import UserError
from spotcube.io.datasets import truth_table
from spotcube.methods.deconvolution._r_random import r_dirichlet
from spotcube.methods.deconvolution.card import Card, CardSettings
from spotcube.numerics.autoregressive import GaussianKernel
from tests.methods.checks import beats_the_mean_composition, distance
from tests.support import CASES, original_case, original_table, run_method, toy_cells, toy_pair


@pytest.mark.parametrize("case", CASES)
def test_matches_the_original(case):
    shares = run_method("card", *original_case(case))
    assert distance(shares, original_table(case, "card")) <= 1e-6
    assert beats_the_mean_composition(shares, original_table(case, "truth"))


def test_the_start_is_what_r_draws():
    start = original_table("pancreas_overlap", "intermediates/card/V_init")
    np.testing.assert_allclose(r_dirichlet(20200107, *start.shape), start, atol=1e-12)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)), min_size=1, max_size=30))
def test_the_kernel_is_the_dense_one(points):
    points, identity = np.array(points), np.eye(len(points))
    dense = np.exp(-cdist(points, points, "sqeuclidean") / 0.02) - identity
    np.testing.assert_allclose(GaussianKernel(points).smooth(identity), dense, atol=1e-5)


def test_samples_count_equally_in_the_basis():
    reference = toy_cells()
    reference.obs["sample"] = np.where(np.arange(reference.n_obs) % 30 < 5, "small", "large")
    cells = reference[:30].to_df()
    samples = cells[:5], cells[5:]
    shares = sum(sample.sum() / sample.sum().sum() for sample in samples) / 2
    size = sum(sample.sum(axis=1).mean() for sample in samples) / 2
    basis = Card(reference, reference.var_names, CardSettings(), None).basis["A"]
    np.testing.assert_allclose(basis, (shares * size)[basis.index])


def test_a_shallow_spot_is_estimated_without_moving_the_others():
    reference, slide = toy_pair()
    counts = slide.X.toarray()
    counts[0] = np.random.default_rng(0).multivariate_hypergeometric(counts[0], 90)
    slide.X = sparse.csr_matrix(counts)
    strict = run_method("card", reference, slide, estimate_filtered=False)
    mended = run_method("card", reference, slide)

    assert strict[:1].isna().all(axis=None)
    assert distance(mended[:1], truth_table(slide)[:1]) < 0.1
    assert distance(mended[1:], strict[1:]) == 0


@pytest.mark.parametrize("value", [0.0, np.nan])
def test_useless_coordinates_are_refused(value):
    reference, slide = toy_pair()
    slide.obsm["spatial"] = np.full((slide.n_obs, 2), value)
    with pytest.raises(UserError, match="coordinates"):
        run_method("card", reference, slide)


def test_filters_that_leave_nothing_name_their_setting():
    reference, slide = toy_pair()
    with pytest.raises(UserError, match="mincountspot"):
        run_method("card", reference, slide[:5].copy())
    with pytest.raises(UserError, match="mincountgene"):
        run_method("card", reference, slide, mincountgene=10**6, estimate_filtered=False)
