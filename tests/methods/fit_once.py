"""Run in a method's environment: fit once, then estimate each slide in turn.

Arguments: the method, its settings as JSON, and a folder with cells.h5ad, slide0.h5ad, slide1.h5ad... and scratch/.
"""

import json
import sys
from pathlib import Path

from spotcube.io.datasets import read_dataset
from spotcube.io.results import write_proportions
from spotcube.methods.base import Context
from spotcube.methods.deconvolution._contract import checked_result, method_input
from spotcube.methods.registry import load_method

method, folder = load_method("deconvolution", sys.argv[1]), Path(sys.argv[3])
settings = method.settings.parse({**method.presets.get("test", {}), **json.loads(sys.argv[2])})
reference = read_dataset(folder / "cells.h5ad")
slides = {path: read_dataset(path) for path in sorted(folder.glob("slide*.h5ad"))}
genes = reference.var_names[reference.var_names.isin(slides[folder / "slide0.h5ad"].var_names)]
model = method.fit(reference, genes, settings, Context(0, folder / "scratch"))
for path, slide in slides.items():
    shares = checked_result(model.predict(method_input(slide), 0), slide, reference)
    write_proportions(shares, path.with_suffix(".tsv"))
