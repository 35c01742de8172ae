import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import nnls

from spotcube.methods.deconvolution import _jacobi, _solvers
from spotcube.methods.deconvolution._solvers import WeightedGram, eigenvalues_exceed, solve_nonnegative


@settings(max_examples=60, derandomize=True, deadline=None)
@given(seed=st.integers(0, 999), genes=st.integers(1, 20), types=st.integers(1, 9), warm=st.booleans())
def test_reaches_scipys_optimum_even_with_equal_or_empty_columns(seed, genes, types, warm):
    rng = np.random.default_rng(seed)
    columns = rng.poisson(2, (genes, types)) * 10.0 ** rng.integers(-3, 4, types)
    design = columns[:, rng.integers(types, size=types)] if seed % 2 else columns
    counts, weights = rng.poisson(5, (6, genes)), rng.uniform(0, 2, (6, genes))
    allowed = rng.random((6, types)) < 0.8
    start = rng.random((6, types)) if warm else None

    found = solve_nonnegative(WeightedGram(design)(weights), (weights * counts) @ design, start, allowed)

    assert (found >= 0).all()
    assert not found[~allowed].any()
    for x, y, root, mask in zip(found, counts, np.sqrt(weights), allowed, strict=True):
        best = nnls(design * mask * root[:, None], y * root)[1]
        assert np.linalg.norm((design @ x - y) * root) <= best + 1e-6


@settings(max_examples=12, derandomize=True, deadline=None)
@given(seed=st.integers(0, 999), genes=st.integers(1, 20), types=st.integers(1, 9), warm=st.booleans())
def test_many_problems_at_once_fit_as_well_as_a_few(seed, genes, types, warm):
    rng, count = np.random.default_rng(seed), _solvers._MANY_SYSTEMS
    design = rng.poisson(2.0, (genes, types))[:, rng.integers(types, size=types) if seed % 2 else slice(None)] * 1.0
    counts, start = rng.poisson(5, (count, genes)), rng.random((count, types)) if warm else None

    found = solve_nonnegative(design.T @ design, counts @ design, start)

    assert (found >= 0).all()
    assert (np.linalg.norm(found @ design.T - counts, axis=1) <= [nnls(design, y)[1] + 1e-6 for y in counts]).all()


@settings(max_examples=12, derandomize=True, deadline=None)
@given(size=st.integers(1, 25))
def test_eigenvalues_of_many_matrices_are_lapacks(size):
    halves = np.random.default_rng(size).normal(size=(50, size, size))
    matrices = halves + halves.mT
    values = np.linalg.eigvalsh(matrices)

    found, vectors = _jacobi.eigenpairs(matrices.T)

    assert abs(vectors @ vectors.mT - np.eye(size)).max() < 1e-6
    assert abs((vectors.mT * found[:, None]) @ vectors - matrices).max() < 1e-5
    assert abs(np.sort(found) - values).max() < 1e-6
    bound = np.full(50, values[:, 0].mean())
    assert (eigenvalues_exceed(matrices.T, bound) == (values[:, 0] > bound)).all()
