"""Params on the command line, in the form that Nextflow takes them: --name value, --name=value, --a.b value."""

import argparse
import re
import textwrap
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from spotcube.errors import UserError
from spotcube.overlay import overlay

if TYPE_CHECKING:
    from spotcube.pipeline.params.schema import Described

# A value such as "--epochs 5" has a space before any equals sign, so it is not taken for a name.
_NAME = re.compile(r"--([A-Za-z_][^\s=]*)(?:=(.*))?", re.DOTALL)


def accept_params(parser: argparse.ArgumentParser, describe: Callable[[], Iterable["Described"]]) -> None:
    """Have `parser` leave the words that it does not know in `words`, and list these params in its help.

    They are described only then, since that imports all that they belong to.
    """
    usual_help = parser.format_help

    def format_help() -> str:
        lines = [usual_help(), "params:"]
        for param in describe():
            meaning = param.meaning.replace("`", "") + (f" [{param.default}]" if param.default else "")
            lines += [f"  --{param.name}", textwrap.indent(textwrap.fill(meaning, 102), " " * 8)]
        return "\n".join(lines) + "\n"

    parser.format_help = format_help  # type: ignore[method-assign]
    parser.set_defaults(words=[])


def read_words(words: list[str]) -> dict[str, Any]:
    """Nested params. A name with no value is true."""
    params: dict[str, Any] = {}
    words, name = list(words), None
    while words:
        if not (named := _NAME.fullmatch(word := words.pop(0))):
            after = f" after --{name}. A glob or a text with spaces needs quotes" if name else ""
            raise UserError(f"Unexpected '{word}'{after}. Give params as --name value.")
        name, value = named.groups()
        if value is None:
            value = words.pop(0) if words and not _NAME.fullmatch(words[0]) else True
        params = overlay(params, {name: value})
    return params
