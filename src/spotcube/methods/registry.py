"""Finds the methods: every public module of a task's folder, which declares METHOD."""

import importlib
import importlib.metadata
import pkgutil
from dataclasses import dataclass
from types import ModuleType

from spotcube import __version__
from spotcube.errors import UserError, suggest
from spotcube.methods.base import Contract, Method, Share


@dataclass(frozen=True)
class Conversion:
    """Adding `suffix` to the name of a method that gives `share` has `module` convert its estimates."""

    suffix: str
    module: ModuleType
    share: Share
    words: str
    """That share, for a message."""


@dataclass(frozen=True)
class MethodSet:
    """The methods of one task, which lie in the folder of its name."""

    task: str
    contract: Contract
    defaults: tuple[str, ...]
    default_share: Share | None = None
    """What a user's own method gives unless it says, in a task whose estimates are shares."""
    conversions: tuple[Conversion, ...] = ()


def method_names(task: str) -> list[str]:
    folder = importlib.import_module(f"{__package__}.{task}")
    return sorted(module.name for module in pkgutil.iter_modules(folder.__path__) if not module.name.startswith("_"))


def load_module(task: str, name: str) -> ModuleType:
    names = method_names(task)
    if name.lower() not in names:
        raise UserError(f"There is no {task} method '{name}'. {suggest(name, names)}")
    return importlib.import_module(f"{__package__}.{task}.{name.lower()}")


def load_method(task: str, name: str) -> Method:
    return load_module(task, name).METHOD


def short_name(module: ModuleType) -> str:
    """It names a method's random streams, so that its variants share them."""
    return module.__name__.rpartition(".")[2]


def package_version(method: Method) -> str:
    """Known only inside the method's environment."""
    if method.version:
        return method.version()
    return __version__ if method.package == "spotcube" else importlib.metadata.version(method.package)
