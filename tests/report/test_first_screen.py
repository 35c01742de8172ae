"""The report's words and numbers, on results that are set by hand."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

from spotcube.errors import listing
from spotcube.figures.words import readable
from spotcube.io.notes import on_dropped_types
from spotcube.io.results import write_table
from spotcube.report.answer import key_points
from spotcube.report.outcome import Outcome
from spotcube.report.rendering import cells
from spotcube.simulate.split import drop_small_types
from spotcube.tasks.analyses.base import draw_dots, note_on_edge, span_of_methods
from tests.report.test_analyses import outcome_of, shares
from tests.support import toy_cells


def with_control(folder, **estimates):
    results = {name: shares(share) for name, share in estimates.items()}
    outcome = outcome_of(folder, {"slide": {"truth": shares(1), "results": results}})
    kinds = [{"name": name, "implementation": "control" if name == "dirichlet" else "spotcube"} for name in estimates]
    (folder / "pipeline_info/run.json").write_text(json.dumps(outcome.run | {"entrants": kinds}))
    return Outcome(folder)


@pytest.mark.parametrize(
    ("estimates", "ties", "start"),
    [
        ({"nnls": 0.9, "dirichlet": 0.5}, "", "nnls beats the control dirichlet (JSD 0.052 against 0.311"),
        ({"nnls": 0.9, "dirichlet": 0.5}, "dirichlet", "nnls does not clearly beat the control"),
        ({"nnls": 0.5, "dirichlet": 0.9}, "", "nnls does not beat the control"),
        ({"nnls": 0.9}, "", "No control ran"),
    ],
)
def test_the_first_point_holds_the_best_method_against_the_control(tmp_path, estimates, ties, start):
    ranking = with_control(tmp_path, **estimates).ranking
    write_table(ranking.assign(cannot_tell_from=ties), tmp_path / "ranking.tsv")
    point = key_points(Outcome(tmp_path))[0]
    assert point.startswith(start)
    assert ("guesses the shares at random" in point) == ("dirichlet" in estimates)


@pytest.mark.parametrize(("errors", "is_explained"), [([0.3, 0.2, 0.9], True), ([0.2, 0.3, 0.9], False)])
def test_advice_for_a_method_that_ranks_second_is_explained(tmp_path, errors, is_explained):
    ranking = with_control(tmp_path, one=0.95, other=0.9, dirichlet=0.2).ranking
    ties = {"best_rank": 1, "cannot_tell_from": ["other", "one", ""], "predicted_jsd": errors}
    write_table(ranking.assign(**ties), tmp_path / "ranking.tsv")
    said = "other cannot be told apart from one. It is advised before one because it is expected to err less"
    assert key_points(Outcome(tmp_path))[1].startswith(said) == is_explained


def test_a_far_control_becomes_an_arrow_with_its_value(tmp_path):
    outcome = with_control(tmp_path, one=0.95, other=0.9, dirichlet=0.2)
    axes, span = Figure().add_subplot(), span_of_methods(outcome, outcome.metrics, "RMSE")
    draw_dots(axes, outcome, outcome.metrics, "RMSE", outcome.methods, span=span)
    low, high = axes.get_xlim()
    assert low < 0.05 < 0.1 < high < low + 0.1
    assert [text.get_text() for text in axes.texts] == ["0.8"]
    assert "arrow" in note_on_edge(axes.figure)
    assert span_of_methods(outcome, outcome.metrics.assign(RMSE=[0.1, 0.5, 0.6]), "RMSE") is None


def test_the_note_on_a_dropped_type_is_known_for_one():
    cells = toy_cells()[:-28]
    (note,) = on_dropped_types(["Dropped 3 cells with no label.", *drop_small_types(cells)[1]])
    assert note.startswith("Cell types dropped") and "D (2)" in note


@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=4))
def test_a_printed_number_is_near_its_value_and_zero_only_if_it_is(values):
    for (text, _), value in zip(cells(pd.Series(values)), values, strict=True):
        printed = float(text.replace(",", ""))
        assert (printed == 0) == (value == 0) == (text == "0")
        assert printed == pytest.approx(value, rel=0.05, abs=0.0005)


def test_a_list_never_hides_a_single_name():
    assert [listing("abcde"[:length], 3) for length in (4, 5)] == ["a, b, c, d", "a, b, c and 2 more"]


def test_headers_are_words_and_an_unknown_interval_has_no_column():
    table = pd.DataFrame({"rank_sum_prc": 1, "aud": 1, "best_rank": [1, 2], "worst_rank": 2, "cannot_tell_from": "x"})
    assert readable(table).iloc[0].to_dict() == {
        "sum of ranks by AUPR": 1,
        "uniform distinct": 1,
        "95% interval of rank": "1 to 2",
        "cannot be told apart from": "x",
    }
    assert readable(table.assign(best_rank=np.nan)).shape[1] == 2
