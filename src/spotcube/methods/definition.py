"""How a user declares a method of their own: a YAML file that names a command, in any language."""

import re
import shlex
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, create_model, field_validator, model_validator

from spotcube.errors import UserError, suggest
from spotcube.io.params_file import read_params_file
from spotcube.methods.base import Method, Share
from spotcube.options import FileName, Options

PLACEHOLDER = re.compile(r"\{(\w+)\}")
_SUPPLIED = ("reference", "slide", "output", "seed", "cpus", "gpu")


class Definition(Options):
    name: FileName
    command: list[str] = Field(min_length=1)
    share: Share = "score"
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

    def as_method(self) -> Method:
        fields: dict[str, Any] = {name: (str, default) for name, default in self.settings.items()}
        return Method(
            name=self.name,
            task=self.task,
            implementation="user",
            share=self.share if self.task == "deconvolution" else None,
            citation=self.citation,
            fit=_has_no_model,
            settings=create_model("Settings", __base__=Options, **fields),
            needs_coordinates=self.needs_coordinates,
            uses_gpu=self.uses_gpu,
        )


def _has_no_model(*arguments: object) -> None:
    raise TypeError("a user's method runs as a command")


def read_definition(path: Path) -> Definition:
    """`files` comes back with the words of the command that name files beside the YAML, which are copied with it."""
    definition = Definition.parse(read_params_file(path), f"{path}: ")
    for name in definition.files:
        if not _lies_beside(path, name):
            raise UserError(f"{path}: files lists '{name}', which is not in the folder of that file, or below it.")
    scripts = [word for word in definition.command if _lies_beside(path, word) and (path.parent / word).is_file()]
    return definition.model_copy(update={"files": sorted({*definition.files, *scripts})})


def _lies_beside(path: Path, name: str) -> bool:
    relative = Path(name)
    plain = relative.parts and not relative.is_absolute() and ".." not in relative.parts and len(name) < 255
    return bool(plain) and (path.parent / relative).exists()
