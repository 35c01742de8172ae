import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import nnls

from spotcube.methods.deconvolution._solvers import WeightedGram, solve_nonnegative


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
