import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from spotcube.errors import UserError
from spotcube.io.datasets import stamped_settings
from spotcube.scoring.fidelity import morans_i
from spotcube.simulate.cells import RealCells
from spotcube.simulate.sccube import check_options, make_tissue
from spotcube.simulate.sccube_options import SimulationOptions
from spotcube.simulate.synthspot.names import PATTERNS
from spotcube.simulate.tissue.fields import gaussian_field
from spotcube.simulate.tissue.layout import abundance_design, lay_out
from spotcube.simulate.tissue.options import TissueOptions
from tests.support import toy_cells

TYPES = pd.Series(100, index=list("ABCDEFGHIJ"))


def cells(n=4000, seed=0, census=None, **tissue):
    layout = lay_out(TYPES, n, TissueOptions.parse(tissue), seed, census)
    return layout.obs.assign(**dict(zip("xyz", layout.obsm["spatial"].T, strict=False)))


def shares(table):
    return table.celltype.value_counts(normalize=True)


def moran(table, *labels):
    return morans_i(table.celltype.isin(labels).to_numpy(float), table.filter(list("xyz")).to_numpy())


@pytest.mark.parametrize("dimensions", [2, 3])
def test_the_field_has_the_papers_covariance(dimensions):
    rng = np.random.default_rng(0)
    fields = np.array([gaussian_field(4, dimensions, 2.0, rng).ravel() for _ in range(3000)])
    squares = np.argwhere(np.ones((4,) * dimensions))
    assert np.abs(np.cov(fields.T) - np.exp(-((cdist(squares, squares) / 2) ** 2))).max() < 0.1


@pytest.mark.parametrize(("name", "values"), [("delta", [0.5, 3, 8, 25]), ("lambda", [0, 0.4, 0.75, 1])])
def test_morans_i_rises_with(name, values):
    scores = [np.mean([moran(cells(seed=seed, **{name: value}), "A") for seed in range(3)]) for value in values]
    assert np.diff(scores).min() > 0.02


def test_types_without_a_pattern_have_morans_i_near_zero():
    tissue = cells(8000, patterned="A,B")
    assert min(moran(tissue, "A"), moran(tissue, "B")) > 0.35
    assert max(abs(moran(tissue, label)) for label in "CDEFGHIJ") < 0.04


def test_interspersed_types_stay_near_zero_however_much_is_patterned():
    tissue = cells(8000, proportions="A=2,B=2,C=1", patterned="A,B", intersperse=True)
    assert abs(moran(tissue, "C")) < 0.02 < 0.3 < moran(tissue, "A")
    assert set(tissue.region) == {"A", "B"}


def test_a_patterned_type_takes_its_share_of_the_squares():
    tissue = cells(20_000, proportions="A=3,B=7", patterned="A", **{"lambda": 1})
    squares = (tissue.celltype == "A").groupby([tissue.x * 30 // 1000, tissue.y * 30 // 1000]).mean()
    assert (~squares.isin([0, 1])).sum() <= 1
    assert squares.mean() == pytest.approx(0.3, abs=0.015)


def test_lambda_is_the_share_of_cells_that_stay():
    tissue = cells(8000, **{"lambda": 0.6})
    # One in ten of those that move lands in its own pattern again.
    assert (tissue.celltype.astype(str) == tissue.region.astype(str)).mean() == pytest.approx(0.64, abs=0.01)


def test_shared_types_are_mixed_and_subtypes_are_patterned_again():
    tissue = cells(8000, patterned=[], shared={"one": "A,B"}, subtypes={"two": "C,D"}, **{"lambda": 1})
    assert min(moran(tissue, "A", "B"), moran(tissue, "C", "D")) > 0.8
    assert abs(moran(tissue[tissue.region == "one"], "A")) < 0.05
    assert moran(tissue[tissue.celltype.isin(["C", "D"])], "C") > 0.8


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.integers(1, 300),
    st.lists(st.integers(1, 50), min_size=4, max_size=4),
    st.sampled_from([{"kind": "mixed"}, {}, {"patterned": "A,B", "intersperse": True}, {"subtypes": {"S": "A,C"}}]),
)
def test_numbers_of_cells_follow_the_proportions(n, weights, tissue):
    found = cells(n, proportions=dict(zip("ABCD", weights, strict=True)), **tissue)
    assert np.abs(found.celltype.value_counts()[list("ABCD")] - np.array(weights) / sum(weights) * n).max() < 1
    assert found.region.notna().all()


@pytest.mark.parametrize("axis", "xyz")
def test_a_block_is_patterned_and_cut_along_any_axis(axis):
    tissue = cells(dimensions=3, slices=4, slice_axis=axis)
    assert (tissue["slice"].astype(int) == tissue[axis] // 250 + 1).all()
    assert moran(tissue, "A") > 0.1


def test_purity_and_infiltration_are_exact_in_what_later_layers_leave_visible():
    circle = {"shape": "circle", "centre": [500, 500], "radius": 300, "type": "A", "purity": 0.6}
    vessel = {"shape": "vessel", "start": [0, 500], "end": [1000, 500], "width": 100, "type": "D", "purity": 0.9}
    tissue = cells(kind="mixed", layers=[circle | {"infiltration": {"B": 3, "C": 1}}, vessel])
    visible = tissue[(np.hypot(tissue.x - 500, tissue.y - 500) <= 300) & (abs(tissue.y - 500) > 50)]
    assert shares(visible)[list("ABC")].tolist() == pytest.approx([0.6, 0.3, 0.1], abs=1 / len(visible))
    stripe = tissue[abs(tissue.y - 500) <= 50]
    assert shares(stripe)["D"] == pytest.approx(0.9, abs=1 / len(stripe))


def test_a_stripe_is_centred_on_its_segment():
    vessel = {"shape": "vessel", "start": [100, 200], "end": [700, 800], "width": 80, "type": "A"}
    tissue = cells(kind="mixed", proportions="B", layers=[vessel])
    beside, along = (tissue.y - tissue.x - 100) / np.sqrt(2), tissue.x + tissue.y
    assert ((tissue.celltype == "A") == ((beside.abs() <= 40) & along.between(300, 1500))).all()


def test_rings_have_semi_axes_a_plus_d_and_b_plus_d():
    rings = [{"width": 40, "type": "B"}, {"width": 30, "type": "C"}]
    oval = {"shape": "oval", "centre": [500, 400], "axes": [250, 100], "angle": 30, "type": "A", "rings": rings}
    tissue = cells(kind="mixed", proportions="D", layers=[oval])
    turned = ((tissue.x - 500) + 1j * (tissue.y - 400)).to_numpy() * np.exp(-1j * np.pi / 6)
    inside = [(turned.real / (250 + d)) ** 2 + (turned.imag / (100 + d)) ** 2 <= 1 for d in (0, 40, 70)]
    assert (tissue.celltype == np.select(inside, list("ABC"), "D")).all()
    assert set(tissue.region) == {"oval 1", "oval 1 ring 1", "oval 1 ring 2", "background"}


def test_irregular_shapes_are_unions_of_ovals():
    parts = [{"centre": [200, 200], "axes": [100, 100]}, {"centre": [300, 200], "axes": [100, 100]}]
    layers = [{"parts": parts, "type": "A"}, {"centre": [700, 700], "radius": 200, "type": "B"}]
    tissue = cells(kind="mixed", proportions="C", layers=[{"shape": "irregular"} | layer for layer in layers])
    distance = cdist(tissue[["x", "y"]], [[200, 200], [300, 200], [700, 700]])
    assert ((tissue.celltype == "A") == (distance[:, :2].min(axis=1) <= 100)).all()
    assert distance[tissue.celltype == "B", 2].max() <= 200
    assert 0.3 < (tissue.celltype[distance[:, 2] <= 200] == "B").mean() < 0.9


@pytest.mark.parametrize(("kind", "inside", "outside"), [("cold", 0.01, 0.03), ("mixed", 0.4, 0.4)])
def test_tumour_presets_set_the_immune_share(kind, inside, outside):
    tissue = cells(kind=f"{kind}_tumour", tumour="A", immune="B,C")
    immune = tissue.celltype.isin(["B", "C"]).groupby(tissue.region, observed=True).mean()
    assert immune.to_dict() == pytest.approx({"tumour": inside, "stroma": outside}, abs=0.002)


def test_a_compartmentalised_tumour_keeps_immune_cells_around_it():
    tissue = cells(kind="compartmentalised_tumour", tumour="A", immune="B", stroma="C")
    immune = (tissue.celltype == "B").groupby(tissue.region, observed=True).mean()
    assert immune.to_dict() == pytest.approx({"tumour": 0.01, "immune zone": 0.9, "stroma": 0.15}, abs=0.002)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_regions_hold_the_shares_of_synthspots_pattern(pattern):
    census = pd.DataFrame(np.random.default_rng(0).integers(1, 50, (3, 10)), ["r", "s", "t"], TYPES.index)
    options = {"kind": "abundance", "pattern": pattern}
    tissue = cells(1500, census=census, **options)
    priors = abundance_design(TissueOptions.parse(options), TYPES, 0, census).priors
    found = pd.crosstab(tissue.region, tissue.celltype, normalize="index", dropna=False)
    np.testing.assert_allclose(found.loc[priors.index, priors.columns], priors, atol=5 / 1500)


@pytest.mark.parametrize("arrangement", ["field", "stripes", "patches"])
def test_abundance_regions_are_spatial(arrangement):
    tissue = cells(kind="abundance", arrangement=arrangement, n_regions=4)
    regions = pd.get_dummies(tissue.region)
    assert regions.shape[1] == 4
    assert regions.mean().min() > 0.1
    assert morans_i(regions.to_numpy(float), tissue[["x", "y"]].to_numpy()) > 0.85


def test_the_type_missing_from_the_reference_is_recorded():
    options = SimulationOptions.parse({"n_cells": 100, "tissue": {"kind": "abundance", "pattern": "addm"}})
    assert stamped_settings(make_tissue(RealCells(toy_cells()), options, 0))["roles"]["missing"] in list("ABCD")


def test_each_place_gets_a_cell_of_its_type(monkeypatch):
    monkeypatch.setattr("spotcube.simulate.tissue.populate.CELLS_PER_BLOCK", 200)
    real = toy_cells(("007", "A+", "L2/3", "NA"))
    tissue = make_tissue(RealCells(real), SimulationOptions(n_cells=700), 0)
    origin = real[tissue.obs.source_cell.astype(str)]
    assert (tissue.X != origin.X).nnz == 0
    assert tissue.obs.celltype.tolist() == origin.obs.celltype.tolist()


def test_transport_gives_each_position_exactly_one_cell():
    section = toy_cells()
    section.obsm["spatial"] = np.random.default_rng(0).uniform(0, 100, (section.n_obs, 2))
    source = section[::-1].copy()
    tissue = make_tissue(RealCells(source), SimulationOptions(), 0, section)
    # The source is the section itself, so the cheapest plan sends every cell home.
    assert tissue.obs.source_cell.tolist() == section.obs_names.tolist()
    np.testing.assert_array_equal(tissue.obsm["spatial"], section.obsm["spatial"])
    other = make_tissue(RealCells(toy_cells(seed=1)), SimulationOptions(), 0, section)
    assert other.obs.source_cell.is_unique
    assert other.obs.celltype.tolist() == section.obs.celltype.tolist()
    with pytest.raises(UserError, match="has 'D' cells"):
        make_tissue(RealCells(toy_cells(("A", "B", "C"))), SimulationOptions(), 0, section)


def test_all_unknown_labels_and_genes_are_reported_at_once():
    layer = {"shape": "circle", "centre": "1,1", "radius": 1, "type": "betta"}
    options = {"platform": "imaging", "assay": {"genes": "ins"}, "tissue": {"patterned": "Alpha", "layers": [layer]}}
    with pytest.raises(UserError) as raised:
        check_options(SimulationOptions.parse(options), ["alpha", "beta"], ["INS", "GCG"])
    assert [problem.split("Did you mean ")[1] for problem in raised.value.mistakes] == ["'alpha'?", "'beta'?", "'INS'?"]


@pytest.mark.parametrize(
    ("tissue", "message"),
    [
        ({"kind": "mixed", "delta": 3}, "delta is for kind random or abundance"),
        ({"lamda": 1}, "Did you mean 'lambda'"),
        ({"slices": 3}, "dimensions: 3"),
        ({"kind": "cold_tumour"}, "give tumour and immune"),
        ({"kind": "cold_tumour", "tumour": "A", "immune": "A"}, "more than one role"),
        ({"patterned": "A", "shared": {"g": "A,B"}}, "more than once"),
        ({"patterned": "A", "proportions": "B"}, "no share"),
        ({"kind": "abundance", "pattern": "real"}, "real regions"),
        ({"kind": "abundance", "n_regions": 4}, "below the number of cell types"),
        ({"layers": [{"shape": "oval", "centre": "1,1", "radius": 3, "type": "A"}]}, "given by axes and centre"),
        ({"layers": [{"shape": "circle", "centre": "5000,1", "radius": 3, "type": "A"}]}, "holds no cell"),
    ],
)
def test_mistakes_are_explained(tissue, message):
    with pytest.raises(UserError, match=message):
        make_tissue(RealCells(toy_cells()), SimulationOptions.parse({"n_cells": 50, "tissue": tissue}), 0)
