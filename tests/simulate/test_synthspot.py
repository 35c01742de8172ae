import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from spotcube.errors import UserError
from spotcube.io.datasets import depth, stamped_settings, truth_table
from spotcube.simulate.synthspot.names import PATTERNS, SHORT_NAMES, full_name
from spotcube.simulate.synthspot.options import SynthspotOptions
from spotcube.simulate.synthspot.patterns import draw_design
from spotcube.simulate.synthspot.slide import simulate_slide
from tests.support import shared, toy_cells

TYPES = ("A+", "A-", "L2/3", "007", "NA", "Müller glia", "G")
CELLS = toy_cells(TYPES, cells_per_type=12, genes=40)
CELLS.obs["region"] = np.random.default_rng(0).choice(["north", "south", "west"], CELLS.n_obs)
SMALL = {"n_spots_min": 4, "n_spots_max": 9, "n_spots": 12, "region_var": "region"}

seeds = st.integers(0, 2**31)
patterns = st.sampled_from(PATTERNS)
# Up to 40 types, so that a region can hold more types than there are distinct weights.
shapes = st.integers(4, 40).flatmap(lambda types: st.tuples(st.just(types), st.integers(3, min(types - 1, 7))))


def slide_of(pattern, seed=0, replicate=1, **options):
    return simulate_slide(CELLS, pattern, replicate, SynthspotOptions.parse(SMALL | options), seed)


def design_of(pattern, shape, seed):
    census = pd.DataFrame(10, ["all"], [f"type{number}" for number in range(shape[0])])
    design = draw_design(pattern, census, shape[1], np.random.default_rng(seed))
    assert design.priors.shape == (shape[1], shape[0])
    np.testing.assert_allclose(design.priors.sum(axis=1), 1)
    return design.priors, design.roles


def test_there_are_18_patterns_by_either_name():
    assert len(set(PATTERNS)) == len(set(SHORT_NAMES.values())) == 18
    assert all(full_name(short.upper()) == full for full, short in SHORT_NAMES.items())


@pytest.mark.parametrize("pattern", PATTERNS)
def test_truth_and_counts_are_those_of_the_cells_drawn(pattern):
    slide = slide_of(pattern, seed=3)
    drawn = slide.uns["spot_cells"].astype(str)
    cells = CELLS[drawn["cell"].to_numpy()]
    labels = cells.obs["celltype"].astype(str).to_numpy()
    for slot, amounts in {"proportions_true": np.ones(len(drawn)), "rna_proportions_true": depth(cells)}.items():
        truth = truth_table(slide, slot)
        expected = pd.crosstab(drawn["spot"].to_numpy(), labels, amounts, aggfunc="sum", normalize="index")
        np.testing.assert_allclose(truth, expected.reindex(index=truth.index, columns=truth.columns, fill_value=0))
        np.testing.assert_allclose(truth.sum(axis=1), 1)
    summed = pd.DataFrame(cells.X.toarray()).groupby(drawn["spot"].to_numpy()).sum()
    np.testing.assert_array_equal(slide.X.toarray(), summed.loc[slide.obs_names])


@given(patterns, seeds)
def test_spots_hold_only_their_regions_types_and_regions_are_connected(pattern, seed):
    slide = slide_of(pattern, seed)
    region = pd.factorize(slide.obs["region"])[0]
    assert not truth_table(slide).to_numpy()[slide.uns["region_priors"][region] == 0].any()
    distances = cdist(slide.obsm["spatial"], slide.obsm["spatial"])
    assert (distances == 0).sum() == slide.n_obs
    touching = sparse.csr_matrix((distances <= 100) & (region[:, None] == region))
    assert connected_components(touching)[0] == region.max() + 1


@given(patterns, seeds)
def test_a_seed_fixes_the_slide_and_replicates_differ(pattern, seed):
    first, again = slide_of(pattern, seed), slide_of(pattern, seed)
    assert (first.X != again.X).nnz == 0
    pd.testing.assert_frame_equal(truth_table(first), truth_table(again))
    for other in (slide_of(pattern, seed, replicate=2), slide_of(pattern, seed + 1)):
        assert list(other.uns["spot_cells"]["cell"]) != list(first.uns["spot_cells"]["cell"])


@given(st.integers(1, 30), st.integers(1, 8), seeds)
def test_equal_limits_give_exactly_that_number(n_cells, n_spots, seed):
    slide = slide_of("adcd", seed, n_cells_min=n_cells, n_cells_max=n_cells, n_spots_min=n_spots, n_spots_max=n_spots)
    assert (slide.obs["region"].value_counts() == n_spots).all()
    assert (slide.uns["spot_cells"]["spot"].value_counts() == n_cells).all()
    per_type = slide.uns["spot_cells"].groupby(["spot", "celltype"], observed=True)["cell"]
    assert (per_type.nunique() == per_type.size().clip(upper=12)).all()


@given(st.sampled_from(["aud", "add", "addm"]), shapes, seeds)
def test_distinct_patterns_put_each_type_in_one_region(pattern, shape, seed):
    assert ((design_of(pattern, shape, seed)[0] > 0).sum() == 1).all()


@given(st.sampled_from(["auo", "ado", "adom"]), shapes, seeds)
def test_overlap_patterns_share_up_to_four_types(pattern, shape, seed):
    homes = (design_of(pattern, shape, seed)[0] > 0).sum()
    assert homes.min() == 1 or shape[0] == 4
    assert (homes > 1).sum() <= 4
    assert shape[0] <= homes.sum() <= sum(shape)


def test_overlap_patterns_do_overlap():
    assert sum(((design_of("auo", (10, 5), seed)[0] > 0).sum() > 1).any() for seed in range(20)) == 20


@given(st.sampled_from(["aud", "auo", "add", "ado", "arm"]), shapes, seeds)
def test_weights_are_equal_or_diverse(pattern, shape, seed):
    for _, prior in design_of(pattern, shape, seed)[0].iterrows():
        present = prior[prior > 0]
        assert present.nunique() == (1 if pattern.startswith("au") else min(len(present), 10))
        assert present.max() <= 10.001 * present.min()


@given(shapes, seeds)
def test_the_dominant_type_dominates_everywhere_or_in_all_but_two_regions(shape, seed):
    for pattern, ruled in {"adcd": slice(None), "apdcd": slice(-2)}.items():
        priors, roles = design_of(pattern, shape, seed)
        dominant, others = priors[roles["dominant"]], priors.drop(columns=roles["dominant"])
        assert (dominant >= 7.499 * others.max(axis=1)).iloc[ruled].all()
        assert ((others > 0).sum() == 1).all()
    assert dominant.iloc[-1] == 0 < dominant.iloc[-2]


@given(shapes, seeds)
def test_the_rare_type_is_everywhere_or_in_one_region(shape, seed):
    for pattern, homes in {"adrcd": shape[1], "arrcd": 1}.items():
        priors, roles = design_of(pattern, shape, seed)
        rare, others = priors[roles["rare"]], priors.drop(columns=roles["rare"])
        assert (rare > 0).sum() == homes
        assert (rare <= others[others > 0].min(axis=1) / 7.499).all()


@given(shapes, seeds)
def test_missing_types(shape, seed):
    assert (design_of("arm", shape, seed)[0].sum() == 0).sum() == min(shape[0] - 1, 4)
    for pattern in ("addm", "adom"):
        priors, roles = design_of(pattern, shape, seed)
        assert priors[roles["missing"]].sum() > 0


def test_the_first_types_can_share_a_region_as_often_as_the_last():
    homes = np.array([design_of("aud", (8, 4), seed)[0].to_numpy().argmax(axis=0) for seed in range(400)])
    first, last = (homes[:, 0] == homes[:, 1]).mean(), (homes[:, 6] == homes[:, 7]).mean()
    assert first > 0.1
    assert abs(first - last) < 0.08


CENSUS = pd.DataFrame([[6, 1, 4], [3, 2, 4], [1, 7, 0], [0, 0, 0]], list("wxyz"), list("abc"))


@pytest.mark.parametrize(
    ("pattern", "weights"),
    [
        ("real", [[6, 1, 4], [3, 2, 4], [1, 7, 0]]),
        ("real_top1", [[6, 0, 4], [0, 0, 4], [0, 7, 0]]),
        ("real_top1_uniform", [[1, 0, 1], [0, 0, 1], [0, 1, 0]]),
        ("real_top2_overlap", [[6, 0, 4], [3, 2, 4], [0, 7, 0]]),
        ("real_top2_overlap_uniform", [[1, 0, 1], [1, 1, 1], [0, 1, 0]]),
        ("prior", [[10, 10, 8]]),
    ],
)
def test_patterns_from_the_data(pattern, weights):
    priors = draw_design(pattern, CENSUS, None, np.random.default_rng(0)).priors
    np.testing.assert_allclose(priors, np.array(weights) / np.sum(weights, axis=1, keepdims=True))


@given(seeds)
def test_real_patterns_draw_from_their_own_region(seed):
    slide = slide_of("rm", seed)
    drawn = slide.uns["spot_cells"].astype(str)
    assert list(CELLS.obs["region"][drawn["cell"]]) == list(slide.obs["region"][drawn["spot"]])
    assert (slide.uns["region_priors"].sum(axis=0) == 0).sum() == 4


def test_only_spots_above_mean_plus_sd_are_thinned():
    options = {"n_spots_min": 60, "n_spots_max": 60, "visium_mean": 900, "visium_sd": 100}
    slide = slide_of("aud", **options)
    drawn = slide.uns["spot_cells"].astype(str)
    whole = pd.DataFrame(CELLS[drawn["cell"].to_numpy()].X.toarray()).groupby(drawn["spot"].to_numpy()).sum()
    whole = whole.loc[slide.obs_names].to_numpy()
    shallow, deep = whole.sum(axis=1) <= 1000, whole.sum(axis=1) > 1400
    assert shallow.sum() > 20 < deep.sum()
    assert (slide.X.toarray() <= whole).all()
    np.testing.assert_array_equal(slide.X.toarray()[shallow], whole[shallow])
    assert stats.kstest(depth(slide)[deep], stats.norm(900, 100).cdf).pvalue > 0.01


def test_the_mock_region_has_counts_but_no_cells():
    slide = slide_of("aud", add_mock_region=True)
    mock = (slide.obs["region"] == "mock").to_numpy()
    assert mock.sum() == slide.obs["region"].value_counts().min()
    assert (depth(slide)[mock] > 0).all()
    assert (truth_table(slide).sum(axis=1).round(9) == ~mock).all()


def test_the_defaults_are_the_papers():
    settings = stamped_settings(simulate_slide(CELLS, "aud"))
    assert [settings[name] for name in ("n_spots_min", "n_spots_max", "visium_mean", "visium_sd")] == [
        100,
        200,
        2e4,
        5e3,
    ]
    assert (SynthspotOptions().reps, len(SynthspotOptions().type)) == (10, 9)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"type": "adc"}, "Did you mean 'adcd'"),
        ({"type": "real"}, "region_var"),
        ({"n_cells_min": 11}, "above n_cells_max"),
        ({"n_regions": 7}, "below the number of cell types"),
    ],
)
def test_mistakes_are_named(options, cause):
    with pytest.raises(UserError, match=cause):
        simulate_slide(CELLS, "aud", 1, SynthspotOptions.parse(options))


@pytest.mark.parametrize("pattern", [pattern for pattern in PATTERNS[:9] if "uniform" not in pattern])
def test_priors_are_distributed_as_the_originals(pattern):
    saved = pd.read_csv(shared("originals/synthspot/priors_100seeds.tsv"), sep="\t").query("type == @pattern")
    ours = np.concatenate([design_of(pattern, (10, 5), seed)[0].to_numpy().ravel() for seed in range(100)])
    theirs = saved["freq"][saved["freq"] > 0]
    assert stats.ks_2samp(ours[ours > 0].round(6), theirs.round(6)).statistic < 0.07
