import anndata
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from scipy import sparse

from spotcube.report import maps
from spotcube.report.style import save_figure, type_colours

LABELS = ["$x^$", "<b>", "_hidden"]


@pytest.fixture
def spots():
    data = anndata.AnnData(sparse.csr_matrix([[0, 1], [3, 0], [7, 0]]), obsm={"spatial": np.c_[[0, 10, 20], [0, 0, 0]]})
    data.obs["celltype"] = LABELS[::-1]
    return data


def test_colours_depend_on_the_set_of_labels_alone():
    labels = [f"type {number}" for number in range(30)]
    assert type_colours(labels) == type_colours(labels[::-1] * 2)
    assert len(set(type_colours(labels).values())) == 30


def test_cells_have_their_legends_colour_and_labels_stay_text(spots, tmp_path):
    figure = maps.plot_types(spots)
    legend = figure.legends[0]
    key = {
        text.get_text(): to_hex(patch.get_facecolor())
        for text, patch in zip(legend.get_texts(), legend.get_patches(), strict=True)
    }
    drawn = [to_hex(colour) for colour in figure.axes[0].collections[0].get_facecolor()]
    assert drawn == [key[label] for label in spots.obs.celltype]
    save_figure(figure, tmp_path / "types.png")
    assert (tmp_path / "types.png").read_bytes().startswith(b"\x89PNG")


def test_genes_are_drawn_by_name(spots):
    figure = maps.plot_genes(spots, ["1", "0"])
    drawn = {axes.get_title(): axes.collections[0].get_array() for axes in figure.axes if axes.get_title()}
    np.testing.assert_allclose(np.expm1(drawn["0"]), [0, 3, 7], rtol=1e-6)


def test_a_wedges_area_is_its_share_and_spots_are_joined_by_id(spots):
    table = pd.DataFrame({"a": [np.nan, 1, 0.25], "b": [np.nan, 0, 0.75]}, index=["2", "1", "0"])
    wedges = [path.vertices for path in maps.plot_composition(spots, table).axes[0].collections[0].get_paths()]
    areas = np.array([abs(x[:-1] @ y[1:] - x[1:] @ y[:-1]) for x, y in (wedge.T for wedge in wedges)])
    assert [wedge[0, 0] for wedge in wedges] == [0, 0, 10]
    np.testing.assert_allclose(areas / areas[-1], [0.25, 0.75, 1], atol=0.01)


def test_the_first_row_of_the_image_is_at_the_top(spots):
    axes = maps.plot_composition(spots, pd.DataFrame({"a": 1.0}, spots.obs_names)).axes[0]
    first, later = axes.transData.transform([(0, 0), (1, 1)])
    assert list(np.sign(later - first)) == [1, -1]
