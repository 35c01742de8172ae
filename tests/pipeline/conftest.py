import pytest

from tests.support import save, toy_cells, toy_pair


@pytest.fixture
def given(tmp_path):
    """The params of a small `run_dataset`."""
    reference, slide = toy_pair()
    return {"sc_input": save(reference, tmp_path / "cells.h5ad"), "sp_input": save(slide, tmp_path / "slide.h5ad")}


@pytest.fixture
def simulated(tmp_path):
    """The params of a small `generate_and_run`."""
    synthspot = {"type": "aud", "reps": 2, "n_spots_min": 8, "n_spots_max": 10}
    cells = save(toy_cells(), tmp_path / "pool.h5ad")
    return {"mode": "generate_and_run", "sc_input": cells, "splits": 1, "synthspot": synthspot}
