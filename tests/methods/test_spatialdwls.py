import numpy as np
import pytest
from anndata import AnnData
from scipy import sparse
from scipy.optimize import nnls
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score

from spotcube.errors import UserError
from spotcube.io.datasets import truth_table
from spotcube.methods.deconvolution import _giotto
from spotcube.methods.deconvolution._dampened import dampening_exponent
from spotcube.methods.deconvolution._r_random import r_samples
from spotcube.methods.deconvolution.spatialdwls import SpatialDwls, SpatialDwlsSettings
from tests.methods.checks import beats_the_mean_composition, distance
from tests.support import CASES, original_case, original_table, run_method, shared, toy_cells, toy_pair

STAGES = "intermediates/spatialdwls"


@pytest.mark.parametrize("case", CASES)
def test_matches_the_original(case):
    shares = run_method("spatialdwls", *original_case(case))
    assert distance(shares, original_table(case, "spatialdwls")) <= 0.01
    assert beats_the_mean_composition(shares, original_table(case, "truth"))


def test_the_seed_does_not_leave_leiden_at_a_poor_partition():
    graph = _giotto.neighbour_graph(_giotto.principal_components(original_case("pbmc_distinct")[1], 10), 4)
    first, *others = (_giotto.leiden_clusters(graph, 0.4, 1000, 1000 * seed) for seed in range(12))
    assert all(adjusted_rand_score(first, other) == 1 for other in others)


def test_each_stage_matches_the_original():
    reference, slide = original_case("pbmc_rare")
    model = SpatialDwls(reference, reference.var_names, SpatialDwlsSettings(), None)
    signature = original_table("pbmc_rare", f"{STAGES}/signature")
    clusters = original_table("pbmc_rare", f"{STAGES}/clusters").loc[slide.obs_names, "cluster"].to_numpy()
    variable = shared(f"originals/pbmc_rare/{STAGES}/hvg.txt").read_text().split()

    assert distance(model.signature, signature) < 1e-10
    assert set(_giotto.variable_genes(slide).index) == set(variable)
    assert adjusted_rand_score(model.cluster(slide, 0), clusters) == 1
    assert distance(model.deconvolve(slide, clusters), original_table("pbmc_rare", "spatialdwls")) < 1e-8


@pytest.mark.parametrize("spots", [3, 12, 60])
def test_components_keep_the_distances_of_scikit_learns_whichever_side_is_smaller(spots):
    slide = AnnData(sparse.csr_matrix(np.random.default_rng(0).poisson(3, (spots, 400))))
    genes = _giotto.variable_genes(slide).index
    logs = np.log2(slide[:, genes].X.toarray() * _giotto.depth_scale(slide)[:, None] + 1)
    expected = PCA(min(spots, 5), svd_solver="full").fit_transform(logs / logs.std(axis=0, ddof=1))
    assert 12 < len(genes) < 60
    assert pdist(_giotto.principal_components(slide, 5)) == pytest.approx(pdist(expected))


def test_the_search_on_a_large_slide_finds_most_of_the_true_neighbours(monkeypatch):
    points = np.random.default_rng(0).normal(size=(3000, 10))
    exact = _giotto.neighbour_graph(points, 4).sign()
    monkeypatch.setattr(_giotto, "_LARGE_SLIDE", 2999)
    assert 0.85 < exact.multiply(_giotto.neighbour_graph(points, 4).sign()).sum() / exact.sum() < 1


def test_leiden_on_a_large_slide_finds_groups_that_lie_apart(monkeypatch):
    rng = np.random.default_rng(0)
    groups = rng.integers(5, size=400)
    graph = _giotto.neighbour_graph(rng.normal(size=(400, 10)) + 20 * np.eye(10)[groups], 10)
    monkeypatch.setattr(_giotto, "_LARGE_SLIDE", 399)
    assert adjusted_rand_score(_giotto.leiden_clusters(graph, 0.4, 1000, 0), groups) == 1


@pytest.mark.parametrize(
    ("population", "drawn"), [(10, [9, 4, 7, 1, 2]), (100_000, [24388, 59521, 43307, 69586, 11571])]
)
def test_samples_are_those_of_r(population, drawn):
    """After set.seed(1)."""
    assert set(np.flatnonzero(r_samples(range(1, 2), population, 5)) + 1) == set(drawn)


@pytest.mark.parametrize("seed", range(10))
def test_the_dampening_is_that_of_fitting_each_half_under_each_cap(seed):
    rng = np.random.default_rng(seed)
    signature = rng.lognormal(0, 2, (60, 3))
    profile = rng.poisson(signature @ rng.uniform(0.5, 2, 3)).astype(float)
    fitted = signature @ nnls(signature, profile)[0]
    weights, variances = (fitted.max() / fitted) ** 2, []
    for exponent in range(int(np.ceil(np.log2(weights.max())))):
        roots = np.sqrt(r_samples(range(1, 101), 60, 30) * np.minimum(weights, 2.0**exponent))
        fits = (np.linalg.pinv(roots[:, :, None] * signature) @ (roots * profile)[:, :, None])[:, :, 0]
        variances.append((fits / fits.sum(axis=1, keepdims=True)).var(axis=0).mean())
    assert dampening_exponent(signature, profile) == np.argmin(variances) + 1


def test_a_cluster_of_one_type_gets_that_type():
    reference = toy_cells()
    means = np.array([reference.X[start : start + 30].mean(axis=0).A1 for start in range(0, 120, 30)])
    slide = reference.copy()
    slide.X = type(slide.X)(np.repeat(np.rint(100 * means).astype(np.int32), 30, axis=0))
    shares = run_method("spatialdwls", reference, slide)
    np.testing.assert_allclose(shares, np.repeat(np.eye(4), 30, axis=0))


@pytest.mark.parametrize("spots", [1, 2, 5])
def test_a_slide_may_be_smaller_than_a_neighbourhood(spots):
    reference, slide = toy_pair()
    slide = slide[::12][:spots].copy()
    assert distance(run_method("spatialdwls", reference, slide), truth_table(slide)) < 0.1


def test_a_panel_without_the_markers_is_refused():
    reference, slide = toy_pair()
    with pytest.raises(UserError, match="marker genes"):
        run_method("spatialdwls", reference, slide[:, :3].copy())
