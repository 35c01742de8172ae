import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spotcube.errors import UserError
from spotcube.numerics.expression import log_normalise
from spotcube.simulate.cells import RealCells, allocate
from tests.support import toy_cells

CELLS = toy_cells(types=("L2/3", "A+", "007", "NA"))


@given(st.lists(st.integers(0, 1000), min_size=1, max_size=12).filter(any), st.integers(0, 10**7))
def test_allocate_sums_to_n_and_stays_within_one_of_each_share(weights, n):
    shares = pd.Series(weights)
    numbers = allocate(shares, n)
    assert numbers.sum() == n
    assert (abs(numbers - shares / shares.sum() * n) < 1).all()


@pytest.mark.parametrize("weights", [[0, 0], [2, -1], [1, np.nan]])
def test_allocate_refuses_impossible_shares(weights):
    with pytest.raises(UserError, match="Shares must"):
        allocate(pd.Series(weights), 10)


@given(st.integers(1, 100), st.integers(0, 100))
def test_real_cells_repeat_only_once_their_type_is_used_up(first, second):
    drawn = RealCells(CELLS).draw({"NA": first, "007": second}, seed=1)
    sources = CELLS[drawn.obs["source_cell"].to_numpy()]
    assert list(drawn.obs["celltype"]) == list(sources.obs["celltype"]) == ["NA"] * first + ["007"] * second
    assert (drawn.X != sources.X).nnz == 0
    assert drawn.obs_names.is_unique
    assert drawn.obs["source_cell"][:first].value_counts().max() == -(-first // 30)


def test_a_seed_fixes_the_real_cells():
    first, again, other = (list(RealCells(CELLS).draw({"A+": 9}, seed).obs["source_cell"]) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("numbers", "message"),
    [({"L2-3": 1}, "Did you mean 'L2/3'"), ({"A+": -1}, "whole"), ({"A+": 1.5}, "whole"), ({"A+": 0}, "No cells")],
)
def test_bad_numbers_are_refused(numbers, message):
    with pytest.raises(UserError, match=message):
        RealCells(CELLS).draw(numbers, 0)


def test_real_cells_say_whether_they_hold_counts():
    logged = CELLS.copy()
    logged.X = log_normalise(CELLS.X)
    assert (RealCells(CELLS).values, RealCells(logged).values) == ("counts", "log")
