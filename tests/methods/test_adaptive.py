from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import jensenshannon

from spotcube.errors import UserError
from spotcube.methods.base import Context, NoSettings
from spotcube.methods.deconvolution import adaptive
from spotcube.numerics import profiles as chunks
from spotcube.numerics.adaptation import adapt, summarise
from spotcube.scoring.real_slide import Uncertainty
from tests.support import original_case, original_table, shared, toy_pair


def estimate(reference, slide, seed=0):
    genes = reference.var_names.intersection(slide.var_names)
    return adaptive.Adaptive(reference, genes, NoSettings(), Context(seed, Path())).estimate(slide, seed)


def panel_case(name):
    reference, slide = (anndata.read_h5ad(shared(f"panel/{name}/{each}.h5ad")) for each in ("reference", "spots"))
    return reference, slide, pd.read_csv(shared(f"panel/{name}/truth.tsv"), sep="\t", index_col=0)


def jsd(shares, truth):
    truth = truth.reindex(columns=shares.columns, fill_value=0)
    return np.mean(jensenshannon(shares.loc[truth.index], truth, base=2, axis=1) ** 2)


def as_data(counts, labels=None):
    data = anndata.AnnData(sparse.csr_matrix(counts))
    if labels is not None:
        data.obs["celltype"] = [f"type {label}" for label in labels]
    return data


def test_it_beats_the_original_programs_on_a_matched_simulation():
    truth = original_table("pbmc_rare", "truth")
    others = [jsd(original_table("pbmc_rare", name), truth) for name in ("rctd", "nnls", "music", "spatialdwls")]
    assert jsd(estimate(*original_case("pbmc_rare")).shares, truth) < 0.85 * min(others)


def test_a_reference_of_nuclei_serves_whole_cells_with_honest_intervals_and_calls():
    reference, slide, truth = panel_case("brain_cells_from_nuclei")
    found = estimate(reference, slide)
    truth = truth.reindex(index=found.shares.index, columns=found.shares.columns, fill_value=0)
    assert jsd(found.shares, truth) < 0.06  # RCTD has 0.086

    covered, held = ((found.lower <= truth) & (truth <= found.upper)).to_numpy(), truth.to_numpy()
    assert covered.mean() > 0.85 and covered[held > 0].mean() > 0.8
    half = np.quantile((found.shares - truth).abs(), covered.mean())
    one_width = (found.shares + half).clip(upper=1) - (found.shares - half).clip(lower=0)
    assert (found.upper - found.lower).mean(axis=None) < one_width.mean(axis=None)
    thresholds = Uncertainty(found.shares, found.lower, found.upper, found.presence).thresholds(found.shares, 0.05)
    called = (found.shares > thresholds).to_numpy()
    assert called[held == 0].mean() < 0.08 and called[held >= 0.2].mean() > 0.85
    # The slide has no OPC.
    assert found.presence["OPC"].mean() < 0.1 < found.presence.drop(columns="OPC").mean().min()


def test_a_type_that_the_reference_lacks_shows_as_unexplained():
    reference, slide, truth = panel_case("pancreas_indrop_from_smartseq2")
    whole = estimate(reference, slide).unexplained
    lacking = estimate(reference[reference.obs["celltype"] != "ductal"].copy(), slide).unexplained
    assert lacking.corr(truth["ductal"]) > 0.75
    assert lacking.mean() > 3 * whole.mean()


def test_gene_factors_and_a_changed_profile_are_learnt():
    rng = np.random.default_rng(0)
    profiles, codes = rng.lognormal(0, 1, (4, 300)), np.repeat(np.arange(4), 50)
    reference = summarise(sparse.csr_matrix(rng.poisson(profiles[codes])), codes)
    log_factors, cells = rng.normal(0, 0.8, 300), rng.multinomial(4, [0.55, 0.25, 0.15, 0.05], 400)
    spreads = []
    for deviation in (0, 0.5):
        on_slide = profiles * np.exp(log_factors + rng.normal(0, deviation, profiles.shape))
        given, *_, bold = adapt(reference, rng.poisson(cells @ on_slide).astype(np.float32))
        assert np.corrcoef(bold.log_factors, log_factors)[0, 1] > 0.9
        before, after = (np.log(stage.model.profiles[0] / on_slide[0]).std() for stage in (given, bold))
        assert after < before / 3
        assert bold.factor_spread == pytest.approx(0.8, abs=0.1)
        spreads.append(bold.deviation_spread)
    assert spreads == pytest.approx([0, 0.5], abs=0.12)


def test_order_names_and_chunks_change_nothing(monkeypatch):
    reference, slide = toy_pair(genes=120)
    expected = estimate(reference, slide).shares
    rng = np.random.default_rng(0)
    reference, slide = (each[rng.permutation(each.n_obs), rng.permutation(120)].copy() for each in (reference, slide))
    names = {label: str(9 - index) for index, label in enumerate(expected.columns)}
    reference.obs["celltype"] = reference.obs["celltype"].astype(str).map(names)
    monkeypatch.setattr(chunks, "CHUNK_ENTRIES", 3000)
    assert (estimate(reference, slide).shares - expected.rename(columns=names)).abs().to_numpy().max() < 0.01


def test_a_large_slide_is_learnt_from_a_seeded_sample(monkeypatch):
    reference, slide = original_case("pbmc_rare")
    reference = reference[:, ::8].copy()
    whole = estimate(reference, slide).shares
    monkeypatch.setattr(adaptive, "_SAMPLED_SPOTS", 150)
    first, again, other = (estimate(reference, slide, seed).shares for seed in (1, 1, 2))
    assert first.equals(again) and not first.equals(other)
    assert jsd(first, whole) < 0.02


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    types=st.integers(1, 6),
    cells=st.integers(1, 5),
    genes=st.integers(2, 30),
    spots=st.integers(1, 12),
    depth=st.sampled_from([0.2, 5, 1e5]),
    seed=st.integers(0, 100),
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_small_input_gives_a_coherent_answer(types, cells, genes, spots, depth, seed):
    rng = np.random.default_rng(seed)
    codes = np.repeat(np.arange(types), cells)
    reference = rng.poisson(depth * rng.gamma(0.3, size=(types, genes))[codes])
    slide = rng.poisson(depth * rng.gamma(0.3, size=(spots, genes)))
    reference[0, 0] = slide[0, 0] = 1
    found = estimate(as_data(reference, codes), as_data(slide))

    assert list(found.shares.index) == [str(row) for row in np.flatnonzero(slide.any(axis=1))]
    np.testing.assert_allclose(found.shares.sum(axis=1), 1)
    assert ((found.lower <= found.shares) & (found.shares <= found.upper)).all(axis=None)
    for values in vars(found).values():
        assert ((values >= 0) & (values <= 1)).all(axis=None)


def test_a_slide_with_no_count_in_the_references_genes_is_refused():
    with pytest.raises(UserError, match="no gene with counts in both"):
        estimate(as_data(np.array([[3, 1, 0], [1, 4, 0]]), [0, 1]), as_data(np.array([[0, 0, 5]])))
