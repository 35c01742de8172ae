"""Installing is tested with a stand-in for micromamba; running, also with the real environments."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from collections import defaultdict
from pathlib import Path

import pytest
import yaml

import spotcube
from spotcube.cli import main
from spotcube.environments import manager
from spotcube.errors import UserError
from tests.support import ROOT, require

INSTALLER = """#!/bin/sh
echo built >>"$0.calls"
while [ "$1" != --prefix ]; do shift; done
mkdir -p "$2/bin" "$2/etc/conda/activate.d"
ln -s "$REAL_PYTHON" "$2/bin/python"
echo 'echo chatter; export FROM_HOOK="$CONDA_PREFIX"' >"$2/etc/conda/activate.d/hook.sh"
cp "$4" "$2/asked.yml"
[ -z "$FAIL" ] || { echo "no space left"; exit 1; }
"""


@pytest.fixture
def builds(tmp_path, monkeypatch):
    """Puts the stand-in on PATH, and gives a function that counts its runs."""
    installer = tmp_path / "micromamba"
    installer.write_text(INSTALLER)
    installer.chmod(0o755)
    calls = tmp_path / "micromamba.calls"
    calls.touch()
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("REAL_PYTHON", str(Path(sys.executable).resolve()))
    monkeypatch.setenv("SPOTCUBE_ENVS", str(tmp_path / "my envs; $(exit 1)"))
    monkeypatch.setitem(manager.PROBES, "tangram", ("no_such_module",))
    return lambda: len(calls.read_text().split())


def pins(name):
    listed = yaml.safe_load(manager.spec_text(name))["dependencies"]
    entries = [entry for item in listed for entry in (item["pip"] if isinstance(item, dict) else [item])]
    return dict(re.split("=+", entry) for entry in entries if entry != "pip")


def output_of(command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **options).stdout.strip()


def test_every_file_has_a_name_and_uses_conda_forge_alone():
    files = manager.spec_file("core").parent.glob("*.yml")
    assert sorted(file.stem for file in files) == sorted(manager.environment_names())
    for name in manager.environment_names():
        assert yaml.safe_load(manager.spec_text(name))["channels"] == ["conda-forge", "nodefaults"]
        assert "://" not in manager.spec_text(name)
        assert not {"spotcube", "torch", "pytorch", "pytorch-gpu"} & set(pins(name))


def test_environments_share_their_versions():
    versions = defaultdict(set)
    for name in manager.environment_names():
        for package, version in pins(name).items():
            if (name, package) not in (("stride", "numpy"), ("stride", "numba")):
                versions[package].add(version)
    assert {package: found for package, found in versions.items() if len(found) > 1} == {}


@pytest.mark.parametrize("name", ["core", "vae"])
def test_core_and_vae_hold_every_dependency(name):
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    held = {package.removesuffix("-base") for package in pins(name)}
    assert {re.split("[<>=]", entry)[0] for entry in needed} <= held


def test_install_builds_once(builds):
    with pytest.raises(UserError, match=r"not installed.*spotcube install tangram"):
        manager.spotcube_command("tangram")
    manager.install("tangram")
    manager.install("tangram")
    assert manager.is_available("tangram")
    assert builds() == 1


def test_a_failed_build_does_not_count(builds, monkeypatch):
    monkeypatch.setenv("FAIL", "1")
    with pytest.raises(UserError, match="no space left"):
        manager.install("tangram")
    assert not manager.is_available("tangram")
    monkeypatch.delenv("FAIL")
    manager.install("tangram")
    assert manager.is_available("tangram")


def test_new_pins_rebuild_from_nothing(builds, monkeypatch, tmp_path):
    leftover = manager.install("tangram") / "leftover"
    leftover.touch()
    (tmp_path / "new.yml").write_text(manager.spec_text("tangram").replace("python=3.12", "python=3.13"))
    monkeypatch.setattr(manager, "spec_file", lambda name: tmp_path / "new.yml")
    with pytest.raises(UserError, match="out of date"):
        manager.require("tangram")
    manager.install("tangram")
    assert manager.is_available("tangram")
    assert not leftover.exists()


def test_a_gpu_build_replaces_a_cpu_build_and_then_serves_both(builds):
    manager.install("tangram")
    asked = (manager.install("tangram", gpu=True) / "asked.yml").read_text()
    manager.install("tangram")
    assert builds() == 2
    assert "pytorch-gpu=" in asked
    assert "pytorch-cpu" not in asked


def test_no_installer(builds, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    with pytest.raises(UserError, match="micromamba, mamba or conda"):
        manager.install("tangram")


def test_the_command_checks_every_name_before_it_builds(builds, capsys):
    assert main(["install", "vae,tangran"]) == 2
    assert "Did you mean 'tangram'?" in capsys.readouterr().err
    assert builds() == 0
    assert main(["install", "all"]) == 0
    assert [name for name in manager.environment_names() if not manager.is_installed(name)] == ["core"]


def test_running_activates_and_keeps_the_users_packages_out(builds, tmp_path):
    prefix = manager.install("tangram")
    (tmp_path / "users_module.py").touch()
    snippet = (
        "import importlib.util, os, spotcube\n"
        "print(spotcube.__file__, os.environ['FROM_HOOK'], importlib.util.find_spec('users_module'), sep='|')"
    )
    variables = {"PATH": os.environ["PATH"], "PYTHONPATH": str(tmp_path), "PYTHONHOME": str(tmp_path)}
    printed = output_of([*manager.python_command("tangram"), "-c", snippet], env=variables, cwd=tmp_path)
    assert printed.split("|") == [spotcube.__file__, str(prefix), "None"]


def test_an_installed_spotcube_brings_none_of_its_neighbours(builds, tmp_path):
    site_packages = tmp_path / "site-packages"
    shutil.copytree(Path(spotcube.__file__).parent, site_packages / "spotcube")
    (site_packages / "neighbour.py").touch()
    manager.install("stereoscope")
    outer = (
        "import subprocess, sys; from spotcube.environments import manager\n"
        "manager.PROBES['stereoscope'] = ('absent',)\n"
        "subprocess.run([*manager.python_command('stereoscope'), '-c', sys.argv[1]], check=True)"
    )
    inner = (
        "import importlib.util as util, spotcube.errors as errors; print(errors.__file__, util.find_spec('neighbour'))"
    )
    printed = output_of([sys.executable, "-c", outer, inner], env=os.environ | {"PYTHONPATH": str(site_packages)})
    assert printed == f"{site_packages / 'spotcube' / 'errors.py'} None"


def test_the_core_needs_no_install(builds, tmp_path):
    assert output_of([*manager.spotcube_command("core"), "--version"], cwd=tmp_path).endswith(spotcube.__version__)
    assert builds() == 0


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=getattr(pytest.mark, "environment" if common else "all_methods"))
        for name in manager.environment_names()
        for common in [name in ("core", "vae", "tangram", "seurat")]
    ],
)
def test_a_real_environment_knows_itself_with_no_home(name, tmp_path):
    """Or else a command that hands over to its environment would do so for ever."""
    require(manager.is_available(name), f"`spotcube install {name}`")
    snippet = f"from spotcube.environments.manager import runs_here; print(runs_here({name!r}))"
    variables = {"PATH": os.environ["PATH"], "HOME": str(tmp_path / "absent")}
    assert output_of([*manager.python_command(name), "-c", snippet], env=variables) == "True"
    assert list(tmp_path.iterdir()) == []
