"""One row of a ranking: a method with its settings, under a name."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType

from spotcube.methods.base import Method, NoSettings
from spotcube.methods.definition import Definition
from spotcube.options import Options


@dataclass(frozen=True)
class ChosenMethod:
    name: str
    method: Method
    # The module that declares the method; for a user's own, `definition` and its folder instead.
    module: ModuleType | None = None
    definition: Definition | None = None
    home: Path = Path()
    settings: Options = field(default_factory=NoSettings)
    # The methods whose results this one is made from.
    members: tuple["ChosenMethod", ...] = ()

    @property
    def recipe(self) -> tuple[object, ...]:
        """Methods with equal recipes give the same results, whatever their names."""
        return self.module or self.method.name, self.settings.model_dump(), [each.recipe for each in self.members]

    def with_members(self) -> Iterator["ChosenMethod"]:
        """Members come before what is made from them."""
        for member in self.members:
            yield from member.with_members()
        yield self
