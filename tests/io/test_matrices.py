import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from spotcube.io.matrices import row_block


@settings(derandomize=True)
@given(st.integers(0, 99), st.integers(0, 6), st.integers(0, 8), st.sampled_from(["csr", "csc"]))
def test_a_block_of_rows_is_the_slice(seed, start, length, layout):
    counts, rows = np.random.default_rng(seed).poisson(0.4, (6, 4)), slice(start, start + length)
    np.testing.assert_array_equal(row_block(sparse.csr_matrix(counts).asformat(layout), rows).toarray(), counts[rows])
