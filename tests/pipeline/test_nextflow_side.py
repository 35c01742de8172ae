"""What Python does on Nextflow's behalf."""

from hypothesis import given
from hypothesis import strategies as st

from spotcube.pipeline.job_groups import group_jobs
from spotcube.pipeline.jobs import PHASES, Job
from spotcube.pipeline.nextflow import params_as_written


def test_values_are_as_the_user_wrote_them(tmp_path):
    (file := tmp_path / "p.yml").write_text(
        "annot: NO\nseed: 5\nsc_input: $projectDir/c\nexpected: {zones: {010: [1.50]}}"
    )
    typed = {"annot": False, "seed": 7, "sc_input": "/here/c", "expected": {"zones": {}}, "gpu": True, "help": False}
    typed |= {"outdir": 7, "synthspot": {"reps": 2, "type": "aud"}, "sampleID": "it's"}
    line = rf"nextflow run . -params-file '{file}' --seed=7 --gpu -resume --outdir 007 --sampleID it\'s"
    assert params_as_written(typed, line) == {
        **{"annot": "NO", "seed": "7", "sc_input": "/here/c", "expected": {"zones": {"010": ["1.50"]}}, "gpu": True},
        **{"outdir": "007", "synthspot": {"reps": 2, "type": "aud"}, "sampleID": "it's"},
    }


def test_a_bare_flag_and_a_negative_number_win_over_the_params_file(tmp_path):
    (file := tmp_path / "p.yml").write_text("gpu: false\nsccube: {fidelity: false, angle: 30}")
    typed = {"gpu": True, "sccube": {"fidelity": True, "angle": -30}}
    line = f"nextflow run . --gpu -params-file '{file}' --sccube.angle -30 --sccube.fidelity"
    assert params_as_written(typed, line) == {"gpu": True, "sccube": {"fidelity": True, "angle": "-30"}}


@st.composite
def plans(draw):
    jobs = []
    for phase in sorted(draw(st.lists(st.sampled_from(PHASES[:-1]), max_size=40)), key=PHASES.index):
        earlier = [job.id for job in jobs if job.phase != phase]
        needs = draw(st.lists(st.sampled_from(earlier), max_size=2, unique=True)) if earlier else []
        seconds, module = draw(st.sampled_from([1, 100, 100, 100, 500, None])), draw(st.sampled_from("aab"))
        fields = {"needs": needs, "stage": phase, "modules": [module], "expected_seconds": seconds}
        jobs.append(Job(id=f"{phase}-{len(jobs)}", phase=phase, label="", **fields))
    return [*jobs, Job(id="report", phase="report", label="", needs=[job.id for job in jobs])]


@given(plans())
def test_only_tiny_jobs_that_feed_no_large_one_share_a_task(jobs):
    groups = group_jobs(jobs)
    assert sorted(job.id for group in groups for job in group.jobs) == sorted(job.id for job in jobs)
    for group in (group for group in groups if len(group.jobs) > 1):
        assert len({(job.phase, *job.modules) for job in group.jobs}) == 1
        assert sum(job.expected_seconds for job in group.jobs) <= 600
        repeated = {job.id for job in group.jobs}
        for job in jobs[:-1]:
            if job.id in repeated or repeated.intersection(job.needs):
                repeated.add(job.id)
                assert job.expected_seconds <= 120
