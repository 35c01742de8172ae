"""Imports a package without the libraries that only its plots, readers and clusterings use."""

import importlib
import sys
from types import ModuleType
from typing import Any


class _Absent(ModuleType):
    def __getattr__(self, name: str) -> ModuleType | None:
        """Any name can be imported from it, and none can be called."""
        if name.startswith("__"):
            raise AttributeError(name)
        return sys.modules.get(f"{self.__name__}.{name}")


def import_without(package: str, *unused: str) -> Any:
    """The environment can then do without `unused`. Name each submodule that the package imports, and its parents."""
    absent = [name for name in unused if name not in sys.modules]
    sys.modules.update({name: _Absent(name) for name in absent})
    try:
        return importlib.import_module(package)
    finally:
        for name in absent:
            del sys.modules[name]
