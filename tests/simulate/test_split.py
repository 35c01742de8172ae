import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spotcube.errors import UserError
from spotcube.simulate.split import drop_small_types, pair_cells, split_cells
from spotcube.simulate.synthspot.options import SynthspotOptions
from spotcube.simulate.synthspot.slide import simulate_slide
from tests.support import toy_cells

POOL = toy_cells(cells_per_type=40, genes=30)


def with_sizes(*sizes):
    return POOL[np.concatenate([40 * index + np.arange(size) for index, size in enumerate(sizes)])].copy()


def sizes_of(cells):
    return cells.obs["celltype"].astype(str).value_counts().to_dict()


@given(st.tuples(st.integers(10, 40), st.integers(10, 40), st.integers(1, 40), st.integers(1, 12)), st.integers(0, 99))
def test_no_cell_of_a_slide_is_in_the_reference(sizes, seed):
    halves = split_cells(with_sizes(*sizes), seed)
    kept = {label: size for label, size in zip("ABCD", sizes, strict=True) if size >= 10}
    assert sizes_of(halves.generation) == {label: size // 2 for label, size in kept.items()}
    assert sizes_of(halves.reference) == {label: size - size // 2 for label, size in kept.items()}
    assert all(f"{label} (" in halves.notes[-1] for label in set("ABCD") - set(kept))
    slide = simulate_slide(halves.generation, "ado", 1, SynthspotOptions(n_spots_min=10, n_spots_max=10), seed)
    assert halves.reference.obs_names.intersection(slide.uns["spot_cells"]["cell"]).empty


def test_a_seed_fixes_the_split():
    first, again, other = (list(split_cells(POOL, seed).reference.obs_names) for seed in (1, 1, 2))
    assert first == again != other


def test_donors_stay_on_one_side():
    cells = POOL.copy()
    cells.obs["sample"] = np.tile(list("pqrs"), 40)
    halves = split_cells(cells, 0)
    assert halves.reference.n_obs == halves.generation.n_obs
    assert set(halves.reference.obs["sample"]).isdisjoint(halves.generation.obs["sample"])


def test_donors_are_mixed_rather_than_a_type_lost():
    cells = POOL.copy()
    cells.obs["sample"] = np.where(cells.obs["celltype"] == "D", "p", np.tile(list("pq"), 80))
    halves = split_cells(cells, 0)
    assert sizes_of(halves.reference) == sizes_of(halves.generation) == dict.fromkeys("ABCD", 20)
    assert "no split by donor" in halves.notes[0]


def test_a_second_file_loses_the_cells_of_the_reference_even_under_other_ids():
    reference, generation = POOL[::2].copy(), POOL[np.r_[1:160:2, 0, 2, 4]].copy()
    generation.obs_names = [f"other{number}" for number in range(generation.n_obs)]
    halves = pair_cells(reference, generation[:, ::-1].copy())
    assert halves.generation.n_obs == 80
    assert halves.notes == ["3 cells are in both files; the slides are made without them."]
    with pytest.raises(UserError, match="Every cell"):
        pair_cells(POOL, POOL[:50].copy())


def test_a_type_that_is_small_in_either_file_leaves_both():
    halves = pair_cells(with_sizes(20, 20, 4, 20), POOL[np.r_[20:40, 60:80, 100:120]].copy())
    assert set(sizes_of(halves.reference)) == set(sizes_of(halves.generation)) == {"A", "B"}
    assert "C (4 and 20), D (20 and 0)" in halves.notes[0]


def test_two_types_must_remain():
    assert sizes_of(drop_small_types(with_sizes(5, 5, 4))[0]) == {"A": 5, "B": 5}
    with pytest.raises(UserError, match="only A"):
        split_cells(with_sizes(10, 9), 0)


def test_each_turn_is_another_halving_and_donors_stay_apart():
    cells = toy_cells()
    assert len({tuple(split_cells(cells, 0, turn).reference.obs_names) for turn in range(3)}) == 3
    cells.obs["sample"] = ["p", "q", "r"] * 40
    halves = [split_cells(cells, 0, turn) for turn in range(3)]
    assert len({frozenset(each.reference.obs["sample"]) for each in halves}) == 3
    assert not any(set(each.reference.obs["sample"]) & set(each.generation.obs["sample"]) for each in halves)
