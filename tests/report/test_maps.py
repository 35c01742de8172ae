import anndata
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import to_hex
from scipy import sparse

from spotcube.figures import maps
from spotcube.figures.map_places import places_of
from spotcube.figures.map_values import Maps, labels_of, numbers_of
from spotcube.figures.style import save_figure, type_colours
from spotcube.report.simulation_plots import plot_genes, plot_types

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
    figure = plot_types(spots)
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
    figure = plot_genes(spots, ["1", "0"])
    drawn = {axes.get_title().split()[0]: axes.collections[0].get_array() for axes in figure.axes if axes.get_title()}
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


@given(st.lists(st.integers(1, 30), min_size=2, max_size=7), st.integers(0, 1000))
def test_sections_keep_their_shape_and_never_overlap(sizes, seed):
    rng = np.random.default_rng(seed)
    section = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    points = rng.normal(size=(len(section), 2)) * rng.uniform(1, 50, (len(sizes), 2))[section]
    slide = anndata.AnnData(obs={"section": section.astype(str)}, obsm={"spatial": points.copy()})
    places = places_of(slide)
    np.testing.assert_array_equal(slide.obsm["spatial"], points)
    for tile in places.tiles:
        np.testing.assert_allclose(places.points[tile.rows] - tile.shift, points[section == int(tile.name)])
        inside = ((places.points >= tile.box[0]) & (places.points <= tile.box[1])).all(axis=1)
        assert list(np.flatnonzero(inside)) == list(tile.rows)


def test_subspots_go_with_their_spots_section_and_unplaced_spots_are_left_out(spots):
    spots.obs["section"], spots.obsm["spatial"] = list("abb"), np.array([[0, 0], [0, 0], [np.nan, 0]])
    assert list(places_of(spots).ids) == ["0", "1"]
    parts = pd.DataFrame({"parent": list("1010"), "x": [0, 0, 1, 1], "y": 0}, list("pqrs"))
    assert [(tile.name, list(tile.rows)) for tile in places_of(spots, parts).tiles] == [("a", [1, 3]), ("b", [0, 2])]


def test_domains_take_the_colour_of_their_match_and_keep_their_names(spots):
    tables = {"truth": pd.DataFrame({"d": list("xyy")}, list("012")), "found": pd.DataFrame({"d": [1, 2]}, list("20"))}
    truth, found = (labels_of(Maps(places_of(spots), tables, "", ["d"], "domains"), source) for source in tables)
    assert found.legend == {"1": truth.legend["y"], "2": truth.legend["x"]}
    assert list(found.codes) == [1, -1, 0]


@pytest.mark.parametrize(("largest", "top"), [(0, 0.02), (0.04, 0.05), (0.2, 0.2), (0.81, 1), (1.26, 1.3)])
def test_a_scale_of_shares_fits_the_type_and_cuts_nothing_off(spots, largest, top):
    tables = {"one": pd.DataFrame({"a": [0, largest, np.nan]}, spots.obs_names)}
    assert numbers_of(Maps(places_of(spots), tables, "", ["a"], "share"), "one").highs["a"] == pytest.approx(top)
