import pytest

from tests.support import CASES, original_case, original_table, run_method


@pytest.mark.parametrize("case", CASES)
def test_matches_the_original(case):
    difference = run_method("rctd", *original_case(case)) - original_table(case, "rctd")
    assert abs(difference.to_numpy()).mean() <= 1e-3
