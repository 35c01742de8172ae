"""Each analysis on a small folder of results, against an answer worked out by hand."""

import json
import re

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import integrate, sparse

from spotcube.io import layout
from spotcube.io.datasets import set_truth
from spotcube.io.results import write_proportions, write_table
from spotcube.report.answer import what_intervals_cover
from spotcube.report.outcome import Outcome
from spotcube.report.scores import scenario_section
from spotcube.scoring.deconvolution import SCORECARD, score
from spotcube.scoring.overall import Criterion, combined_score, overall_order
from spotcube.scoring.ranking import rank_methods, rank_score
from spotcube.tasks.analyses import cost, rankings, resolution
from spotcube.tasks.deconvolution.analyses import case_study, null, rare_types, stability
from tests.support import save

SPOTS = ["s1", "s2", "s3", "s4"]
RARE = "artificial_dominant_rare_celltype_diverse"
# The JSD of (1, 0) from (1/2, 1/2): the entropy of (3/4, 1/4), less half a bit.
HALF_WRONG = -(0.75 * np.log2(0.75) + 0.25 * np.log2(0.25)) - 0.5


def shares(*of_a):
    of_a = np.resize(of_a, len(SPOTS)).astype(float)
    return pd.DataFrame({"a": of_a, "b": 1 - of_a}, SPOTS)


def outcome_of(folder, slides, expected=None):
    """Each slide is its truth, its results by method, and optionally `others`, `seconds` and fields of a Slide."""
    described, metrics, runs = [], [], []
    for name, about in slides.items():
        slide = anndata.AnnData(sparse.csr_matrix(np.ones((4, 2), int)), pd.DataFrame({"zone": list("ppcx")}, SPOTS))
        set_truth(slide, about["truth"])
        slide.uns["region_priors"] = np.array([[0.1, 0.9], [0, 1]])
        save(slide, folder / layout.dataset(name))
        blank = {"scenario": "one", "kind": None, "pattern": None, "cells_per_spot": None, "spots": None, "genes": None}
        described.append({key: about.get(key, value) for key, value in blank.items()})
        described[-1] |= {"name": name, "reference": "main", "has_truth": True}
        for method, result in about["results"].items():
            keys = {"dataset": name, "scenario": described[-1]["scenario"], "reference": "main", "method": method}
            write_proportions(result, folder / layout.result("proportions", name, method))
            metrics.append(keys | score(about["truth"], result))
            runs.append(keys | {"status": "ok", "cpu_seconds": about.get("seconds", {}).get(method, 1), "peak_mb": 9})
        for method, result in about.get("others", {}).items():
            write_proportions(result, folder / layout.result("proportions", name, method, "second"))
    metrics = pd.DataFrame(metrics)
    metrics["AS"] = rank_score(metrics, SCORECARD)
    for name, table in {
        layout.METRICS: metrics,
        layout.RUNS: pd.DataFrame(runs),
        layout.RANKING: rank_methods(metrics, SCORECARD),
    }.items():
        write_table(table, folder / name)
    run = {"format_version": 1, "task": "deconvolution", "results_folder": "proportions", "slides": described}
    run |= {"entrants": [], "types": {"main": ["a", "b"]}, "new_labels": {}, "expected": expected or {}}
    run["other_references"] = ["second"] * any("others" in about for about in slides.values())
    (folder / "pipeline_info").mkdir()
    (folder / layout.RUN).write_text(json.dumps(run))
    (folder / layout.PARAMS).write_text('{"seed": 0}')
    return Outcome(folder)


def by_method(analysis, column):
    return analysis.table.set_index("method")[column].to_dict()


@pytest.mark.parametrize(("kind", "best"), [("silver", "erratic"), ("gold", "steady")])
def test_silver_ranks_medians_and_gold_ranks_means(tmp_path, kind, best):
    # With two types, RMSE is the error in one share: 0.1, 0.1 and 0.7 (mean 0.3) against 0.2 three times.
    slides = {
        f"slide{number}": {
            "truth": shares(1),
            "kind": kind,
            "pattern": RARE,
            "results": {"erratic": shares(1 - error), "steady": shares(0.8)},
        }
        for number, error in enumerate([0.1, 0.1, 0.7])
    }
    outcome = outcome_of(tmp_path, slides)
    found = {"silver": rankings.SILVER.measure(outcome), "gold": rankings.GOLD.measure(outcome)}
    assert by_method(found.pop(kind), "rank_sum_RMSE")[best] == 1
    assert list(found.values()) == [None]


@pytest.mark.parametrize(("kind", "average", "error"), [("silver", "median", 0.1), ("gold", "mean", 0.2)])
def test_the_report_names_and_draws_the_average_that_is_ranked(tmp_path, kind, average, error):
    slides = {
        f"slide{number}": {"truth": shares(1), "kind": kind, "results": {"erratic": shares(1 - own)}}
        for number, own in enumerate([0.1] * 5 + [0.7])
    }
    outcome = outcome_of(tmp_path, slides)
    write_table(outcome.metrics[["scenario", "method"]].assign(task=""), tmp_path / layout.SCENARIOS)
    picture, table = scenario_section(outcome).blocks
    assert re.findall("mean|median", f"{picture.caption} {table.title}".lower()) == [average] * 2
    (line,) = (line for line in picture.figure.axes[0].lines if line.get_marker() == "|")
    assert line.get_xdata() == pytest.approx([error])
    assert bool(re.search("split|simulat", what_intervals_cover(outcome))) == (kind == "silver")


def test_the_null_is_that_of_a_uniform_share(tmp_path):
    slides = {"field": {"truth": shares(1), "kind": "gold", "results": {"good": shares(0.9), "bad": shares(0.1)}}}
    slides["replicate"] = slides["field"] | {"kind": "silver", "scenario": "two", "pattern": RARE}
    analysis = null.NULL.measure(outcome_of(tmp_path, slides))
    assert analysis.details["dataset"].value_counts().to_dict() == {"field": 100, "replicate": 10}

    def jsd(u):
        return (np.log2(2 / (1 + u)) + u * np.log2(2 * u / (1 + u)) + 1 - u) / 2

    gold = analysis.table.iloc[0]
    assert (gold["null_RMSE"], gold["null_jsd"]) == pytest.approx((0.5, integrate.quad(jsd, 0, 1)[0]), abs=0.04)
    assert gold["not_better"] == "bad"


def test_rare_type_area(tmp_path):
    results = {"perfect": shares(0.2, 0.1, 0, 0), "blind": shares(0.3), "inverted": shares(0.1, 0.2, 0.3, 0.4)}
    slides = {"slide": {"truth": shares(0.1, 0.1, 0, 0), "pattern": RARE, "results": results}}
    analysis = rare_types.RARE_TYPES.measure(outcome_of(tmp_path, slides))
    # Behind two false calls, precision at t true ones is t / (t + 2); its mean for t from 0 to 2 is 1 - ln 2.
    assert by_method(analysis, "AUPR") == pytest.approx(
        {"perfect": 1, "blind": 0.5, "inverted": 1 - np.log(2)}, abs=1e-5
    )
    assert set(analysis.details["rare_type"]) == {"a"}
    assert list(analysis.table["method"]) == ["perfect", "blind", "inverted"]


def test_stability(tmp_path):
    results = dict.fromkeys(["fixed", "swayed", "fragile"], shares(1))
    others = {"fixed": shares(1), "swayed": shares(0, 0.5, 1, np.nan)}
    analysis = stability.STABILITY.measure(
        outcome_of(tmp_path, {"slide": {"truth": shares(1), "results": results, "others": others}})
    )
    expected = {"fixed": 0, "swayed": (1 + HALF_WRONG + 0) / 3, "fragile": np.nan}
    assert by_method(analysis, "jsd") == pytest.approx(expected, nan_ok=True)
    assert by_method(analysis, "rank") == {"fixed": 1, "swayed": 2, "fragile": 3}


def test_zones_and_composition(tmp_path):
    # The fourth spot is in neither zone, so only the composition sees it.
    results = {"right": shares(0.9, 0.8, 0.3, 0), "flat": shares(0.5), "all_a": shares(1)}
    known = {"zone_key": "zone", "zones": {"p": ["a"], "c": ["b"]}, "composition": {"a": [1, 0.5], "b": [0, 0.5]}}
    outcome = outcome_of(tmp_path, {"slide": {"truth": shares(1), "results": results}}, known)
    areas = by_method(case_study.ZONES.measure(outcome), "AUPR")
    assert (areas["right"], areas["flat"]) == pytest.approx((1, 0.5))
    composition = case_study.COMPOSITION.measure(outcome)
    assert by_method(composition, "jsd") == pytest.approx(dict.fromkeys(results, HALF_WRONG / 2))
    assert composition.table["floor"][0] == pytest.approx(HALF_WRONG)


def test_runtime_and_scalability(tmp_path):
    results = {"linear": shares(1), "constant": shares(1)}
    slides = {
        f"slide{spots}": {
            "truth": shares(1),
            "results": results,
            "spots": spots,
            "genes": 50,
            "seconds": {"linear": spots / 10, "constant": 20},
        }
        for spots in (1000, 100)
    }
    outcome = outcome_of(tmp_path, slides)
    assert list(by_method(cost.RUNTIME.measure(outcome), "cpu_seconds").items()) == [("constant", 20), ("linear", 55)]
    grid = cost.SCALABILITY.measure(outcome).table.query("method == 'linear'")
    assert grid[["spots", "genes", "cpu_seconds"]].to_numpy().tolist() == [[100, 50, 10], [1000, 50, 100]]


def test_resolution_sweep(tmp_path):
    right, wrong = shares(0.9), shares(0.2)
    sweep = {5: (right, wrong), 10: (right, wrong), 50: (wrong, right)}
    slides = {
        f"slide{size}": {
            "truth": shares(1),
            "cells_per_spot": size,
            "results": dict(zip(["fine", "coarse"], pair, strict=True)),
        }
        for size, pair in sweep.items()
    }
    analysis = resolution.RESOLUTION.measure(outcome_of(tmp_path, slides))
    assert by_method(analysis, "AS") == pytest.approx({"fine": 2.5 / 3, "coarse": 2 / 3})
    assert by_method(analysis, "AS_50") == {"fine": 0.5, "coarse": 1}


def test_overall_score_and_order():
    table = pd.DataFrame({"RMSE": [0.1, 0.2, 0.5], "prc": [0.9, 1.0, 0.5]}, list("xyz"))
    # 1 / RMSE is 10, 5, 2, which scales to 1, 3/8, 0; prc scales to 0.8, 1, 0.
    scores = combined_score(table, {"RMSE": False, "prc": True})
    assert list(scores) == pytest.approx([0.8**0.5, 0.375**0.5, 0])
    speed = Criterion("runtime", pd.Series({"y": 1.0, "z": 0.5}))
    order = overall_order([Criterion("aud", scores, 0.5), speed], list("xyz"))
    assert list(order["mean_rank"].items()) == [
        ("y", pytest.approx(4 / 3)),
        ("x", pytest.approx(7 / 3)),
        ("z", pytest.approx(7 / 3)),
    ]
