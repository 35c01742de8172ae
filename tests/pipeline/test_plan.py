import functools
import shutil

import numpy as np
import pytest

from spotcube.cli._params import read_words
from spotcube.errors import UserError
from spotcube.pipeline import digests, job_list
from spotcube.pipeline.plan import make_plan
from tests.support import ALWAYS_A, own_method, save, toy_cells, toy_pair


def problems(params):
    with pytest.raises(UserError) as raised:
        make_plan(params)
    return raised.value.mistakes


def ids(params):
    return {(job.phase, job.label.split()[0]): job.id for job in make_plan(params).jobs}


def changed(before, after):
    return {name for name in after if after[name] != before.get(name)}


def test_all_mistakes_are_listed_at_once(simulated):
    wrong = {"metods": "x", "methods": "nnls,rcdt", "seed": "soon", "annot": "cell_type", "remap_annot": "absent.tsv"}
    found = problems(
        simulated | wrong | {"synthspot": {"type": "aud,adc", "rep": 2}, "deconv_args": {"music": "--x 1"}}
    )
    causes = ["'methods'?", "'rctd'?", "seed: ", "celltype", "absent.tsv", "'adcd'?", "'reps'?", "deconv_args.music.x"]
    assert [cause for cause in causes if not any(cause in problem for problem in found)] == []
    assert len(found) == len(causes)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"sp_input": None}, "sp_input: required"),
        ({"sp_input": "nowhere/*.h5ad"}, "no file matches"),
        ({"mode": "generate_and_run"}, "sp_input: not used"),
        ({"synthspot": {"reps": 2}}, "synthspot: not used"),
        ({"mode": "run_datset"}, "Did you mean 'run_dataset'"),
        ({"methods": "nnls_cells"}, "does not give shares of RNA"),
        ({"variants": {"nnls": {"method": "rctd"}}}, "is taken"),
        ({"grids": {"rctd": {"umi": [1, 2]}}}, "grids.rctd.umi: unknown"),
        ({"outdir": {"props": "x"}}, "expected one path"),
        ({"outdir": __file__}, "is a file"),
    ],
)
def test_a_mistake_is_named_once(given, change, cause):
    (problem,) = problems(given | change)
    assert cause in problem


def test_a_method_that_is_not_installed_is_refused_with_the_command(given, tmp_path, monkeypatch):
    monkeypatch.setenv("SPOTCUBE_ENVS", str(tmp_path))
    (problem,) = problems(given | {"methods": "all"})
    assert "spotcube install cell2location,destvi," in problem
    plan = make_plan(given | {"methods": "all"}, brings_environments=True)
    assert "hours on a CPU: cell2location" in plan.summary
    assert f"{len(plan.jobs)} jobs" in plan.summary


def test_slides_are_checked_against_the_reference_and_the_methods(given, tmp_path):
    _, strange = toy_pair(("W", "X", "Y", "Z"))
    assert "none of its true cell types" in problems(given | {"sp_input": save(strange, tmp_path / "other.h5ad")})[0]
    del strange.obsm["spatial"]
    unplaced = {"sp_input": save(strange, tmp_path / "other.h5ad"), "skip_metrics": True, "methods": "card"}
    assert "card needs coordinates" in problems(given | unplaced)[0]
    twins = [shutil.copy(given["sp_input"], tmp_path / name) for name in ("twin.h5ad", "TWIN.h5ad")]
    assert "have one name" in problems(given | {"sp_input": twins})[0]


def test_a_slide_made_from_the_references_cells_is_flagged(given, tmp_path):
    assert "flatters" not in make_plan(given).summary
    assert (
        "flatters" in make_plan(given | {"sc_input": save(toy_cells(cells_per_type=60), tmp_path / "all.h5ad")}).summary
    )


def test_text_and_typed_params_give_one_plan(simulated):
    words = ["--seed", "3", "--gpu=false", "--synthspot.reps", "2", "--synthspot.type", "AUD", "--sampleID", "none"]
    words += ["--deconv_args.rctd", "--umi_min 5", "--methods", "rctd, nnls"]
    typed = {"seed": 3, "synthspot": {"reps": 2, "type": ["aud"]}, "deconv_args": {"rctd": {"umi_min": 5}}}
    plans = ids(simulated | read_words(words)), ids(simulated | typed | {"methods": ["rctd", "nnls"]})
    # The report records the params as they were given.
    assert changed(*plans) == {("report", "results")}


def test_the_demo_gives_way_to_the_users_slides(given):
    assert ("simulate", "aud") in ids({"demo": "true"})
    assert changed(ids(given), ids(given | {"demo": True})) == {("report", "results")}


def test_an_unquoted_glob_is_explained():
    with pytest.raises(UserError, match="needs quotes"):
        read_words(["--sp_input", "a.h5ad", "b.h5ad"])


def test_consensus_and_conversions_reuse_their_members_jobs(given):
    jobs = make_plan(given | {"methods": "consensus,rctd,rctd_cells,nnls"}).jobs
    assert sorted(job.label.split()[0] for job in jobs if job.phase == "method") == [
        "music",
        "nnls",
        "rctd",
        "spatialdwls",
    ]


@pytest.mark.parametrize(("splits", "expected"), [(1, (3, 1)), (2, (4, 2))])
def test_a_method_that_trains_gets_all_slides_of_a_split_in_one_job(simulated, splits, expected):
    params = simulated | {
        "methods": "nnls,cell2location",
        "splits": splits,
        "synthspot": {"type": "aud,add", "reps": 12},
    }
    labels = [job.label.split()[0] for job in make_plan(params, brings_environments=True).jobs if job.phase == "method"]
    assert (labels.count("nnls"), labels.count("cell2location")) == expected


AFTER_METHODS = {("score", "artificial_uniform_distinct_rep1"), ("report", "results")}


def test_a_changed_param_changes_only_the_jobs_that_it_reaches(simulated):
    before = ids(simulated)
    assert changed(before, ids(simulated)) == set()
    assert changed(before, ids(simulated | {"deconv_args": {"rctd": "--umi_min 5"}})) == {
        ("method", "rctd"),
        *AFTER_METHODS,
    }
    assert changed(before, ids(simulated | {"seed": 1})) == set(before)


def test_a_changed_file_changes_its_jobs(simulated, tmp_path):
    params = simulated | {"method_files": own_method(tmp_path, "mine", ALWAYS_A)}
    before = ids(params)
    own_method(tmp_path, "mine", ALWAYS_A + "# edited")
    assert changed(before, ids(params)) == {("export", "mine"), ("command", "mine"), ("derive", "mine"), *AFTER_METHODS}
    cells = toy_cells()
    cells.X.data[0] += np.int32(1)
    save(cells, params["sc_input"])
    assert changed(before, ids(params)) == set(before)


@pytest.mark.parametrize(
    ("edited", "methods", "rescored"),
    [
        ("methods/deconvolution/music.py", {"music"}, True),
        ("methods/deconvolution/_rctd_likelihood.py", {"rctd"}, True),
        ("methods/deconvolution/_solvers.py", {"nnls", "rctd"}, True),
        ("scoring/detection.py", set(), True),
        ("report/page.py", set(), False),
        ("tasks/deconvolution/figures.py", set(), False),
    ],
)
def test_changed_code_changes_only_the_jobs_that_import_it(simulated, tmp_path, monkeypatch, edited, methods, rescored):
    before = ids(simulated)
    copy = shutil.copytree(digests._PACKAGE, tmp_path / "spotcube", ignore=shutil.ignore_patterns("__pycache__"))
    with (copy / edited).open("a") as source:
        source.write("# edited\n")
    monkeypatch.setattr(digests, "_PACKAGE", copy)
    for cached in ("read_code", "_source"):
        monkeypatch.setattr(digests, cached, functools.cache(getattr(digests, cached).__wrapped__))
    monkeypatch.setattr(job_list, "read_code", digests.read_code)
    later = AFTER_METHODS if rescored else {("report", "results")}
    assert changed(before, ids(simulated)) == {("method", name) for name in methods} | later
