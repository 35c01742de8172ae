"""Finds the methods: every public module of a task's folder that declares METHOD."""

import importlib
import importlib.metadata
import pkgutil
from types import ModuleType

from spotcube import __version__
from spotcube.errors import UserError, suggest
from spotcube.methods.base import Method


def method_module(task: str, name: str) -> str:
    return f"spotcube.methods.{task}.{name}"


def method_names(task: str) -> list[str]:
    folder = importlib.import_module(f"spotcube.methods.{task}")
    return sorted(module.name for module in pkgutil.iter_modules(folder.__path__) if not module.name.startswith("_"))


def load_method(task: str, name: str) -> Method:
    names = method_names(task)
    if name.lower() not in names:
        raise UserError(f"There is no {task} method '{name}'. {suggest(name, names)}")
    return importlib.import_module(method_module(task, name.lower())).METHOD


def contract_module(task: str) -> str:
    return method_module(task, "_contract")


def load_contract(task: str) -> ModuleType:
    """What a task's methods receive and return: `method_input`, `checked_result`, `read_result`, `write_result`."""
    return importlib.import_module(contract_module(task))


def package_version(method: Method) -> str:
    """Known only inside the method's environment."""
    if method.version:
        return method.version()
    return __version__ if method.package == "spotcube" else importlib.metadata.version(method.package)
