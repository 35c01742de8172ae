"""Is the advice of `--mode recommend` right on real tissue? Runs it on each case of DATA/panel, and judges it.

Usage: python benchmarks/advice.py DATA WORK [NETWORKS]

The networks that ship with `adaptive` have learnt from the panel. NETWORKS is the WORK of adaptive/train.py: with it,
each case is run by a copy of spotcube whose networks never saw that case's group of studies.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from adaptive.cases import group_of

import spotcube


@contextmanager
def environment(case: str, networks: Path | None) -> Iterator[dict[str, str]]:
    with TemporaryDirectory() as folder:
        copy = shutil.copytree(Path(spotcube.__file__).parent, Path(folder) / "spotcube")
        if networks:
            shutil.copy(networks / f"{group_of(case)}.npz", copy / "methods/deconvolution/_adaptive_weights.npz")
        yield {**os.environ, "PYTHONPATH": folder}


def recommend(reference: Path, slide: Path, outdir: Path, networks: Path | None) -> None:
    """A finished run is not repeated."""
    if not (outdir / "report.html").exists():
        command = [sys.executable, "-m", "spotcube", "run", "--mode", "recommend", "--outdir", outdir]
        with environment(slide.parent.name, networks) as variables:
            subprocess.run([*command, "--sc_input", reference, "--sp_input", slide], env=variables, check=True)


def main(data: Path, work: Path, networks: Path | None = None) -> None:
    cases = sorted(path.parent for path in data.glob("panel/*/case.json"))
    for case in cases:
        recommend(case / "reference.h5ad", case / "spots.h5ad", work / case.name, networks)
    subprocess.run([sys.executable, data.parent / "tools/panel.py", data / "panel", work], check=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
