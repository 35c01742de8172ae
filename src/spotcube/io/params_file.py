"""Params files, in YAML or JSON."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from spotcube.io.contents import InputError
from spotcube.io.files import MAX_PARAMS_BYTES, check_file
from spotcube.io.text_tables import open_text

_MERGE = "tag:yaml.org,2002:merge"


class _TextLoader(yaml.SafeLoader):
    """Leaves values as text, since YAML would make 7 of the label `007` and false of `NO`. Options gives the types."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.tag != _MERGE:
                if key.value in seen:
                    raise InputError(f"line {key.start_mark.line + 1}: '{key.value}' is given twice. Keep one.")
                seen.add(key.value)
                key.tag = self.DEFAULT_SCALAR_TAG
        return super().construct_mapping(node, deep)


_TextLoader.add_implicit_resolver("tag:yaml.org,2002:null", re.compile(r"^(?:~|null|Null|NULL|)$"), [*"~nN", ""])
_TextLoader.add_implicit_resolver(_MERGE, re.compile(r"^<<$"), ["<"])


def read_params_file(path: Path) -> dict[str, Any]:
    path = Path(path)
    check_file(path, MAX_PARAMS_BYTES)
    with open_text(path) as file:
        text = file.read(MAX_PARAMS_BYTES + 1)
        if len(text) > MAX_PARAMS_BYTES:
            raise InputError(f"is too large for a params file: the limit is {MAX_PARAMS_BYTES:,} bytes.")
        try:
            params = _from_json(text) if ".json" in path.name.lower() else _from_yaml(text)
        except RecursionError:
            raise InputError("is nested too deeply to be a params file.") from None
        if not isinstance(params, dict):
            raise InputError("holds no params. Write one `name: value` per line, or a JSON object.")
    return params


def _from_json(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise InputError(f"is not valid JSON: line {error.lineno}, column {error.colno}: {error.msg}.") from None


def _without_repeats(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    found = {}
    for name, value in pairs:
        if name in found:
            raise InputError(f"'{name}' is given twice. Keep one.")
        found[name] = value
    return found


def _from_yaml(text: str) -> Any:
    try:
        params = yaml.load(text, _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise InputError(
            f"is not valid YAML: {line}{error.problem}. Write `name: value` lines, indent with spaces,"
            " start a title with #, and quote a value that starts with * or holds a colon."
        ) from None
    except yaml.YAMLError as error:
        raise InputError(f"is not valid YAML: {str(error).splitlines()[0]}.") from None
    return {} if params is None else params
