import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import jensenshannon
from sklearn.metrics import roc_auc_score

from spotcube.cli import main
from spotcube.errors import UserError
from spotcube.scoring.deconvolution import SCORECARD, score
from tests.support import CASES, original_table, shared

# Spotless leaves a spot out of its mean where a type that is present was predicted as -1e-17. We count it as 0.
SPOTLESS_DROPS_A_SPOT = {("seqfish_cortex", "spatialdwls")}
CALLS = ["accuracy", "balanced_accuracy", "sensitivity", "specificity", "precision", "F1", "F2"]
SPOTLESS_METHODS = "cell2location destvi dstg music nnls rctd seurat spatialdwls spotlight stereoscope stride tangram"

TRUTH = pd.DataFrame([[1, 0, 0], [0.5, 0.5, 0]], ["s1", "s2"], list("abc"), dtype=float)


def random_pair(seed):
    rng = np.random.default_rng(seed)
    truth = rng.multinomial(3, np.full(5, 0.2), 12) / 3
    return (pd.DataFrame(values, columns=list("abcde")) for values in (truth, rng.dirichlet(np.full(5, 0.3), 12)))


@pytest.mark.parametrize("case", CASES)
def test_scores_are_spotless_own(case):
    truth, folder = original_table(case, "truth"), shared(f"originals/{case}")
    saved = {name: row for name, row in original_table(case, "metrics").iterrows() if (folder / f"{name}.tsv").exists()}
    assert len(saved) >= 7
    for method, theirs in saved.items():
        ours = score(truth, original_table(case, method))
        assert (theirs["n_jsd_nan"] > 0) == ((case, method) in SPOTLESS_DROPS_A_SPOT)
        for name in ["corr", "RMSE", "roc", "prc", *([] if theirs["n_jsd_nan"] else ["jsd"])]:
            assert ours[name] == pytest.approx(theirs[name], abs=1e-6), (method, name)
        for name in CALLS:
            assert ours[name] == pytest.approx(theirs[f"{name}_exact"], abs=1e-6), (method, name)


@pytest.mark.parametrize("method", SPOTLESS_METHODS.split())
def test_the_command_scores_spotless_own_files(method, capsys):
    truth, prediction = shared("scorer/test_sp_data.rds"), shared(f"scorer/proportions_{method}_test_sp_data")
    assert main(["score", "--truth", str(truth), "--prediction", str(prediction)]) == 0
    ours = pd.read_csv(io.StringIO(capsys.readouterr().out), sep="\t")
    theirs = pd.read_csv(shared(f"scorer/metrics_{method}_test_sp_data"), sep=" ")
    assert list(ours.columns[:12]) == list(theirs.columns)
    compared = ["corr", "RMSE", "roc", "prc"]
    np.testing.assert_allclose(ours[compared], theirs[compared], atol=1e-6)


@given(st.integers(0, 2**31))
def test_scores_agree_with_scipy_and_keep_their_bounds(seed):
    truth, prediction = random_pair(seed)
    scores = score(truth, prediction)
    rows = list(zip(truth.to_numpy(), prediction.to_numpy(), strict=True))
    assert scores["spearman"] == pytest.approx(np.mean([stats.spearmanr(*row)[0] for row in rows]))
    assert scores["jsd"] == pytest.approx(np.mean([jensenshannon(*row, base=2) ** 2 for row in rows]))
    assert scores["roc"] == pytest.approx(roc_auc_score(truth.to_numpy().ravel() > 0, prediction.to_numpy().ravel()))
    perfect = score(truth, truth)
    for metric in SCORECARD.metrics:
        assert metric.bounds[0] <= scores[metric.name] <= metric.bounds[1]
        assert perfect[metric.name] == pytest.approx(metric.bounds[metric.higher_is_better])


@given(st.integers(0, 2**31))
def test_tables_are_joined_by_id(seed):
    truth, prediction = random_pair(seed)
    assert score(truth, prediction.iloc[::-1, ::-1]) == pytest.approx(score(truth, prediction))


@pytest.mark.parametrize("no_answer", [np.nan, 0.0])
def test_a_spot_with_no_estimate_is_a_counted_uniform_guess(no_answer):
    scores = score(TRUTH, TRUTH.mask(TRUTH.index.to_series() == "s2", no_answer, axis=0))
    assert scores | {"n_na": 0} == score(TRUTH, TRUTH.mask(TRUTH.index.to_series() == "s2", 1 / 3, axis=0))
    assert (scores["n_na"], scores["n_spots"]) == (1, 2)
    assert scores["corr"] == pytest.approx(0.5)


def test_a_type_on_one_side_only_counts_as_zero_on_the_other():
    prediction = pd.DataFrame({"a": [1.0, 1.0], "z": [0.0, 0.0]}, TRUTH.index)
    assert score(TRUTH, prediction)["RMSE"] == pytest.approx(np.sqrt(0.5 / 4) / 2)


def test_what_the_truth_leaves_undefined_is_missing():
    everywhere = pd.DataFrame([[0.3, 0.7], [0.6, 0.4]])
    undefined = {name for name, value in score(everywhere, everywhere).items() if np.isnan(value)}
    assert undefined == {"prc", "roc", "specificity", "balanced_accuracy"}


def test_merged_types_are_scored_together():
    swapped = TRUTH.rename(columns={"a": "b", "b": "a"})
    assert score(TRUTH, swapped, {"a": "ab", "b": "ab"})["RMSE"] == 0 < score(TRUTH, swapped)["RMSE"]


def test_percentages_are_refused():
    with pytest.raises(UserError, match="percentages"):
        score(TRUTH, TRUTH * 100)
