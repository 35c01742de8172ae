"""The parts of our own domain methods, against slow and plain versions of the same sums."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import sparse, stats
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from spotcube.errors import UserError
from spotcube.methods.domains._mixture import fit_mixture, merge_hierarchically
from spotcube.methods.domains._packages import search_resolution
from spotcube.methods.domains._variable_genes import scran_genes, seurat_genes
from spotcube.methods.domains.drsc import FactorMixture
from spotcube.methods.registry import load_method
from spotcube.numerics.lattice import layout_of
from spotcube.numerics.potts_chain import Chain, PottsField


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def slide_at(points, counts=None, **columns):
    counts = np.ones((len(points), 1)) if counts is None else counts
    obs = pd.DataFrame(columns, index=[f"s{number}" for number in range(len(points))])
    return AnnData(sparse.csr_matrix(counts.astype(np.int32)), obs=obs, obsm={"spatial": points})


def predict(name, slide, n_domains, seed=0):
    method = load_method("domains", name)
    slide.uns["n_domains"] = n_domains
    settings = method.settings.parse(method.presets.get("test", {}))
    return method.fit(None, slide.var_names, settings, None).predict(slide, seed)["domain"]


def test_merges_are_the_greedy_ones(rng):
    points = rng.normal(size=(24, 2)) * [1, 5]
    left, singular, _ = np.linalg.svd(stats.zscore(points, ddof=1), full_matrices=False)
    scaled = left * np.sqrt(singular)

    def score(rows):
        centred = scaled[rows] - scaled[rows].mean(axis=0)
        covariance = centred.T @ centred / len(rows)
        return len(rows) * np.log(np.linalg.det(covariance) + covariance.trace() + scaled.var() / len(rows))

    groups = [[row] for row in range(24)]
    while len(groups) > 3:
        one, other = min(combinations(groups, 2), key=lambda two: score(two[0] + two[1]) - sum(map(score, two)))
        groups = [group for group in groups if group not in (one, other)] + [one + other]
    found = merge_hierarchically(points, 3)
    assert sorted(np.flatnonzero(found == label).tolist() for label in range(3)) == sorted(map(sorted, groups))


def test_the_mixture_is_scikit_learns_tied_one(rng):
    points = rng.normal(size=(300, 2)) @ [[1, 0.8], [0, 0.6]] + np.repeat([[0, 0], [0, 3], [5, 3]], 100, axis=0)
    ours = fit_mixture(points, 3, rng)
    theirs = GaussianMixture(3, covariance_type="tied", means_init=ours.means, tol=1e-8, random_state=0).fit(points)
    assert ours.means == pytest.approx(theirs.means_, abs=0.02)
    assert ours.covariance == pytest.approx(theirs.covariances_, abs=0.02)


def test_drsc_takes_the_textbook_em_step(rng):
    values = rng.poisson(rng.gamma(2, 2, (2, 6))[np.arange(80) % 2]).astype(float)
    model, centred = FactorMixture(sparse.csr_matrix(values), 2, 2, rng), values - values.mean(axis=0)
    model.covariances[1] *= 2
    energy, shares, loadings = model.expect(), rng.dirichlet([1, 1], 80), model.loadings
    cross, second = 0, 0
    for cluster, (mean, covariance) in enumerate(zip(model.means, model.covariances, strict=True)):
        marginal = loadings @ covariance @ loadings.T + np.diag(model.noise)
        density = stats.multivariate_normal(loadings @ mean, marginal).logpdf(centred)
        assert energy[:, cluster] == pytest.approx(-density - 3 * np.log(2 * np.pi))
        gain, weights = covariance @ loadings.T @ np.linalg.inv(marginal), shares[:, cluster]
        factors = mean + (centred - loadings @ mean) @ gain.T
        cross += centred.T * weights @ factors
        second += factors.T * weights @ factors + weights.sum() * (covariance - gain @ loadings @ covariance)
    model.maximise(shares)
    assert model.loadings == pytest.approx(cross @ np.linalg.inv(second))
    assert model.noise == pytest.approx(np.diag(centred.T @ centred - model.loadings @ cross.T) / 80)


def test_labels_are_drawn_from_the_potts_field_times_the_t_density(rng):
    copies, gamma, values, means = 4000, 0.8, np.array([[0.0, 0], [1, 0], [2, 1]]), np.array([[0.0, 0], [2, 0]])
    triangles = sparse.csr_matrix(sparse.kron(sparse.identity(copies), 1 - np.eye(3)))
    triangles.eliminate_zeros()
    chain = Chain(np.tile(values, (copies, 1)), rng.integers(2, size=3 * copies), 2, PottsField(triangles, gamma), rng)
    chain.means, chain.root = means, np.eye(2)
    for _ in range(60):
        chain.draw_labels()

    def odds(labels):
        agreeing = sum(one == other for one, other in combinations(labels, 2))
        return np.exp(gamma * agreeing) * stats.multivariate_t(df=4, loc=[0, 0]).pdf(values - means[labels]).prod()

    expected = np.array([odds(list(labels)) for labels in product(range(2), repeat=3)])
    found = np.bincount(chain.labels.reshape(-1, 3) @ [4, 2, 1], minlength=8) / copies
    assert found == pytest.approx(expected / expected.sum(), abs=0.025)


def test_means_and_precision_are_drawn_about_the_datas_own(rng):
    labels = np.arange(200) % 2
    errors = rng.normal(size=(200, 2)) @ [[1, 0.9], [0, 0.5]]
    errors -= np.array([errors[labels == label].mean(axis=0) for label in (0, 1)])[labels]
    chain = Chain(errors + 4 * labels[:, None], labels, 2, None, rng)
    means, precisions = [], []
    for _ in range(1000):
        chain.draw_clusters()
        means.append(chain.means[1])
        precisions.append(chain.root @ chain.root.T)
    covariance = errors.T @ errors / 200
    assert np.mean(precisions[20:], axis=0) == pytest.approx(np.linalg.inv(covariance), rel=0.03)
    assert np.mean(means[20:], axis=0) == pytest.approx([4, 4], abs=0.02)
    assert np.cov(np.transpose(means[20:])) == pytest.approx(covariance / 100, rel=0.2)


@pytest.mark.parametrize("has_lattice", [True, False])
@pytest.mark.parametrize("is_hexagonal", [True, False])
def test_neighbours_are_one_pitch_apart(is_hexagonal, has_lattice):
    row, column = np.divmod(np.arange(400), 20)
    column = 2 * column + row % 2 if is_hexagonal else column
    points = np.c_[column, row] * ([0.5, np.sqrt(0.75)] if is_hexagonal else [1, 1])
    turned = points @ [[0.6, 0.8], [-0.8, 0.6]] * 1e-3
    layout = layout_of(slide_at(turned, **({"array_row": row, "array_col": column} if has_lattice else {})))
    assert layout.is_hexagonal == is_hexagonal
    assert (layout.graph.toarray() == np.isclose(np.linalg.norm(points[:, None] - points, axis=2), 1)).all()


def test_scattered_cells_have_four_to_six_neighbours(rng):
    assert 4 <= np.median(layout_of(slide_at(rng.uniform(size=(500, 2)))).graph.sum(axis=0).A1) <= 6


def test_both_rules_find_variable_genes_at_every_level(rng):
    planted, rates = np.arange(10, 400, 20), np.tile(np.geomspace(2, 200, 400), (300, 1))
    rates[:, planted] *= np.where(np.arange(300) % 2, 0.1, 1.9)[:, None]
    counts = sparse.csr_matrix(rng.poisson(rates))
    assert list(seurat_genes(counts, 20)) == list(planted)
    assert list(scran_genes(counts.astype(float).log1p() / np.log(2), 20)) == list(planted)


@pytest.mark.parametrize(("wanted", "found"), [(2, 2), (40, 40), (9, 10)])
def test_the_resolution_is_searched_both_ways(wanted, found, caplog):
    def cluster(resolution):
        count = 1 + int(10 * resolution)
        return np.arange(10 if count in (8, 9) else count)

    resolution, labels = search_resolution(cluster, wanted, 0.6)
    assert len(labels) == len(cluster(resolution)) == found
    assert ("No resolution" in caplog.text) == (wanted != found)


@pytest.mark.parametrize("name", ["bayesspace", "drsc"])
def test_neighbours_mend_noisy_labels_and_the_seed_fixes_them(name, rng):
    row, column = np.divmod(np.arange(400), 20)
    truth = (row + column > 17).astype(int)
    rates = np.tile(np.geomspace(15, 45, 100), (2, 1))
    rates[0, 10::30] *= 1.3
    rates[1, 25::30] *= 1.3
    slide = slide_at(np.c_[column, row] * 1.0, rng.poisson(rates[truth]))
    found = predict(name, slide, 2)
    assert adjusted_rand_score(truth, predict("kmeans", slide, 2)) + 0.1 < adjusted_rand_score(truth, found)
    assert found.equals(predict(name, slide, 2))


@pytest.mark.parametrize("name", ["bayesspace", "drsc"])
def test_slides_that_cannot_work_are_refused(name, rng):
    with pytest.raises(UserError, match="Only 0 of the slide's genes"):
        predict(name, slide_at(rng.uniform(size=(40, 2)), np.ones((40, 30))), 2)
    with pytest.raises(UserError, match="share their coordinates"):
        predict(name, slide_at(np.zeros((40, 2)), rng.poisson(np.arange(1, 31), (40, 30))), 2)
