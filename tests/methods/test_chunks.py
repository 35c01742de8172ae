"""Every method that runs in chunks inherits this test."""

import gc
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from spotcube.methods.base import Context
from spotcube.methods.chunks import Packed, chunks_of, joined
from spotcube.methods.deconvolution import _contract, _rctd_slide
from spotcube.methods.deconvolution._contract import method_input
from spotcube.methods.fitting import Fitted, pair_up
from spotcube.methods.registry import load_method, method_names
from tests.support import toy_pair

IN_CHUNKS = [name for name in method_names("deconvolution") if load_method("deconvolution", name).in_chunks]


@pytest.mark.parametrize("name", IN_CHUNKS)
def test_chunks_give_what_the_whole_slide_does(name, tmp_path, monkeypatch):
    # The path that every slide large enough for chunks takes.
    monkeypatch.setattr(_rctd_slide, "_STEPWISE_SPOTS", 0)
    reference, slide = toy_pair()
    # The first chunk has counts only of a gene that the reference lacks.
    counts, genes = slide.X.tolil(), reference.var_names[:-1]
    counts[: slide.n_obs // 3, :-1], counts[:, -1] = 0, 1
    slide.X = counts.tocsr()
    slide, method = method_input(slide), load_method("deconvolution", name)
    settings = method.settings.parse(method.presets.get("test", {}))
    model = method.fit(reference[:, genes].copy(), genes, settings, Context(0, tmp_path))
    learnt = pickle.dumps(model.learn(slide, 0))
    parts = joined(pickle.loads(learnt).estimate(chunk) for chunk in chunks_of(slide, 3)).table
    whole = model.predict(slide, 0)
    assert np.isfinite(whole).all(axis=1).sum() >= slide.n_obs // 2
    pd.testing.assert_frame_equal(parts.sort_index(), whole.sort_index(), atol=1e-4)


@pytest.mark.parametrize("highest", [255, 256, 70_000])
def test_a_chunk_arrives_as_it_was_sent(highest):
    slide = toy_pair()[1]
    slide.X.data[0] = highest
    arrived = pickle.loads(pickle.dumps(Packed(slide))).spots
    assert arrived.X.dtype == slide.X.dtype
    assert (arrived.X != slide.X).nnz == 0
    assert arrived.obs.equals(slide.obs)
    assert arrived.var.equals(slide.var)
    np.testing.assert_array_equal(arrived.obsm["spatial"], slide.obsm["spatial"])


def test_chunks_on_one_core_leave_the_callers_garbage_collection_alone(monkeypatch, tmp_path):
    monkeypatch.setattr("spotcube.methods.chunks.SPOTS_PER_CHUNK", 20)
    pair, method, frozen = pair_up(*toy_pair()), load_method("deconvolution", "nnls"), gc.get_freeze_count()
    Fitted(_contract, method, method.settings(), pair, Context(0, tmp_path)).predict(pair, 0)
    assert gc.get_freeze_count() <= frozen


def test_a_method_that_runs_in_chunks_fits_and_learns_on_one_thread(tmp_path):
    seen, method = [], load_method("deconvolution", "nnls")

    class Watched(method.fit):
        def __init__(self, *arguments):
            seen.append({pool["num_threads"] for pool in threadpool_info()})
            super().__init__(*arguments)

        def learn(self, slide, seed):
            seen.append({pool["num_threads"] for pool in threadpool_info()})
            return super().learn(slide, seed)

    pair, context = pair_up(*toy_pair()), Context(0, tmp_path, cpus=2)
    with threadpool_limits(2):
        fitted = Fitted(_contract, replace(method, fit=Watched), method.settings(), pair, context)
        fitted.predict(pair, 0)
        fitted.learn(pair.slide, 0)
    assert seen == [{1}, {1}, {1}]
