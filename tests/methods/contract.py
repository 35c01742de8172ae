"""What the tasks' contract tests share."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from spotcube.environments import manager
from spotcube.io.results import read_proportions
from spotcube.methods.registry import load_method, method_names
from tests.support import read_table, require, run_in_process, save, toy_cells

LABELS = ("A+", "A-", "L2/3 & 007", "NA", "Müller's glia")
INSTALLED_BY_MAKE_TEST = ("tangram", "seurat")


def every_method(task):
    """As parameters, marked with what they need. `make test` runs Tangram and Seurat for deconvolution alone."""
    for name in method_names(task):
        environment = load_method(task, name).environment
        in_make_test = task == "deconvolution" and environment in INSTALLED_BY_MAKE_TEST
        mark = pytest.mark.environment if in_make_test else pytest.mark.all_methods
        yield pytest.param(name, marks=[] if environment == "core" else [mark])


def odd_cells(genes=200):
    """Easy to tell apart, with labels, ids and genes that packages tend to mangle."""
    cells = toy_cells(LABELS, cells_per_type=80, genes=genes)
    cells.var_names = [("007-{}", "Gene_{}", "gene {}", "{}")[index % 4].format(index) for index in range(genes)]
    return cells


def scores_on_easy_case(task, name, control, cells, folder, **params):
    """The method's and the control's metrics on a simulated slide, with the preset `test`."""
    environment = load_method(task, name).environment
    require(manager.is_available(environment), f"`spotcube install {environment}`")
    simulation = {"mode": "generate_and_run", "sc_input": save(cells, folder / "cells.h5ad"), "preset": "test"}
    params["sccube"] = {"reps": 1} | params.get("sccube", {})
    results = run_in_process(folder, task=task, methods=[name, control], **simulation | params)
    runs = read_table(results / "runs.tsv")
    assert list(runs["status"].unique()) == ["ok"], runs["message"].tolist()
    assert runs["version"].astype(str).str.len().min() > 0
    metrics = read_table(results / "metrics.tsv").set_index("method")
    return metrics.loc[name], metrics.loc[control]


def predict_each(task, name, settings, reference, slides, folder):
    """In the method's environment, with an empty home that must stay so."""
    environment = load_method(task, name).environment
    require(manager.is_available(environment), f"`spotcube install {environment}`")
    save(reference, folder / "cells.h5ad")
    for index, slide in enumerate(slides):
        save(slide, folder / f"slide{index}.h5ad")
    (folder / "scratch").mkdir()
    (home := folder / "home").mkdir()
    command = [
        *manager.python_command(environment),
        Path(__file__).with_name("fit_once.py"),
        task,
        name,
        json.dumps(settings),
        folder,
    ]
    done = subprocess.run(command, capture_output=True, text=True, cwd=home, env=os.environ | {"HOME": str(home)})
    assert done.returncode == 0, done.stderr
    assert list(home.iterdir()) == []
    return [read_proportions(folder / f"slide{index}.tsv") for index in range(len(slides))]
