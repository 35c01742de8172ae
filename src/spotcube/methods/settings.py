"""A method's settings, from a map or from Spotless' flag strings."""

import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from spotcube.errors import Mistakes, UserError, suggest
from spotcube.methods.base import Method
from spotcube.options import Options

Given = str | Mapping[str, Any]

_FLAG = re.compile(r"--?[A-Za-z]")


def resolve_settings(method: Method, *layers: Given | None, preset: str | None = None, where: str = "") -> Options:
    """The method's defaults, then its preset, then each layer. `where` names the layers in messages."""
    where = where or method.name
    values = dict(method.presets.get(preset or "", {}))
    mistakes = Mistakes()
    for layer in filter(None, layers):
        with mistakes.gather():
            values |= _named_values(method, layer, where)
    with mistakes.gather():
        settings = method.settings.parse(values, f"{where}.")
    mistakes.raise_any()
    return settings


def setting_name(method: Method, spelling: str, step: str | None = None) -> str:
    """The setting that a flag or a key stands for. An unknown one comes back as it is, for the parser to refuse."""
    flags = method.flags.get(step, {}) if step else method.flags
    if isinstance(flags, Mapping) and isinstance(name := flags.get(spelling), str):
        return name
    plain = re.sub(r"[.-]", "_", spelling.lstrip("-")).lower()
    known = {name.lower(): name for name in method.settings.model_fields}
    return known.get(f"{step}_{plain}", known.get(plain, plain))


def _named_values(method: Method, given: Given, where: str, step: str | None = None) -> dict[str, Any]:
    steps = [name for name, flags in method.flags.items() if isinstance(flags, Mapping)]
    values: dict[str, Any] = {}
    for spelling, value in _split_flags(given, where) if isinstance(given, str) else given.items():
        if step is None and spelling in steps and isinstance(value, str | Mapping):
            values |= _named_values(method, value, f"{where}.{spelling}", spelling)
        elif step is None and any(spelling in method.flags[name] for name in steps):
            choices = suggest(spelling, method.settings.model_fields)
            raise UserError(f"{where}: put {spelling} under {' or '.join(steps)}, or name the setting. {choices}")
        elif (name := setting_name(method, spelling, step)) in values:
            raise UserError(f"{where}: {name} is given twice.")
        else:
            values[name] = value
    return values


def _split_flags(text: str, where: str) -> Iterator[tuple[str, Any]]:
    """`--name value`, `--name=value`, `--name` and several values for a list, or `--name` alone for true."""
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise UserError(f"{where}: {str(error).lower()} in {text!r}.") from None
    while words:
        flag, equals, value = (word := words.pop(0)).partition("=")
        if not _FLAG.match(flag):
            raise UserError(f"{where}: '{word}' is not a flag. Write settings as --name value.")
        values = [value] if equals else []
        while words and not _FLAG.match(words[0]):
            values.append(words.pop(0))
        yield flag, values if len(values) > 1 else values[0] if values else True
