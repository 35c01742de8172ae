"""The project as a whole: its layers, its generated files and its wheel."""

import ast
import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from spotcube import demo
from spotcube.pipeline.reference_docs import generated_files
from tests.support import ROOT, read_table

LEVELS = {"io": 1, "numerics": 2, "scoring": 3, "methods": 3, "simulate": 3}
LEVELS |= {"figures": 4, "tasks": 5, "report": 6, "pipeline": 7, "api": 8, "cli": 8}


def test_imports_run_one_way():
    upward = []
    for path in (ROOT / "src/spotcube").rglob("*.py"):
        own = path.relative_to(ROOT / "src/spotcube").parts[0]
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("spotcube.") and own in LEVELS:
                other = node.module.split(".")[1]
                if other != own and LEVELS.get(other, 0) >= LEVELS[own]:
                    upward.append(f"{path.name} imports {node.module}")
    assert upward == []


def test_generated_files_are_current():
    stale = [name for name, text in generated_files().items() if (ROOT / name).read_text() != text]
    assert stale == [], "run `make docs`"


def test_help_imports_nothing_heavy():
    check = "import sys, spotcube.cli; print({'numpy', 'pandas', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"


def test_the_demo_data_is_small():
    assert demo.CELLS.stat().st_size <= 2_000_000


@pytest.mark.slow
def test_the_demo_runs_from_a_wheel(tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT], check=True)
    venv.create(tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    install = [sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", *tmp_path.glob("*.whl")]
    subprocess.run(install, check=True)
    # The dependencies are borrowed. PYTHONPATH reads no .pth file, so the checkout stays out of sight.
    variables = os.environ | {"PYTHONPATH": sysconfig.get_path("purelib")}
    where = subprocess.check_output(
        [python, "-c", "import spotcube; print(spotcube.__file__)"], env=variables, text=True
    )
    assert Path(where.strip()).is_relative_to(tmp_path)
    command = [tmp_path / "venv/bin/spotcube", "run", "--demo", "--synthspot.type", "ado", "--splits", "1"]
    subprocess.run(command, cwd=tmp_path, env=variables, check=True)
    ranking = read_table(tmp_path / "results/ranking.tsv")
    assert (len(ranking), ranking["method"].iloc[-1]) == (4, "dirichlet")
