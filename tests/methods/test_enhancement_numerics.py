"""The enhancement methods, against answers that can be written down."""

import numpy as np
import pandas as pd
import pytest

from spotcube.errors import UserError
from spotcube.methods.enhancement._contract import method_input, subspots
from spotcube.methods.enhancement.bayesspace import jitter
from spotcube.methods.enhancement.card import conditional_mean
from spotcube.methods.registry import load_method
from spotcube.numerics.autoregressive import Fit
from spotcube.numerics.potts_chain import Chain
from spotcube.scoring.enhancement import truth
from spotcube.tasks.enhancement.params import EnhancementParams
from spotcube.tasks.enhancement.problem import make_problem
from spotcube.tasks.specimen import Specimen, Version
from tests.support import run_method, toy_cells

BRIEF = {"sweeps": 50, "burn_in": 10, "enhance_sweeps": 300, "enhance_burn_in": 100}


@pytest.fixture(scope="module")
def two_halves():
    """A reference, and a slide on which a slanting edge parts its two types."""
    reference, rng = toy_cells(("A", "B"), 100, 60), np.random.default_rng(0)
    points = rng.uniform(size=(3000, 2))
    cells = reference[rng.integers(100, size=3000) + 100 * (points @ [1, 0.4] > 0.7)]
    with pytest.warns(UserWarning, match="not unique"):
        cells = cells.copy()
    cells.obs_names, cells.obsm["spatial"] = [f"c{number}" for number in range(3000)], points * 1000
    options = EnhancementParams(enhancement={"markers": 10, "spots_across": 7})
    return reference, make_problem(Specimen(cells, reference, True, "celltype", 0), options, Version())


def predict(name, reference, slide, seed=0, **settings):
    method = load_method("enhancement", name)
    model = method.fit(reference, reference.var_names, method.settings.parse(settings), None)
    return model.predict(method_input(slide), seed)


def test_card_takes_the_mean_of_a_normal_given_the_spots():
    rng = np.random.default_rng(0)
    known = np.vstack([[0, 0], [1, 1], rng.uniform(size=(28, 2))])
    new, weights, intercepts = rng.uniform(size=(60, 2)), rng.uniform(size=(30, 2)), np.array([0.3, 0.6])
    points = np.vstack([new, known])
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    ranks = distances.argsort(axis=1).argsort(axis=1)
    kernel = np.exp(-(distances**2) / 0.02) * ((ranks > 0) & (ranks <= 10) & (ranks.T <= 10))
    covariance = np.linalg.inv(np.diag(kernel.sum(axis=1)) - 0.9 * kernel)
    expected = intercepts + covariance[:60, 60:] @ np.linalg.solve(covariance[60:, 60:], weights - intercepts)
    assert conditional_mean(Fit(0, weights.T, intercepts, 0.9), 50 * known + 7, 50 * new + 7, 10) == pytest.approx(
        expected
    )


def test_card_keeps_the_middle_subspot_and_leans_the_others_the_right_way(two_halves):
    reference, slide = two_halves
    found, parents = predict("card", reference, slide)["celltype:A"], subspots(slide)["parent"]
    middles = found[slide.obs_names + "_1_1"].to_numpy()
    assert middles == pytest.approx(run_method("card", reference, slide)["A"].to_numpy())
    both = pd.DataFrame({"found": found, "true": truth(slide)["celltype:A"]}).dropna()
    within = both - both.groupby(parents).transform("mean")
    assert within["found"].corr(within["true"]) > 0.2


def test_card_gives_expression_on_the_truths_scale(two_halves):
    genes = truth(two_halves[1]).filter(like="gene:").dropna()
    assert (predict("card", *two_halves)[genes.columns] - genes).abs().median(axis=None) < 0.3


def test_jitter_keeps_each_spots_mean_and_spreads_its_subspots_as_the_model_says():
    rng, penalty = np.random.default_rng(0), 0.5
    spots = rng.normal(size=(1500, 1))
    chain = Chain(np.repeat(spots, 2, axis=0), np.tile([0, 1], 1500), 2, None, rng)
    chain.means, chain.root, chain.weights = np.array([[3.0], [-3.0]]), np.array([[2.0]]), np.full(3000, 0.5)
    for _ in range(150):
        jitter(chain, spots, 1.0, penalty)
    pairs = chain.values.reshape(-1, 2)
    assert pairs.mean(axis=1) == pytest.approx(spots[:, 0])
    # Half their gap, h, has the log density -2 (h - 3)^2 - 2 penalty h^2.
    half_gap = (pairs[:, 0] - pairs[:, 1]) / 2
    assert half_gap.mean() == pytest.approx(2, abs=0.04)
    assert half_gap.var() == pytest.approx(1 / 6, rel=0.15)


def test_bayesspace_says_when_it_hardly_moves_and_tuning_mends_that(two_halves, caplog):
    tuned = predict("bayesspace", *two_halves, tune_jitter=True, **BRIEF | {"enhance_burn_in": 200})
    assert "accepted" not in caplog.text
    assert tuned.groupby(subspots(two_halves[1])["parent"]).std().median(axis=None) > 0.01
    predict("bayesspace", *two_halves, **BRIEF)
    assert "Set tune_jitter" in caplog.text


def test_bayesspace_is_fixed_by_its_seed(two_halves):
    first, again, other = (predict("bayesspace", *two_halves, seed, jitter_scale=0.01, **BRIEF) for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize("settings", [{"sweeps": 1000}, {"enhance_sweeps": 10_050}])
def test_bayesspace_refuses_a_chain_that_is_all_burn_in(settings):
    with pytest.raises(UserError, match="burn_in"):
        load_method("enhancement", "bayesspace").settings.parse(settings)
