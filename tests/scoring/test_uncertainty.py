import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from spotcube.scoring.deconvolution import SCORECARD
from spotcube.scoring.ranking import rank_methods
from spotcube.scoring.uncertainty import rank_intervals, weighted_places
from tests.scoring.test_ranking import metrics_of


def intervals_of(errors, splits=None):
    metrics = metrics_of(errors)
    slides = metrics["dataset"].unique()
    return rank_intervals(metrics, SCORECARD, pd.Series(splits or np.nan, slides))


@given(st.integers(0, 10**6), st.booleans())
def test_a_draw_is_ranked_as_its_slides_would_be(seed, is_gold):
    rng = np.random.default_rng(seed)
    metrics = metrics_of({scenario: {method: [0] * 4 for method in "abcd"} for scenario in "xyz"})
    names = [metric.name for metric in SCORECARD.metrics]
    metrics[names] = rng.random((len(metrics), len(names)))
    metrics.loc[rng.integers(len(metrics)), names] = np.nan
    # Four slides of each scenario, with repeats.
    drawn = [f"{scenario}{replicate}" for scenario in "xyz" for replicate in rng.integers(4, size=4)]
    times = pd.Series(drawn).value_counts().reindex(metrics["dataset"].unique(), fill_value=0).to_frame().T
    gold = ["x"] * is_gold
    expected = rank_methods(metrics.set_index("dataset").loc[drawn].reset_index(), SCORECARD, gold)
    assert list(weighted_places(metrics, SCORECARD, times, gold).iloc[0].sort_values().index) == list(
        expected["method"]
    )


def test_pairing_tells_apart_what_the_spread_between_slides_would_hide():
    hardness = np.linspace(0.1, 0.8, 8)
    swings = 0.05 * (-1) ** np.arange(8)
    found = intervals_of({"x": {"a": hardness, "b": hardness + 0.1, "c": hardness + 0.1 + swings}})
    assert found.to_dict("index") == {
        "a": {"best_rank": 1, "worst_rank": 1, "cannot_tell_from": ""},
        "b": {"best_rank": 2, "worst_rank": 3, "cannot_tell_from": "c"},
        "c": {"best_rank": 2, "worst_rank": 3, "cannot_tell_from": "b"},
    }


def test_equal_methods_are_never_told_apart():
    found = intervals_of({"x": {"a": [0.1] * 6, "b": [0.1] * 6}})
    assert list(found.loc["a"]) == [1, 2, "b"]


def test_many_slides_of_one_split_are_not_many_splits():
    errors = {"x": {"a": [0.1] * 40 + [0.3] * 20, "b": [0.2] * 60}}
    assert intervals_of(errors).at["a", "cannot_tell_from"] == ""
    assert intervals_of(errors, [1] * 20 + [2] * 20 + [3] * 20).at["a", "cannot_tell_from"] == "b"


def test_slides_that_are_each_a_scenario_are_drawn_too():
    errors = {f"s{number}_": {"a": [0.1 if number < 4 else 0.3], "b": [0.2]} for number in range(6)}
    assert intervals_of(errors).at["a", "cannot_tell_from"] == "b"


def test_there_is_no_interval_under_five_slides():
    assert intervals_of({"x": {"a": [0.1] * 4, "b": [0.2] * 4}}).isna().all(axis=None)
    assert intervals_of({"x": {"a": [0.1] * 5, "b": [0.2] * 5}}).notna().all(axis=None)
