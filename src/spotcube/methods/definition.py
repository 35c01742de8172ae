"""How a user declares a method of their own: a YAML file that names a command, in any language."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, create_model, field_validator, model_validator

from spotcube.errors import UserError, suggest
from spotcube.io.params_file import read_params_file
from spotcube.methods.base import Method, Share
from spotcube.methods.resources import Resources
from spotcube.options import FileName, Options

PLACEHOLDER = re.compile(r"\{(\w+)\}")
_SUPPLIED = ("reference", "slide", "output", "seed", "cpus", "gpu")


class Definition(Resources):
    name: FileName
    command: list[str] = Field(min_length=1)
    share: Share | None = None
    task: str = "deconvolution"
    format: Literal["h5ad", "mtx"] = "h5ad"
    files: list[str] = Field(default_factory=list)
    settings: dict[str, str] = Field(default_factory=dict)
    container: str | None = Field(None, pattern=r"^[\w./][\w./:@+-]*$")
    needs_coordinates: bool = False
    uses_gpu: bool = False
    version: str = ""
    citation: str = ""

    @field_validator("command", mode="before")
    @classmethod
    def _words(cls, command: Any) -> Any:
        return shlex.split(command) if isinstance(command, str) else command

    @model_validator(mode="after")
    def _known_placeholders(self) -> Self:
        if bad := [name for name in self.settings if not re.fullmatch(r"[a-z]\w*", name) or name in _SUPPLIED]:
            raise ValueError(
                f"'{bad[0]}' cannot name a setting. Use a lower-case word other than {', '.join(_SUPPLIED)}."
            )
        used = {name for word in self.command for name in PLACEHOLDER.findall(word)}
        if unknown := sorted(used - {*_SUPPLIED, *self.settings}):
            raise ValueError(
                f"the command has an unknown {{{unknown[0]}}}. {suggest(unknown[0], [*_SUPPLIED, *self.settings])}"
            )
        if unused := sorted({"slide", "output", *self.settings} - used):
            raise ValueError(f"the command must use {{{unused[0]}}}.")
        return self

    def as_method(self, default_share: Share | None) -> Method:
        fields: dict[str, Any] = {name: (str, default) for name, default in self.settings.items()}
        return Method(
            name=self.name,
            task=self.task,
            implementation="user",
            share=(self.share or default_share) if default_share else None,
            citation=self.citation,
            fit=_has_no_model,
            settings=create_model("Settings", __base__=Options, **fields),
            needs_coordinates=self.needs_coordinates,
            uses_gpu=self.uses_gpu,
            resources=Resources(cpus=self.cpus, memory=self.memory, time=self.time),
        )


def _has_no_model(*arguments: object) -> None:
    raise TypeError("a user's method runs as a command")


def read_definition(path: Path) -> Definition:
    definition = Definition.parse(read_params_file(path), f"{path}: ")
    for name in definition.files:
        if not _lies_in(path.parent, name):
            raise UserError(f"{path}: files lists '{name}', which is not in the folder of that file, or below it.")
    return definition


def with_named_files(definition: Definition, home: Path, settings: Mapping[str, str]) -> Definition:
    """`files` gains those beside the YAML that the command or a setting names, so that they are copied too."""
    named = [word for word in _words(definition, settings) if _lies_in(home, word) and (home / word).is_file()]
    return definition.model_copy(update={"files": sorted({*definition.files, *named})})


def named_paths(definition: Definition, settings: Mapping[str, str]) -> list[Path]:
    """What the command may read where it lies: its program or image, and each absolute path that it is given."""
    program = definition.container or shutil.which(definition.command[0]) or ""
    words = [os.path.expanduser(word) for word in [program, *_words(definition, settings)]]  # noqa: PTH111 (never raises)
    paths = [
        Path(word) for word in dict.fromkeys(words) if word.startswith("/") and word.strip("/") and _can_read(word)
    ]
    return [path for path in paths if path.is_file() or path.is_dir()]


def _words(definition: Definition, settings: Mapping[str, str]) -> list[str]:
    """Whatever might be a path: each word with its settings filled in, and the parts of such as `--model=a,b`."""
    filled = [PLACEHOLDER.sub(lambda found: settings.get(found[1], found[0]), word) for word in definition.command]
    return [part for word in filled for part in (word, word.partition("=")[2], *re.split(r"""[\s=,"'()]+""", word))]


def _can_read(path: str | Path) -> bool:
    return "\0" not in str(path) and os.access(path, os.R_OK)


def _lies_in(home: Path, name: str) -> bool:
    relative = Path(name)
    return bool(relative.parts) and not relative.is_absolute() and ".." not in relative.parts and _can_read(home / name)
