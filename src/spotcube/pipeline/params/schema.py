"""The params as help text, as a table for the docs, and as nextflow_schema.json."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from spotcube.options import Options, limits_of


@dataclass(frozen=True)
class Described:
    name: str
    default: str
    meaning: str


def describe(options: type[Options], prefix: str = "") -> Iterator[Described]:
    """Every option by its dotted name. A group that is annotated "summary" gets one line."""
    for name, field in options.model_fields.items():
        name = prefix + (field.alias or name)
        kind = field.annotation
        if isinstance(kind, type) and issubclass(kind, Options) and "summary" not in field.metadata:
            yield from describe(kind, f"{name}.")
            continue
        choices = ", ".join(f"`{choice}`" for choice in _choices(field.annotation))
        meaning = " ".join((field.description or "").split()) + (f" One of {choices}." if choices else "")
        meaning += limits_of(field)
        default = None if field.is_required() else field.get_default(call_default_factory=True, validated_data={})
        yield Described(name, _as_typed(default), meaning)


def markdown_table(options: type[Options], first_column: str) -> str:
    rows = [
        f"| `{row.name}` | {f'`{row.default}`' if row.default else ''} | {row.meaning.replace('|', '/')} |"
        for row in describe(options)
    ]
    return "\n".join([f"| {first_column} | default | meaning |", "|---|---|---|", *rows]) + "\n"


def nextflow_schema(params: type[Options]) -> str:
    header = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "spotcube",
        "description": "Simulate spatial transcriptomics data with known truth, and find out which method to trust",
    }
    schema = params.model_json_schema()
    return json.dumps(header | schema | header, indent=2) + "\n"


def _choices(annotation: Any) -> list[Any]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for argument in get_args(annotation) for choice in _choices(argument)]


def _as_typed(value: Any) -> str:
    if value is None or isinstance(value, Options) or value in ([], {}, ()):
        return ""
    if isinstance(value, list | tuple):
        return ",".join(map(_as_typed, value))
    return str(value) if isinstance(value, str | Path) else json.dumps(value, default=str)
