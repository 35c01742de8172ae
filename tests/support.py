"""What tests in several folders need."""

import contextlib
import json
import os
import pkgutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from spotcube.environments import manager
from spotcube.io.datasets import write_dataset
from spotcube.methods.base import Context
from spotcube.methods.deconvolution._contract import checked_result, method_input
from spotcube.methods.registry import load_method
from spotcube.pipeline.job_groups import group_jobs
from spotcube.pipeline.jobs import ADVICE, INPUTS, PartlyFailedError, Place, after_advice
from spotcube.pipeline.plan import make_plan
from spotcube.simulate.split import split_cells
from spotcube.simulate.synthspot.options import SynthspotOptions
from spotcube.simulate.synthspot.slide import simulate_slide

ROOT = Path(__file__).resolve().parents[1]
CASES = ["pancreas_overlap", "pbmc_distinct", "pbmc_rare", "seqfish_cortex"]
ODD_LABELS = ("<script>alert(1)</script>", "=1+1", "</script><img src=x onerror=alert(1)>", "{=A1}")


def require(present, what):
    """Skip on a user's machine, but never in CI."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def wait_for(condition, what, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.3)
    return found


def shared(relative):
    path = ROOT.parent / "shared" / "data" / relative
    require(path.exists(), f"the real data in ../shared/data/{relative}")
    return path


def original_case(case):
    """The reference and the slide that the original R programs were run on."""
    return tuple(anndata.read_h5ad(shared(f"originals/{case}/{name}.h5ad")) for name in ("reference", "spots"))


def original_table(case, name):
    return pd.read_csv(shared(f"originals/{case}/{name}.tsv"), sep="\t", index_col=0, float_precision="round_trip")


def run_method(name, reference, slide, seed=0, **settings):
    """Run a method in this process, on data whose genes already have the same names."""
    method = load_method("deconvolution", name)
    genes = reference.var_names[reference.var_names.isin(slide.var_names)]
    with tempfile.TemporaryDirectory() as scratch:
        model = method.fit(reference, genes, method.settings.parse(settings), Context(seed, Path(scratch)))
        return checked_result(model.predict(method_input(slide), seed), slide, reference)


def spotcube(*arguments, **options):
    """Run the command line as a user would."""
    command = [sys.executable, "-m", "spotcube", *map(str, arguments)]
    return subprocess.run(command, text=True, **{"capture_output": True} | options)


def run_with_squidpy(program, folder):
    """In the Python that has scanpy and squidpy."""
    require((ROOT / ".tools/squidpy/installed").exists(), "squidpy, which `make test` installs")
    variables = os.environ | {"PYTHONPATH": str(ROOT / "src"), "MPLBACKEND": "agg"}
    command = [ROOT / ".tools/squidpy/bin/python", "-W", "ignore", "-c", program]
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def toy_cells(types=("A", "B", "C", "D"), cells_per_type=30, genes=120, seed=0):
    """Small, well separated cell types with unequal library sizes."""
    rng = np.random.default_rng(seed)
    profiles = rng.gamma(2.0, 1.0, (len(types), genes))
    for index in range(len(types)):
        profiles[index, index :: len(types)] *= 8 + index
    codes = np.repeat(np.arange(len(types)), cells_per_type)
    counts = rng.poisson(profiles[codes] * rng.gamma(20, 1 / 20, (len(codes), 1)))
    return anndata.AnnData(
        sparse.csr_matrix(counts.astype(np.int32)),
        obs=pd.DataFrame(
            {"celltype": pd.Categorical(np.array(types, dtype=object)[codes])},
            index=[f"cell{index}" for index in range(len(codes))],
        ),
        var=pd.DataFrame(index=[f"Gene{index}" for index in range(genes)]),
    )


def toy_pair(types=("A", "B", "C", "D"), spots_per_region=12, pattern="ado", **sizes):
    """A reference, and a slide with truth that is made from other cells."""
    halves = split_cells(toy_cells(types, **{"cells_per_type": 60} | sizes), 0)
    options = SynthspotOptions(n_spots_min=spots_per_region, n_spots_max=spots_per_region)
    return halves.reference, simulate_slide(halves.generation, pattern, 1, options)


def save(data, path):
    write_dataset(data, path)
    return path


def dense_table(data, layer=None):
    """From anndata 0.14 on, `to_df` keeps a sparse matrix sparse."""
    values = data.X if layer is None else data.layers[layer]
    return pd.DataFrame(values.toarray() if sparse.issparse(values) else values, data.obs_names, data.var_names)


def read_table(path):
    return pd.read_csv(path, sep="\t", keep_default_na=False, na_values=["NA"])


def run_in_process(folder, **params):
    """Plan a run and do its jobs here, which spares a test each job's start-up. Returns the outdir.

    A job that needs another environment runs there.
    """
    plan = make_plan({"outdir": folder / "results"} | params)
    work = Path(tempfile.mkdtemp(dir=folder))
    (work / INPUTS).symlink_to(work)
    jobs = list(plan.jobs)
    while jobs:
        job = jobs.pop(0)
        if not manager.runs_here(job.demands.environment):
            (group,) = group_jobs([job])
            spotcube("stage", "jobs", input=group.model_dump_json(), cwd=work, capture_output=False)
            continue
        (work / job.id).mkdir()
        if job.phase == "command":
            subprocess.run(["bash", work / job.needs[0] / "run.sh", work / job.id, "1"])
            continue
        with contextlib.suppress(PartlyFailedError):
            stage = pkgutil.resolve_name(job.stage).model_validate_json(job.arguments)
            stage.run(Place(work, work / job.id, Path(tempfile.mkdtemp(dir=work))))
        if job.phase == "advise":
            jobs = after_advice(jobs, (work / job.id / ADVICE).read_text())
    return plan.outdir


def own_method(folder, name, script, **fields):
    """Declare a user's method whose command is this shell script, called with the reference, slide and output."""
    (folder / f"{name}.sh").write_text(script)
    definition = {"name": name, "format": "mtx", "command": f"bash {name}.sh {{reference}} {{slide}} {{output}}"}
    (folder / f"{name}.yml").write_text(json.dumps(definition | fields))
    return folder / f"{name}.yml"


# Gives every spot to the type A.
ALWAYS_A = """printf 'spot\\tA\\n' >"$3"; tail -n +2 "$2/columns.tsv" | cut -f1 | sed 's/$/\\t1/' >>"$3"\n"""
