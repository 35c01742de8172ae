"""Chunks and subsets, with the limits lowered so that a small slide is large."""

import numpy as np
import pandas as pd
import pytest

import spotcube
from spotcube.errors import UserError
from spotcube.io.datasets import read_dataset
from spotcube.io.results import read_proportions
from spotcube.methods import chunks
from spotcube.methods.deconvolution.adaptive import Adapted
from spotcube.pipeline.job_groups import group_jobs
from spotcube.pipeline.jobs import after_advice
from spotcube.pipeline.plan import make_plan
from spotcube.pipeline.stages import report
from spotcube.report.for_a_paper import methods_paragraph
from spotcube.report.outcome import Outcome
from spotcube.scoring.real_slide import Uncertainty
from spotcube.simulate.likeness import study_slide, with_neighbours
from spotcube.simulate.stray_rna import surroundings
from spotcube.tasks.deconvolution.verdicts import write_trust
from tests.support import read_table, run_in_process, save, toy_pair

LARGE = {"large_slide": 100, "spots_per_job": 40}


@pytest.fixture(scope="module")
def pair():
    reference, slide = toy_pair(spots_per_region=50)
    slide.obsm["spatial"] = np.random.default_rng(0).random((slide.n_obs, 2))
    slide.X.data[: slide.X.indptr[1]] = 0
    slide.X.eliminate_zeros()
    del slide.obsm["proportions_true"], slide.obsm["shares_true"], slide.uns["spotcube"]
    return reference, slide


@pytest.fixture(scope="module")
def files(pair, tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    return {"sc_input": save(pair[0], folder / "cells.h5ad"), "sp_input": save(pair[1], folder / "bins.h5ad")}


@pytest.fixture(scope="module")
def advice(files):
    options = {"cells_per_spot": [4], "reps": 1, "spots": 40}
    return files | LARGE | {"mode": "recommend", "recommend": options, "methods": ["adaptive", "dirichlet"]}


@pytest.fixture
def no_page(monkeypatch):
    monkeypatch.setattr(report, "write_report", lambda folder: None)


@pytest.mark.slow
def test_only_jobs_of_the_advised_method_and_of_those_asked_for_see_every_spot(advice):
    params = advice | {"methods": ["adaptive", "nnls", "consensus", "dirichlet"]}

    def on_every_spot(advised, asked=()):
        plan = make_plan(params | {"recommend": advice["recommend"] | {"every_spot": list(asked)}})
        jobs = after_advice(plan.jobs, advised)
        assert {need for job in jobs for need in job.needs} <= {job.id for job in jobs}
        (prepared,) = (job.id for job in jobs if job.stage.endswith("PrepareLargeSlide"))
        methods = [job for job in jobs if job.phase in ("method", "derive")]
        return {job.label.split()[0] for job in methods if f"{prepared}/bins.h5ad" in job.arguments}

    assert on_every_spot("adaptive") == {"adaptive"}
    assert on_every_spot("") == set()
    assert on_every_spot("consensus") == {"consensus", "nnls", "music", "rctd", "spatialdwls"}
    assert on_every_spot("adaptive", ["nnls"]) == {"adaptive", "nnls"}
    with pytest.raises(UserError, match=r"every_spot: 'rtcd' is not among"):
        on_every_spot("", ["rtcd"])


def test_each_chunk_is_a_task_of_its_own(files):
    groups = group_jobs(make_plan(files | LARGE | {"methods": "adaptive"}).jobs)
    assert [len(group.jobs) for group in groups if group.phase == "chunk"] == [1] * 4


def test_the_lookalikes_of_a_large_slide_keep_their_true_neighbours(pair):
    reference, slide = pair
    drawn = np.arange(5, slide.n_obs, 12)
    likeness = study_slide(with_neighbours(slide, drawn), reference, np.random.default_rng(0))
    assert list(likeness.spots.obs_names) == list(slide.obs_names[drawn])
    assert (likeness.surroundings != surroundings(slide, drawn)).nnz == 0


@pytest.mark.slow
def test_a_pool_in_chunks_gives_what_one_job_does(files, pair, tmp_path, no_page):
    other = save(pair[1][60:140].copy(), tmp_path / "other.h5ad")
    params = files | {"sp_input": [files["sp_input"], other], "methods": "adaptive"}
    whole, parts = (
        Outcome(run_in_process(tmp_path, **params, **more, outdir=tmp_path / name))
        for name, more in (("whole", {}), ("parts", LARGE))
    )
    assert set(parts.slides["pool"]) == {"bins"}
    for name in ("bins", "other"):
        pd.testing.assert_frame_equal(parts.estimate(name, "adaptive"), whole.estimate(name, "adaptive"), atol=1e-5)
    assert list(parts.runs.columns) == list(whole.runs.columns)
    assert len(read_proportions(parts.folder / "diagnostics/bins.tsv")) == 100


@pytest.mark.slow
def test_cores_give_what_one_does(pair, monkeypatch):
    whole = spotcube.deconvolve(*pair, "adaptive")
    monkeypatch.setattr(chunks, "SPOTS_PER_CHUNK", 80)
    pd.testing.assert_frame_equal(spotcube.deconvolve(*pair, "adaptive", cpus=2), whole, atol=1e-5)


@pytest.mark.slow
def test_recommend_compares_on_a_subset_and_delivers_every_spot(advice, files, pair, tmp_path, monkeypatch):
    found = spotcube.run(**advice | {"methods": ["adaptive", "nnls", "dirichlet"]}, outdir=tmp_path, max_cpus=1)
    best, ids = found.best_method, pair[1].obs_names
    one_job = spotcube.deconvolve(files["sc_input"], files["sp_input"], best)
    one_job.index = one_job.index.infer_objects()  # pandas 3 reads text as `str`, where our ids are `object`
    pd.testing.assert_frame_equal(read_proportions(tmp_path / "recommended/bins.tsv"), one_job, atol=1e-5)
    assert [path.stem for path in (tmp_path / "proportions/bins").iterdir()] == [best]
    subsets = {tuple(table.index) for table in found.compared("bins").values()}
    assert len(found.compared("bins")) == 3 and [len(each) for each in subsets] == [100]
    runs = found.runs.query("dataset == 'bins'")
    assert list(runs.query("scope == 'all'")["method"]) == [best] and (runs["scope"] == "subset").sum() == 3
    spots = found.composition.query("region == 'all'").groupby("method")["spots"].max()
    assert spots.pop(best) == len(ids) - 1 and list(spots) == [100]
    handed_back = read_dataset(tmp_path / "recommended/bins.h5ad")
    assert [slot for slot in handed_back.obsm if slot.startswith("shares_by_")] == [f"shares_by_{best}"]
    np.testing.assert_allclose(handed_back.obsm["shares_pred"], one_job, atol=1e-5)
    assert f"subset of up to 100 spots; {best} also ran on every spot." in found.report.read_text()
    trace = pd.read_csv(tmp_path / "pipeline_info/trace.tsv", sep="\t")["name"]
    later = trace[trace.index[trace.str.startswith("advise")][0] + 1 : -1]
    assert len(later) and later.str.contains(f"{best} bins").all()

    # Had the subset shown no type, those that fill other spots could still not be called absent.
    monkeypatch.setattr(Uncertainty, "is_detected", lambda self: pd.Series(False, self.presence.columns))
    write_trust(found, best)
    verdicts = read_table(tmp_path / "trust.tsv").set_index("celltype")["verdict"]
    fills = (one_job.drop(list(subsets.pop())) > 0.5).sum() >= 10
    assert fills.any() and set(verdicts[fills]) == {"untested"} and set(verdicts[~fills]) <= {"not detected"}


@pytest.mark.slow
def test_a_chunk_that_fails_leaves_no_table_that_looks_whole(advice, pair, tmp_path, monkeypatch, no_page):
    estimate = Adapted.estimate

    def fails_at_the_end(model, spots):
        if 60 < spots.n_obs < 100 and pair[1].obs_names[-1] in spots.obs_names:
            raise OSError("disk on fire")
        return estimate(model, spots)

    monkeypatch.setattr(Adapted, "estimate", fails_at_the_end)
    found = Outcome(run_in_process(tmp_path, **advice | {"spots_per_job": 100}))
    (failed,) = found.runs.query("status == 'failed'").itertuples()
    assert (failed.scope, failed.message) == ("all", "Chunk 2 of 2 failed. OSError: disk on fire")
    assert not any((found.folder / name).exists() for name in ("recommended", "proportions/bins"))
    assert "proportions_pred" not in found.slide("bins").obsm
    assert "It failed on the whole of bins" in repr(found) and "recommended/" not in repr(found)
    assert "none gave a result for every spot" in methods_paragraph(found).text
    with pytest.raises(UserError, match="adaptive is advised, but failed on the whole of bins"):
        found.recommended()
