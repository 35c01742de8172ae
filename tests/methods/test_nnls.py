import pytest

from tests.support import CASES, original_case, original_table, run_method, toy_cells


@pytest.mark.parametrize("case", CASES)
def test_matches_the_original(case):
    difference = run_method("nnls", *original_case(case)) - original_table(case, "nnls")
    assert abs(difference.to_numpy()).mean() <= 1e-6


def test_a_spot_of_whole_types_gives_their_share_of_cells():
    cells = toy_cells()
    slide = cells[:1].copy()
    slide.X = type(cells.X)(3 * cells.X[:30].sum(axis=0) + cells.X[90:].sum(axis=0))
    assert run_method("nnls", cells, slide).iloc[0].tolist() == pytest.approx([0.75, 0, 0, 0.25], abs=1e-9)
