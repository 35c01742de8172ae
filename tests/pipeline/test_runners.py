"""`spotcube run` and real Nextflow, as users start them."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support import ALWAYS_A, ROOT, own_method, read_table, require, run_in_process, spotcube

PINNED, OLDEST = "25.04.4", "24.10.0"
STRICT = {"NXF_SYNTAX_PARSER": "v2", "NXF_DISABLE_PARAMS_TYPE_DETECTION": "true"}


def nextflow(*arguments, cwd, version=PINNED, variables=None):
    program = ROOT / f".tools/nextflow-{version}/nextflow"
    require(program.exists(), f"Nextflow {version}, which `make test` installs where there is Maven")
    variables = os.environ | {"SPOTCUBE_PYTHON": sys.executable, "NXF_ANSI_LOG": "false"} | (variables or {})
    command = [program, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=variables, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)


def start_nextflow(checkout, folder, *arguments):
    done = nextflow("run", checkout, *arguments, cwd=folder)
    return done.returncode, done.stdout


def start_locally(checkout, folder, *arguments):
    done = spotcube("run", *arguments, cwd=folder, env=os.environ | {"PYTHONPATH": str(checkout / "src")})
    return done.returncode, done.stdout + done.stderr


def repeated(folder):
    """The jobs that the last run did not take from its cache, as "phase first-word-of-label"."""
    trace = read_table(folder / "results/pipeline_info/trace.tsv").query("status != 'CACHED'")
    names = trace["name"].str.lower().str.extract(r"(\w+) \((\w+)").agg(" ".join, axis=1)
    return set(names) - {"plan params"}


@pytest.mark.slow
@pytest.mark.parametrize("start", [start_locally, pytest.param(start_nextflow, marks=pytest.mark.nextflow)])
def test_a_failure_is_reported_and_resume_repeats_only_what_changed(start, simulated, tmp_path):
    checkout = tmp_path / "checkout"
    shutil.copytree(ROOT, checkout, ignore=shutil.ignore_patterns(".*", "__pycache__", "work", "results", "tests"))
    # Fails on its second slide until the file exists, which no digest can see.
    flaky = f'case "$2" in *1) test -e {tmp_path}/mended || {{ echo "disk on fire" >&2; exit 7; }};; esac\n{ALWAYS_A}'
    params = simulated | {"methods": "nnls,dirichlet", "method_files": own_method(tmp_path, "flaky", flaky)}
    (tmp_path / "params.json").write_text(json.dumps(params, default=str))

    status, said = start(checkout, tmp_path, "-params-file", "params.json")
    assert status == 1, said
    assert "flaky failed on 1 of 2 slides: Exit status 7. disk on fire" in said
    assert f"Report: {tmp_path}/results/report.html" in said
    assert list(read_table(tmp_path / "results/runs.tsv")["status"]) == ["ok"] * 5 + ["failed"]
    assert read_table(tmp_path / "results/ranking.tsv")["method"].iloc[-1] == "flaky"

    (tmp_path / "mended").touch()
    with (checkout / "src/spotcube/methods/deconvolution/nnls.py").open("a") as source:
        source.write("# edited\n")
    status, said = start(checkout, tmp_path, "-params-file", "params.json", "-resume")
    assert status == 0, said
    assert repeated(tmp_path) == {
        "method nnls",
        "command flaky",
        "derive flaky",
        "score artificial_uniform_distinct_rep1",
        "report results",
    }
    expected = run_in_process(tmp_path, **params, outdir=tmp_path / "expected")
    for table in ("metrics.tsv", "ranking.tsv"):
        assert (tmp_path / "results" / table).read_text() == (expected / table).read_text()


@pytest.mark.slow
@pytest.mark.parametrize("start", [start_locally, pytest.param(start_nextflow, marks=pytest.mark.nextflow)])
def test_mistakes_stop_the_run_before_any_job(start, tmp_path):
    status, said = start(ROOT, tmp_path, "--sc_input", "absent.h5ad", "--methods", "rcdt", "--sed", "1")
    assert status == 2 or (start is start_nextflow and status == 1)
    assert "4 problems" in said
    assert "Did you mean 'rctd'?" in said
    assert "Traceback" not in said
    assert "prepare" not in said.lower()


@pytest.mark.nextflow
@pytest.mark.parametrize(("version", "variables"), [(OLDEST, None), (PINNED, STRICT)], ids=["oldest", "strict"])
def test_other_nextflows_give_the_same_tables(version, variables, simulated, tmp_path):
    words = ["--mode", "generate_and_run", "--sc_input", "pool.h5ad", "--seed", "5", "--splits", "1"]
    words += ["--gpu", "false"]
    words += ["--methods", "spatialdwls", "--deconv_args.spatialdwls", "--n_topmarkers 5", "--skip_metrics", "false"]
    words += [word for name, value in simulated["synthspot"].items() for word in (f"--synthspot.{name}", value)]
    done = nextflow("run", ROOT, *words, "--outdir", "my results", cwd=tmp_path, version=version, variables=variables)
    assert done.returncode == 0, done.stdout
    typed = {"seed": 5, "methods": ["spatialdwls"], "deconv_args": {"spatialdwls": {"n_topmarkers": 5}}}
    expected = run_in_process(tmp_path, **simulated, **typed, outdir=tmp_path / "expected")
    assert (tmp_path / "my results/metrics.tsv").read_text() == (expected / "metrics.tsv").read_text()


@pytest.mark.nextflow
def test_lint_is_clean(tmp_path):
    files = [ROOT / "main.nf", ROOT / "nextflow.config", *ROOT.glob("modules/*.nf"), *ROOT.glob("conf/*.config")]
    done = nextflow("lint", *files, cwd=tmp_path)
    assert done.returncode == 0, done.stdout
    assert f"{len(files)} files had no errors" in done.stdout
    assert "Warn" not in done.stdout
