"""Fingerprints of code and of files, so that a resumed run repeats exactly the jobs whose inputs changed."""

import ast
import functools
import hashlib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).resolve().parents[1]


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def content_digest(path: Path) -> str:
    """Of a file's bytes, or of a folder's names and files."""
    if path.is_dir():
        return digest([(child.name, content_digest(child)) for child in sorted(path.iterdir()) if child.exists()])
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def code_digest(modules: Iterable[str]) -> str:
    """Of these modules, and of all of ours that they import, however indirectly."""
    found: dict[str, str] = {}
    waiting = list(modules)
    while waiting:
        if (module := waiting.pop()) not in found and (source := _source(module)):
            found[module], imported = _read_module(source)
            waiting += imported
    return digest(found)


def _source(module: str) -> Path | None:
    package, *parts = module.split(".")
    stem = _PACKAGE.joinpath(*parts)
    candidates = [stem / "__init__.py", stem.with_suffix(".py")] if package == _PACKAGE.name else []
    return next((path for path in candidates if path.is_file()), None)


@functools.cache
def _read_module(source: Path) -> tuple[str, list[str]]:
    text = source.read_text(encoding="utf-8")
    # A script in another language counts as part of the module beside it that names it.
    scripts = [path for path in sorted(source.parent.glob("*.*")) if path.suffix != ".py" and path.name in text]
    return digest(text, [content_digest(path) for path in scripts]), list(_imports(ast.parse(text)))


def _imports(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
