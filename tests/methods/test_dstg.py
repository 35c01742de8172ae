import numpy as np
import pytest
from scipy import sparse, stats

from spotcube.methods.deconvolution._graph_network import GraphNetwork, propagation
from spotcube.methods.deconvolution._link_graph import link_spots
from spotcube.methods.deconvolution.dstg import anova_p_values, pseudo_spots
from spotcube.numerics import profiles
from tests.methods.checks import beats_the_mean_composition
from tests.support import original_case, original_table, run_method, toy_cells, toy_pair

CODES = np.repeat(np.arange(4), 30)


@pytest.mark.slow
def test_beats_the_mean_composition():
    shares = run_method("dstg", *original_case("pbmc_rare"))
    assert beats_the_mean_composition(shares, original_table("pbmc_rare", "truth"))


@pytest.mark.slow
def test_a_run_that_stops_untrained_is_reported_and_can_be_mended(caplog):
    case, truth = original_case("pbmc_rare"), original_table("pbmc_rare", "truth")
    assert beats_the_mean_composition(run_method("dstg", *case, seed=9, mend_stopping=True), truth)
    assert not caplog.text
    assert run_method("dstg", *case, seed=9).std().max() < 0.02
    assert "mend_stopping" in caplog.text


def test_genes_are_ranked_by_analysis_of_variance():
    counts = toy_cells().X
    expected = stats.f_oneway(*np.split(counts.toarray(), 4)).pvalue
    np.testing.assert_allclose(anova_p_values(counts, CODES), expected, rtol=1e-6)


def test_pseudo_spots_are_labelled_by_their_cells_and_thinned_when_deep():
    counts, labels = pseudo_spots(
        sparse.csr_matrix(4000 * np.eye(4, dtype=int)[CODES]), CODES, np.random.default_rng(0)
    )
    totals = counts.sum(axis=1).A
    assert set(totals.ravel()) == {8000, 12000, 16000, 20000, 24000}
    np.testing.assert_allclose(counts.toarray() / totals, labels, atol=0.02)


def test_links_join_like_spots_whatever_the_chunk_size(monkeypatch):
    first, second = toy_cells(cells_per_type=200)[::2].X, toy_cells(cells_per_type=200)[1::2].X
    mended, original = link_spots(first, second, True), link_spots(first, second, False)
    assert (mended[:, 0] // 100 == mended[:, 1] // 100).mean() > 0.8  # 0.25 by chance
    assert 0 < len(original) <= 200 < len(mended)
    monkeypatch.setattr(profiles, "CHUNK_ENTRIES", 5000)
    np.testing.assert_array_equal(link_spots(first, second, True), mended)


def test_the_first_step_goes_down_the_numerical_gradient():
    rng = np.random.default_rng(0)
    graph = propagation(np.array([[0, 5], [1, 5], [2, 4]]), 6)
    features, labels = rng.normal(size=(6, 5)), rng.dirichlet(np.ones(3), 4)
    network = GraphNetwork(rng.normal(size=(5, 4)), rng.normal(size=(4, 3)))

    def loss(weights):
        candidate = GraphNetwork(weights[:20].reshape(5, 4), weights[20:].reshape(4, 3))
        return -(labels[:3] * candidate.forward(graph, features)[1][:3]).sum()

    before = np.append(network.first, network.second)
    gradient = np.array([loss(before + step) - loss(before - step) for step in 1e-6 * np.eye(len(before))])
    network.train(graph, features, labels, (np.arange(3), np.array([3])), epochs=1, learning_rate=0.01, patience=10)
    # Adam's first step is the learning rate times the gradient's sign.
    np.testing.assert_allclose(before - np.append(network.first, network.second), 0.01 * np.sign(gradient), atol=1e-4)


@pytest.mark.parametrize("spots", [1, 3])
def test_a_slide_may_be_too_small_for_the_graph(spots):
    reference, slide = toy_pair()
    shares = run_method("dstg", reference, slide[:spots].copy(), epochs=20)
    np.testing.assert_allclose(shares.sum(axis=1), np.ones(spots))
