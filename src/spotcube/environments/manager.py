"""Installs environments, and runs this spotcube inside them. They hold dependencies only, never spotcube."""

import fcntl
import functools
import importlib.util
import logging
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from spotcube.errors import UserError, suggest

logger = logging.getLogger(__name__)

_FOLDER = Path(__file__).resolve().parent
# The modules whose presence shows that an interpreter can stand in for each environment.
PROBES: dict[str, tuple[str, ...]] = {
    path.stem: tuple(" ".join(re.findall(r"^# provides: (.+)", path.read_text(encoding="utf-8"))).split())
    for path in sorted(_FOLDER.glob("*.yml"))
}
_R_PROBES = {"seurat": "Seurat"}

_LAUNCHER = _FOLDER / "launcher"
_INSTALLERS = ("micromamba", "mamba", "conda")
# A copy of the file that an environment was built from, written last.
_RECEIPT = "spotcube-environment.yml"
# What to build for on a machine with no driver to ask, such as a login node.
_ASSUMED_CUDA = "12.9"


def environment_names() -> list[str]:
    return list(PROBES)


def check_name(name: str) -> None:
    if name not in PROBES:
        raise UserError(f"There is no environment '{name}'. {suggest(name, PROBES)}")


def spec_file(name: str) -> Path:
    check_name(name)
    return _FOLDER / f"{name}.yml"


def spec_text(name: str, gpu: bool = False) -> str:
    """The environment file; with `gpu`, the same pins with the CUDA build of torch."""
    text = spec_file(name).read_text(encoding="utf-8")
    return text.replace("pytorch-cpu=", "pytorch-gpu=") if gpu else text


def environment_prefix(name: str) -> Path:
    """Where `install` puts the environment."""
    check_name(name)
    root = os.environ.get("SPOTCUBE_ENVS")
    if not root:
        data = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")  # noqa: PTH111 (never raises)
        root = f"{data}/spotcube/envs"
    # The name is our own, since the root may also hold the user's environments.
    return Path(root).absolute() / f"spotcube-{name}"


def is_installed(name: str, gpu: bool = False) -> bool:
    """Whether `install` has finished with today's pins. A GPU build also serves for the CPU."""
    prefix = environment_prefix(name)
    try:
        built_from = (prefix / _RECEIPT).read_text(encoding="utf-8")
    except OSError:
        return False
    return built_from in (spec_text(name, gpu), spec_text(name, gpu=True)) and (prefix / "bin" / "python").exists()


def install(name: str, gpu: bool = False) -> Path:
    """Build the environment unless it is current, and return its folder."""
    prefix = environment_prefix(name)
    if not is_installed(name, gpu):
        installer = _installer()
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with prefix.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not is_installed(name, gpu):
                _build(installer, name, gpu)
    logger.info("%s is installed in %s", name, prefix)
    return prefix


def _installer() -> str:
    for program in _INSTALLERS:
        if found := shutil.which(program):
            return found
    raise UserError("Installing an environment needs micromamba, mamba or conda, and none is on PATH. Install one.")


def _build(installer: str, name: str, gpu: bool) -> None:
    prefix = environment_prefix(name)
    logger.info("Installing %s, which takes a few minutes", name)
    (prefix / _RECEIPT).unlink(missing_ok=True)
    if prefix.exists():
        shutil.rmtree(prefix)
    variables = {key: value for key, value in os.environ.items() if key not in ("PYTHONPATH", "PYTHONHOME")}
    # conda, unlike micromamba, applies the file's own variables only after it has run pip.
    variables |= {"PIP_NO_DEPS": "1", "PIP_USER": "0", "PYTHONNOUSERSITE": "1"}
    if gpu and not shutil.which("nvidia-smi"):
        variables.setdefault("CONDA_OVERRIDE_CUDA", _ASSUMED_CUDA)
    # Installers write beside the file, and our own folder may be read-only.
    with tempfile.TemporaryDirectory() as folder:
        spec = Path(folder) / _RECEIPT
        spec.write_text(spec_text(name, gpu), encoding="utf-8")
        command = [installer, "env", "create", "--yes", "--quiet", "--prefix", str(prefix), "--file", str(spec)]
        done = subprocess.run(command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        if done.returncode:
            raise UserError(
                f"{Path(installer).name} could not build the environment '{name}' in {prefix}. Check the network and "
                f"the free disk space, then run the command again. It said:\n{done.stdout.strip()[-4000:]}"
            )
        shutil.copyfile(spec, prefix / _RECEIPT)


def runs_here(name: str) -> bool:
    """Whether this interpreter already has the environment's packages. Imports none of them."""
    check_name(name)
    if not all(importlib.util.find_spec(module) for module in PROBES[name]):
        return False
    return name not in _R_PROBES or r_version(name) is not None


@functools.cache
def r_version(name: str) -> str | None:
    """Of the environment's R package, in the R that is on PATH."""
    if name not in _R_PROBES or not (rscript := shutil.which("Rscript")):
        return None
    command = [rscript, "-e", "cat(format(packageVersion(commandArgs(TRUE))))", _R_PROBES[name]]
    done = subprocess.run(command, capture_output=True, text=True)
    return None if done.returncode else done.stdout


def is_available(name: str) -> bool:
    return is_installed(name) or runs_here(name)


def require(name: str) -> None:
    if not is_available(name):
        state = "out of date or incomplete" if environment_prefix(name).exists() else "not installed"
        raise UserError(f"The environment '{name}' is {state}. Install it with: spotcube install {name}")


def python_command(name: str) -> list[str]:
    """The start of a command that runs Python with the environment's packages, where `import spotcube` gives this one.

    It is this interpreter if `runs_here(name)`, and otherwise the installed environment's.
    """
    if runs_here(name):
        search_path = os.pathsep.join(filter(None, [str(_LAUNCHER), os.environ.get("PYTHONPATH")]))
        return ["env", f"PYTHONPATH={search_path}", sys.executable, "-P"]
    require(name)
    activate = ["bash", str(_LAUNCHER / "activate.sh"), str(environment_prefix(name))]
    return [*activate, "env", f"PYTHONPATH={_LAUNCHER}", "python", "-P"]


def spotcube_command(name: str) -> list[str]:
    """The start of a command that runs this spotcube's command line in the environment."""
    return [*python_command(name), "-m", "spotcube"]
