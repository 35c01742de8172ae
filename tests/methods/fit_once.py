"""Run in a method's environment: fit once, then estimate each slide in turn.

Arguments: the task, the method, its settings as JSON, and a folder with cells.h5ad, slide0.h5ad... and scratch/.
"""

import json
import sys
from importlib import import_module
from pathlib import Path

from spotcube.io.datasets import read_dataset
from spotcube.methods.base import Context
from spotcube.methods.registry import load_method

method, contract, folder = (
    load_method(*sys.argv[1:3]),
    import_module(f"spotcube.methods.{sys.argv[1]}._contract"),
    Path(sys.argv[4]),
)
settings = method.settings.parse({**method.presets.get("test", {}), **json.loads(sys.argv[3])})
reference = read_dataset(folder / "cells.h5ad")
slides = {path: read_dataset(path) for path in sorted(folder.glob("slide*.h5ad"))}
genes = reference.var_names[reference.var_names.isin(slides[folder / "slide0.h5ad"].var_names)]
model = method.fit(reference, genes, settings, Context(0, folder / "scratch"))
for path, slide in slides.items():
    result = contract.checked_result(model.predict(contract.method_input(slide), 0), slide, reference)
    contract.write_result(result, path.with_suffix(".tsv"))
