import numpy as np
import pandas as pd
import pytest

from spotcube.io.datasets import truth_table
from spotcube.scoring.detection import roc_area
from spotcube.scoring.diagnostics import agreement, fit_residual
from spotcube.scoring.real_slide import Uncertainty
from spotcube.scoring.trust import confusion, propose_merges, trust_table
from spotcube.simulate.split import without_types
from tests.support import original_case, original_table, toy_pair

TYPES = list("ABCD")


@pytest.fixture
def truth():
    return pd.DataFrame(np.random.default_rng(0).multinomial(5, [0.25] * 4, 2000) / 5, columns=TYPES)


def test_types_that_swap_are_confused_and_merged(truth):
    swaps = pd.DataFrame(np.eye(4), TYPES, TYPES)
    swaps.loc[["A", "B"], ["A", "B"]] = [[0.7, 0.3], [0.3, 0.7]]
    predicted = truth @ swaps
    np.testing.assert_allclose(confusion(truth, predicted), swaps, atol=0.01)
    assert list(trust_table(truth, predicted, 0.05)["confused_with"]) == ["B (30%)", "A (30%)", "", ""]
    assert propose_merges(truth, predicted) == {"A": "A + B", "B": "A + B", "C": "C", "D": "D"}


def test_counting_rna_is_a_bias_but_no_confusion(truth):
    rna = truth * [4, 1, 1, 0.5]
    rna = rna.div(rna.sum(axis=1), axis=0)
    table = trust_table(truth, rna, 0.05)
    assert table.at["A", "bias"] > 0.2
    assert set(table["confused_with"]) == {""}
    assert propose_merges(truth, rna) == dict(zip(TYPES, TYPES, strict=True))


def test_threshold_and_detection_limit(truth):
    # Noise from 0 to 0.3: 95% of absent spots lie under 0.285, which a share of 0.2 passes in 72% of spots.
    predicted = truth + np.random.default_rng(1).uniform(0, 0.3, truth.shape)
    table = trust_table(truth, predicted, 0.05)
    np.testing.assert_allclose(table["threshold"], 0.285, atol=0.01)
    np.testing.assert_allclose(table[["error", "bias"]], 0.15, atol=0.01)
    assert set(table["detection_limit"]) == {0.4}
    assert ((predicted > table["threshold"])[truth == 0].astype(float).mean() <= 0.05).all()
    assert set(trust_table(truth, predicted, 0.4)["detection_limit"]) == {0.2}


def test_a_guess_is_not_trusted_and_an_absent_type_is_untested(truth):
    guess = truth.sample(frac=1, random_state=0).reset_index(drop=True)
    table = trust_table(truth.assign(E=0.0), guess.assign(E=0.0), 0.05)
    assert list(table["verdict"]) == ["do not trust"] * 4 + ["untested"]
    assert table["detection_limit"].isna().all()


def test_agreement_is_the_mean_overlap_of_the_pairs_that_have_an_estimate():
    tables = [[[1, 0], [1, 0]], [[0.5, 0.5], [0.8, 0.2]], [[0, 1], [np.nan, np.nan]]]
    assert list(agreement(pd.DataFrame(table) for table in tables)) == pytest.approx([(0.5 + 0 + 0.5) / 3, 0.8])


def test_the_residual_finds_a_missing_type_through_a_platform_shift():
    reference, slide = toy_pair(tuple("ABCDE"), spots_per_region=40, genes=300)
    slide.X = slide.X.multiply(np.random.default_rng(0).integers(1, 4, slide.n_vars)).tocsr()
    truth = truth_table(slide)
    label = ((truth > 0).mean() - 0.3).abs().idxmin()
    holds = (truth[label] > 0).to_numpy()
    assert roc_area(holds, fit_residual(slide, without_types(reference, [label])).to_numpy()) > 0.9
    assert roc_area(holds, fit_residual(slide, reference).to_numpy()) < 0.75


def test_the_residual_finds_the_b_cells_that_a_reference_lacks():
    reference, slide = original_case("pbmc_distinct")
    holds = (original_table("pbmc_distinct", "truth").loc[slide.obs_names, "CD19+ B"] > 0).to_numpy()
    lacking, whole = (
        roc_area(holds, fit_residual(slide, cells).to_numpy())
        for cells in (without_types(reference, ["CD19+ B"]), reference)
    )
    print(f"AUC without B cells {lacking:.3f}, and with them {whole:.3f}")
    assert lacking >= 0.8
    assert whole < lacking - 0.2


def test_a_type_that_correlates_but_is_put_at_half_its_share_is_not_trusted(truth):
    table = trust_table(truth, truth * [0.55, 1, 1, 1], 0.05)
    assert tuple(table.loc["A", ["verdict", "reason"]]) == ("use with care", "bias (0.55 times the true share)")
    assert tuple(table.loc["B", ["verdict", "reason"]]) == ("trust", "")


@pytest.mark.parametrize("rate", [0.02, 0.05, 0.2])
def test_thresholds_keep_their_promise_where_the_chances_of_presence_are_right(rate):
    rng = np.random.default_rng(0)
    chances = pd.DataFrame(rng.beta(0.5, 1, (5000, 4)), columns=TYPES)
    shares, is_absent = chances / 2, rng.random(chances.shape) > chances
    called = shares > Uncertainty(shares, shares, shares, chances).thresholds(shares, rate)
    assert called[is_absent].mean().mean() == pytest.approx(rate, rel=0.2)


def test_a_type_that_every_spot_holds_takes_its_threshold_from_spots_with_truth(truth):
    shares = pd.DataFrame(np.random.default_rng(0).dirichlet([50, 1, 1, 1], 200), columns=TYPES)
    thresholds = Uncertainty(shares, shares, shares, (shares * 1.2).clip(upper=0.99)).thresholds(shares, 0.05)
    assert trust_table(truth, truth + 0.01, 0.05, thresholds=thresholds).at["A", "threshold"] == 0.01
