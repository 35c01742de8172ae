"""The test profile on a real one-node SLURM."""

import pytest

from tests.cluster.runs import SMALL_DEMO, USES_DAEMONS
from tests.support import wait_for

pytestmark = USES_DAEMONS


@pytest.fixture(scope="module")
def options(slurm, core_sif):
    return ["--image_dir", core_sif.parent, *SMALL_DEMO, "--methods", "nnls,dirichlet"]


@pytest.fixture(scope="module")
def undisturbed(user_run, options):
    run = user_run("-profile", "slurm,apptainer,test", *options)
    run()
    return run


def test_the_test_profile_passes(undisturbed, core_sif):
    assert undisturbed.status == 0, undisturbed.said
    assert list(undisturbed.table("ranking.tsv")["method"]) == ["nnls", "dirichlet"]
    assert set(undisturbed.tasks()["container"]) == {str(core_sif)}


def test_a_killed_run_resumes_to_the_same_tables_and_repeats_no_finished_job(user_run, options, undisturbed):
    run = user_run("-profile", "slurm,singularity,test", *options)
    with run.started() as nextflow:
        wait_for(lambda: nextflow.poll() is not None or "BENCHMARK:SCORE" in run.said, "the score job", 900)
        nextflow.kill()
    finished = set(run.tasks().query("status == 'COMPLETED'")["name"])
    assert sum("METHOD" in name for name in finished) == 2, run.said
    assert not (run.results / "report.html").exists()

    assert run("-resume") == 0, run.said
    repeated = finished & set(run.tasks().query("status != 'CACHED'")["name"])
    assert repeated == {"BENCHMARK:PLAN (params and inputs)"}
    assert run.tables() == undisturbed.tables()
