"""The imputation methods that need only the core, against answers worked out by other means."""

import numpy as np
import ot
import pandas as pd
import pytest
from scipy import sparse, stats

from spotcube.errors import UserError
from spotcube.io import slots
from spotcube.methods.base import Context
from spotcube.methods.imputation import liger, spage, spaotsc
from spotcube.methods.imputation._inputs import Inputs
from spotcube.methods.partial_import import import_without
from tests.support import toy_cells


def toy_problem():
    cells = toy_cells(genes=60)
    slide = cells[1::2, :40].copy()
    slide.obsm[slots.SPATIAL] = np.random.default_rng(0).random((slide.n_obs, 2))
    slide.uns[slots.TARGET_GENES] = list(cells.var_names[:39:-1])
    return cells[::2].copy(), slide


def predict(module, reference, slide, scratch, **settings):
    model = module.METHOD.fit(reference, slide.var_names, module.Settings(**settings), Context(0, scratch))
    return model.predict(slide, 0)


def test_each_side_is_normalised_by_its_own_genes():
    inputs = Inputs(
        sparse.csr_matrix([[1, 1, 0, 2], [1, 0, 8, 1]]), sparse.csr_matrix([[1, 0], [1, 1], [2, 6]]), [0, 1], [3]
    )
    assert np.expm1(inputs.slide_logs()) == pytest.approx(np.array([[2, 0], [1, 1], [0.5, 1.5]]))
    assert np.expm1(inputs.transfer(np.eye(2))).ravel() == pytest.approx([5000, 1000], rel=1e-5)
    assert list(inputs.variable_genes(2)) == [1, 2]
    assert list(inputs.variable_genes(9, besides=[1, 2])) == [0, 3]


@pytest.mark.parametrize("module", [spage, spaotsc], ids=["spage", "spaotsc"])
def test_genes_without_counts_and_the_order_of_cells_change_nothing(module, tmp_path):
    reference, slide = toy_problem()
    expected = predict(module, reference, slide[:, 1:], tmp_path)
    slide.X = sparse.csr_matrix(slide.X.multiply(np.arange(slide.n_vars) > 0))
    found = predict(module, reference[::-1], slide[::-1], tmp_path)
    pd.testing.assert_frame_equal(found[::-1], expected, atol=1e-5)


def test_too_little_data_is_the_users_to_mend(tmp_path):
    reference, slide = toy_problem()
    with pytest.raises(UserError, match="2 cells on the slide"):
        predict(spage, reference, slide[:2], tmp_path)


def test_spage_works_with_fewer_genes_and_cells_than_its_settings(tmp_path):
    reference, slide = toy_problem()
    assert np.isfinite(predict(spage, reference[::6], slide[::8, :6], tmp_path)).all(axis=None)


def test_spage_keeps_the_directions_that_both_sides_vary_in():
    scores = np.array([[2, 0], [-2, 0], [0, 1], [0, -1]])
    cells = scores @ np.eye(4)[:2]
    # One of the slide's directions is at a cosine of 0.6 to the second gene, and the other at 0.28 to the first.
    slide = scores @ np.array([[0, 0.6, 0.8, 0], [0.28, 0, 0, 0.96]])
    assert abs(spage.shared_directions(cells, slide, spage.Settings(n_pv=2))) == pytest.approx(np.eye(4)[:, [1]])
    assert spage.shared_directions(cells, slide, spage.Settings(n_pv=2, min_similarity=0.2)).shape == (4, 2)
    with pytest.raises(UserError, match=r"best cosine is 0\.60"):
        spage.shared_directions(cells, slide, spage.Settings(n_pv=2, min_similarity=0.7))


@pytest.mark.parametrize(
    ("distances", "weights"),
    [
        ([0.1, 0.3, 0.6, 1.0], [0.45, 0.35, 0.2, 0]),
        ([0.5, 1.2], [1, 0]),
        ([0.0, 0.0], [0.5, 0.5]),
        ([1.1, 1.2], [0, 0]),
    ],
    ids=["usual", "one is near", "all coincide", "none is near"],
)
def test_spage_weights(distances, weights):
    assert spage.weigh(np.array([distances]))[0] == pytest.approx(weights)


def test_liger_weighs_neighbours_by_their_distance():
    cells = np.array([[9.0], [np.log(3)], [0.0]])
    assert liger.knn_weights(cells, np.zeros((1, 1)), k=2).toarray()[0] == pytest.approx([0, 0.25, 0.75])


@pytest.mark.filterwarnings("ignore:If reg_type")
def test_spaotsc_unbalanced_transport_is_pots():
    rng = np.random.default_rng(0)
    supply, demand, cost = rng.dirichlet(np.ones(7)), rng.dirichlet(np.ones(5)), rng.random((7, 5))
    expected = ot.unbalanced.sinkhorn_unbalanced(supply, demand, cost, 0.5, 1.0, reg_type="entropy", stopThr=1e-13)
    assert spaotsc.unbalanced_plan(supply, demand, cost, spaotsc.Settings(epsilon=0.5, rho=1)) == pytest.approx(
        expected
    )


def test_spaotsc_places_cells_by_structure_where_genes_say_nothing():
    line = np.array([0, 0.1, 0.4, 1])
    distances, order, even = abs(line[:, None] - line), [2, 0, 3, 1], np.full(4, 0.25)
    settings = spaotsc.Settings(alpha=1, epsilon=0.02)
    plan = spaotsc.structured_plan(even, even, np.ones((4, 4)), distances, distances[np.ix_(order, order)], settings)
    assert list(plan.argmax(axis=0)) == order


def test_spaotsc_correlates_as_scipy_does_and_gives_a_constant_cell_0():
    first, second = np.array([[0, 0, 3, 1, 7], [2, 2, 2, 2, 2]]), np.array([[1, 0, 0, 4, 5]])
    found = spaotsc.correlations(stats.rankdata(first, axis=1), stats.rankdata(second, axis=1))
    assert found.ravel() == pytest.approx([stats.spearmanr(first[0], second[0])[0], 0])


def test_spaotsc_says_what_it_cannot_do(tmp_path):
    reference, slide = toy_problem()
    with pytest.raises(UserError, match="Raise epsilon"):
        predict(spaotsc, reference, slide, tmp_path, epsilon=1e-4)
    slide.obsm[slots.SPATIAL] *= 0
    with pytest.raises(UserError, match="same coordinates"):
        predict(spaotsc, reference, slide, tmp_path)


def test_a_library_that_is_left_out_cannot_be_used_by_mistake(tmp_path, monkeypatch):
    (tmp_path / "package_with_plots.py").write_text("from absent_plots import draw\nANSWER = 42")
    monkeypatch.syspath_prepend(tmp_path)
    package = import_without("package_with_plots", "absent_plots")
    assert package.ANSWER == 42
    with pytest.raises(TypeError):
        package.draw()
    with pytest.raises(ModuleNotFoundError):
        __import__("absent_plots")
