import numpy as np
import pandas as pd
import pytest

from spotcube.scoring.deconvolution import SCORECARD
from spotcube.scoring.ranking import rank_methods, rank_score, scenario_scores

FAILED = None


def metrics_of(errors, **overrides):
    """From {scenario: {method: an error per replicate}}, with every metric following that error."""
    rows = [
        {"dataset": f"{scenario}{replicate}", "scenario": scenario, "reference": "r", "method": method}
        | {
            metric.name: np.nan if error is FAILED else 1 - error if metric.higher_is_better else error
            for metric in SCORECARD.metrics
        }
        for scenario, methods in errors.items()
        for method, replicates in methods.items()
        for replicate, error in enumerate(replicates)
    ]
    metrics = pd.DataFrame(rows).assign(**overrides)
    return metrics.assign(AS=rank_score(metrics, SCORECARD))


def ranking_of(errors, **overrides):
    return rank_methods(metrics_of(errors, **overrides), SCORECARD).set_index("method")


def test_medians_are_ranked_in_each_scenario_and_summed():
    ranking = ranking_of(
        {
            "x": {"a": [0.1, 0.1, 0.9], "b": [0.2, 0.2, 0.2], "c": [0.3, 0.3, 0.3]},
            "y": {"a": [0.5, 0.5, 0.5], "b": [0.6, 0.6, 0.6], "c": [0.1, 0.1, 0.1]},
        }
    )
    assert ranking["rank_sum_RMSE"].to_dict() == ranking["rank_sum_prc"].to_dict() == {"a": 3, "c": 4, "b": 5}
    assert list(ranking["rank"].items()) == [("a", 1), ("c", 2), ("b", 3)]


def test_medians_that_agree_to_three_decimals_tie_and_jsd_decides():
    ranking = ranking_of({"x": {"a": [0.1002], "b": [0.1001], "c": [0.2]}})
    assert ranking["rank_sum_jsd"].to_dict() == {"b": 1, "a": 1, "c": 2}
    assert list(ranking.index) == ["b", "a", "c"]


def test_a_method_ranks_last_only_where_it_failed():
    errors = {"x": {"a": [0.0, FAILED], "b": [0.9, 0.9], "c": [0.9, 0.9]}, "y": {"a": [0.1], "b": [0.2], "c": [0.3]}}
    assert list(scenario_scores(metrics_of(errors), SCORECARD)["rank_jsd"]) == [3, 1, 1, 1, 2, 3]
    assert ranking_of(errors)["failed_slides"].to_dict() == {"a": 1, "b": 0, "c": 0}


def test_a_method_that_failed_everywhere_is_last():
    assert list(ranking_of({"x": {"a": [FAILED], "b": [1.0]}}).index) == ["b", "a"]


def test_an_undefined_metric_is_left_out_for_all():
    ranking = ranking_of({"x": {"a": [0.2], "b": [0.1], "c": [FAILED]}}, prc=np.nan)
    assert ranking["rank_prc"].isna().all()
    assert list(ranking.index) == ["b", "a", "c"]


def test_rank_score():
    metrics = metrics_of({"x": {"a": [0.1], "b": [0.2], "c": [0.3]}}, spearman=[0.1, 0.2, 0.3])
    assert list(metrics["AS"]) == pytest.approx([(3 + 3 + 3 + 1) / 12, 8 / 12, (1 + 1 + 1 + 3) / 12])
    assert list(metrics_of({"x": {"a": [0.1], "b": [0.2]}})["AS"]) == [1, 0.5]
