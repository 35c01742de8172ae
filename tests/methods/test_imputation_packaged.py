"""The imputation methods that call their authors' packages, each in its own environment."""

import json
import os
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from spotcube.environments import manager
from spotcube.expression import log_normalise
from spotcube.io import slots
from spotcube.io.results import read_proportions
from spotcube.methods.registry import load_method
from tests.support import require, save, toy_cells

pytestmark = pytest.mark.all_methods

PREDICT_EACH = """
import json, sys
from pathlib import Path
from spotcube.io.datasets import read_dataset
from spotcube.io.results import write_proportions
from spotcube.methods.base import Context
from spotcube.methods.registry import load_method

method, folder = load_method("imputation", sys.argv[1]), Path(sys.argv[3])
settings = method.settings.parse({**method.presets.get("test", {}), **json.loads(sys.argv[2])})
reference = read_dataset(folder / "cells.h5ad")
model = method.fit(reference, reference.var_names[::2], settings, Context(0, folder / "scratch"))
for path in sorted(folder.glob("slide*.h5ad")):
    write_proportions(model.predict(read_dataset(path), 0), path.with_suffix(".tsv"))
"""


def predict_each(name, settings, reference, slides, folder):
    environment = load_method("imputation", name).environment
    require(manager.is_available(environment), f"`spotcube install {environment}`")
    save(reference, folder / "cells.h5ad")
    for index, slide in enumerate(slides):
        save(slide, folder / f"slide{index}.h5ad")
    (folder / "scratch").mkdir()
    (home := folder / "home").mkdir()
    command = [*manager.python_command(environment), "-c", PREDICT_EACH, name, json.dumps(settings), folder]
    done = subprocess.run(command, capture_output=True, text=True, cwd=home, env=os.environ | {"HOME": str(home)})
    assert done.returncode == 0, done.stderr
    assert list(home.iterdir()) == []
    return [read_proportions(folder / f"slide{index}.tsv") for index in range(len(slides))]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("gimvi", {"epochs": 60}),
        ("liger", {}),
        # This epsilon underflows, which the package must notice if it is to give any answer.
        ("novosparc", {"epsilon": 5e-5}),
        ("seurat", {}),
        ("stplus", {}),
        ("tangram", {}),
    ],
    ids=lambda value: value if isinstance(value, str) else ",".join(value) or "defaults",
)
def test_the_seed_fixes_the_answer_and_scant_data_work(name, settings, tmp_path):
    """The reference has no gene beyond the panel, and a cell with no counts in it."""
    cells = toy_cells(("A", "B", "C"), cells_per_type=60, genes=60)
    reference, slide = cells[::2].copy(), cells[1::2, ::2].copy()
    reference.X = sparse.csr_matrix(reference.X.multiply(np.arange(reference.n_obs)[:, None] > 0))
    slide.obsm[slots.SPATIAL] = np.random.default_rng(0).random((slide.n_obs, 2))
    slide.uns[slots.TARGET_GENES] = list(targets := cells.var_names[:0:-2])
    scant = slide[::-8].copy()
    scant.X = sparse.csr_matrix(scant.X.multiply(np.arange(scant.n_vars) >= 20))

    first, between, again = predict_each(name, settings, reference, [slide, scant, slide], tmp_path)

    pd.testing.assert_frame_equal(first, again, atol=1e-6)
    assert list(between.index) == list(scant.obs_names)
    assert np.isfinite(between).all(axis=None)
    assert (first >= 0).all(axis=None)
    truth = pd.DataFrame(log_normalise(cells.X).toarray(), cells.obs_names, cells.var_names)
    assert first.corrwith(truth.loc[slide.obs_names, targets]).mean() > 0.5
