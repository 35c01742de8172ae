"""The scores of the tasks other than deconvolution, against SciPy or sums done by hand."""

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import sparse, stats
from scipy.spatial.distance import cdist, jensenshannon

from spotcube.scoring import domains, interactions
from spotcube.scoring.genewise import score_genes

KEY = ["sender", "receiver", "ligand", "receptor"]


def test_genes_are_joined_by_id_and_scored_whatever_their_scale():
    rng = np.random.default_rng(0)
    truth = pd.DataFrame(rng.poisson(3, (40, 3)), columns=list("abc"), dtype=float)
    predicted = truth + rng.random(truth.shape) * 4
    expected = {
        "corr": stats.pearsonr(truth, predicted).statistic.mean(),
        "spearman": np.mean([stats.spearmanr(truth[gene], predicted[gene]).statistic for gene in truth]),
        "RMSE": np.sqrt(((stats.zscore(truth) - stats.zscore(predicted)) ** 2).mean(axis=0)).mean(),
        "jsd": (jensenshannon(truth, predicted, base=2) ** 2).mean(),
    }
    shuffled = (predicted * [1, 100, 0.01]).iloc[::-1, ::-1].assign(constant=1.0)
    scores = score_genes(truth.assign(constant=2.0), shuffled)
    assert scores == pytest.approx(expected | {"n_spots": 40, "n_genes": 3, "n_na": 0})


def test_leaving_out_a_hard_gene_or_cell_gains_nothing():
    truth = pd.DataFrame({"a": [0.0, 1, 2, 1], "b": [5.0, 0, 0, 1]})
    scores = score_genes(truth, truth.drop(columns="b").iloc[:3])
    assert (scores["corr"], scores["n_genes"], scores["n_na"]) == (pytest.approx(0.5), 2, 1)


def test_domains_are_scored_on_spots_with_counts_and_a_true_label():
    obs = pd.DataFrame({"region": ["x", "x", "x", "y", "y", "y", None, "y"]}, list("abcdefgh"))
    slide = AnnData(sparse.csr_matrix([[1]] * 7 + [[0]]), obs)
    found = pd.DataFrame({"domain": ["2", "2", "1", "1", None, None, "2", "2"]}, obs.index)
    scores = domains.score_slide(slide, found.iloc[::-1], {})
    # Of 15 pairs, 6 are together in truth, 3 in the prediction, and 2 in both.
    assert scores["ARI"] == pytest.approx((2 - 6 * 3 / 15) / ((6 + 3) / 2 - 6 * 3 / 15))
    assert scores["FMI"] == pytest.approx(2 / np.sqrt(6 * 3))
    assert (scores["homogeneity"], scores["n_spots"], scores["n_na"]) == (pytest.approx(2 / 3), 6, 2)


@pytest.fixture
def section():
    """L and R are expressed in one corner; M and N anywhere."""
    rng = np.random.default_rng(0)
    points = rng.random((80, 2))
    corner = points.sum(axis=1) < 0.7
    counts = np.c_[corner, corner, rng.random((80, 2)) < 0.3].astype(int)
    obs = pd.DataFrame({"celltype": ["A", "B"] * 40}, [f"c{number}" for number in range(80)])
    cells = AnnData(sparse.csr_matrix(counts), obs, pd.DataFrame(index=list("LRMN")), obsm={"spatial": points})
    cells.uns["lr_pairs"] = pd.DataFrame({"ligand": ["L", "M"], "receptor": ["R", "N"]})
    return cells


def test_closeness_is_a_wilcoxon_test_and_coexpression_a_share_of_edges(section):
    calls = pd.DataFrame([list("ABLR"), list("BAMN")], columns=KEY)
    closeness, coexpression = interactions.spatial_signs(section, calls)
    distances = cdist(*[section.obsm["spatial"]] * 2)
    touching = stats.rankdata(distances, axis=1) <= 11
    for number, call in calls.iterrows():
        between = np.outer(*(section.obs["celltype"] == call[party] for party in KEY[:2]))
        expressing = np.outer(*(section[:, call[gene]].X.toarray() > 0 for gene in KEY[2:]))
        test = stats.mannwhitneyu(distances[between & expressing], distances[between], False, "less")
        assert closeness[number] == pytest.approx(-np.log10(test.pvalue), rel=1e-3)
        assert coexpression[number] == pytest.approx(expressing[between & (touching | touching.T)].mean())
    assert closeness[0] > 5 > closeness[1]


def test_calls_are_scored_against_what_was_planted(section):
    section.uns["interactions_true"] = pd.DataFrame([list("ABLR"), list("BALR")], columns=KEY)
    calls = pd.DataFrame([list("ABLR"), list("ABMN"), list("BAMN")], columns=KEY).assign(score=[3.0, 2, 1])
    scores = interactions.score_slide(section, calls, {})
    assert [scores[name] for name in ("precision", "recall", "F1")] == pytest.approx([1 / 3, 1 / 2, 2 / 5])
    assert scores["prc"] > interactions.score_slide(section, calls.assign(score=[1.0, 2, 3]), {})["prc"]
    silent = interactions.score_slide(section, calls.iloc[:0], {})
    assert [silent[name] for name in ("precision", "recall", "closeness", "n_calls")] == [0, 0, 0, 0]
