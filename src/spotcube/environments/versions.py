"""The versions of the packages that a job would run with, as they are installed now."""

import functools
import importlib.metadata
import re
from collections.abc import Iterable

from spotcube.environments import manager


def installed_versions(environment: str, imported: Iterable[str]) -> list[str]:
    """Of the whole environment if it is one of ours; else of the `imported` packages and all that they require."""
    if not manager.runs_here(environment):
        prefix = manager.environment_prefix(environment)
        records = ("conda-meta/*.json", "lib/python3*/site-packages/*.dist-info")
        return sorted({path.name for pattern in records for path in prefix.glob(pattern)})
    found: dict[str, str] = {}
    waiting = [name for package in {*imported, *manager.PROBES[environment]} for name in _providers().get(package, [])]
    while waiting:
        if (name := waiting.pop()) not in found:
            found[name], required = _distribution(name)
            waiting += required
    return [*sorted(f"{name} {version}" for name, version in found.items()), manager.r_version(environment) or ""]


_providers = functools.cache(importlib.metadata.packages_distributions)


@functools.cache
def _distribution(name: str) -> tuple[str, list[str]]:
    """Its version, and the names of those that it requires."""
    try:
        metadata = importlib.metadata.metadata(name)
    except importlib.metadata.PackageNotFoundError:
        return "", []
    lines = [line for line in metadata.get_all("Requires-Dist", []) if not re.search(r"extra *==", line)]
    return metadata["Version"], [re.split(r"[^\w.-]", line)[0] for line in lines]
