"""Our BayesSpace and DR.SC against the R packages, on a real Visium slide."""

import anndata
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from spotcube.methods.domains import bayesspace
from spotcube.numerics.lattice import layout_of
from spotcube.numerics.potts_chain import Chain, PottsField, modal_labels
from tests.support import original_table, read_table, run_in_process, shared


@pytest.mark.all_methods
def test_the_originals_ari_is_reached(tmp_path, no_report):
    scores = {"bayesspace": [], "drsc": []}
    for seed in (1, 2, 3):
        (folder := tmp_path / str(seed)).mkdir()
        params = {"task": "domains", "sp_input": shared("slides/dlpfc.h5ad"), "methods": list(scores), "seed": seed}
        results = run_in_process(folder, deconv_args={"bayesspace": {"sweeps": 5000}}, **params)
        for row in read_table(results / "metrics.tsv").itertuples():
            scores[row.method].append(row.ARI)
    assert np.median(scores["bayesspace"]) >= 0.484 - 0.05, scores
    assert np.median(scores["drsc"]) >= 0.513 - 0.05, scores


@pytest.mark.slow
def test_bayesspace_ends_where_the_original_did_from_its_start():
    slide = anndata.read_h5ad(shared("slides/dlpfc.h5ad"))
    original = original_table("dlpfc", "bayesspace").loc[slide.obs_names]
    values, field = bayesspace.components(slide, bayesspace.Settings(), 7), PottsField(layout_of(slide).graph, 3)
    chain = Chain(values, original["init"].to_numpy() - 1, 7, field, np.random.default_rng(0))
    assert adjusted_rand_score(original["cluster"], modal_labels(chain, 2000, 1000)) > 0.9
