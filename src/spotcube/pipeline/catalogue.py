"""The methods of a run: ours, their variants and grids, and users' own, each with its settings resolved."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from spotcube.errors import Mistakes, UserError, listing, suggest
from spotcube.limits import MOST_GRID_POINTS
from spotcube.methods.base import Method
from spotcube.methods.definition import read_definition, with_named_files
from spotcube.methods.registry import MethodSet, load_module, method_names
from spotcube.methods.settings import Given, resolve_settings, setting_name
from spotcube.pipeline.chosen_method import ChosenMethod
from spotcube.pipeline.params.common import MethodParams


def choose_methods(
    available: MethodSet, params: MethodParams, defaults: Sequence[str] = (), preset: str | None = None
) -> list[ChosenMethod]:
    """Those that are ranked. What they are made from is among their members, whether it is ranked or not."""
    mistakes = Mistakes()
    catalogue = _Catalogue(available, params, params.preset or preset, mistakes)
    asked = params.methods or defaults or available.defaults
    names = [each for name in asked for each in (method_names(available.task) if name.lower() == "all" else [name])]
    chosen: dict[str, ChosenMethod] = {}
    for name in [*names, *catalogue.own, *catalogue.variants]:
        with mistakes.gather():
            found = catalogue.find(name)
            chosen[found.name] = found
    for name in params.deconv_args:
        with mistakes.gather():
            catalogue.find(name, "deconv_args")
    mistakes.raise_any()
    return list(chosen.values())


def find_repeats(choices: list[list[ChosenMethod]]) -> dict[str, str]:
    """The methods that are an earlier one under another name, in each of the choices, and that one's name."""
    names = [chosen.name for chosen in choices[0]]
    recipes = [[chosen.recipe for chosen in versions] for versions in zip(*choices, strict=True)]
    firsts = {name: names[recipes.index(recipe)] for name, recipe in zip(names, recipes, strict=True)}
    return {name: first for name, first in firsts.items() if name != first}


class _Catalogue:
    """Everything that can be named in a run. Names match in any letter case."""

    def __init__(self, available: MethodSet, params: MethodParams, preset: str | None, mistakes: Mistakes) -> None:
        self.available, self.task, self.preset = available, available.task, preset
        self.given = {name.lower(): given for name, given in params.deconv_args.items()}
        self.own: dict[str, Path] = {}
        # By name: the method that is varied, its settings, and the param that declares it.
        self.variants: dict[str, tuple[str, Given, str]] = {}
        for path in params.method_files:
            with mistakes.gather():
                self.own[self._new_name(read_definition(path).name, str(path))] = path
        for name, variant in params.variants.items():
            with mistakes.gather():
                self.variants[self._new_name(name, "variants")] = (
                    variant.method,
                    variant.args,
                    f"variants.{name}.args",
                )
        n_points = sum(prod(map(len, grid.values())) for grid in params.grids.values())
        if n_points > MOST_GRID_POINTS:
            raise UserError(f"grids: these have {n_points:,} combinations. Give at most {MOST_GRID_POINTS:,}.")
        for method, grid in params.grids.items():
            with mistakes.gather():
                for name, settings in _grid_points(self._base(method, "grids").method, grid):
                    self.variants[self._new_name(name, "grids")] = (method, settings, f"grids.{method}")

    def find(self, asked: str, where: str = "methods") -> ChosenMethod:
        known = self._known()
        name = known.get(asked.lower())
        if name in self.variants:
            method, settings, where = self.variants[name]
            return self._settled(replace(self._base(method, where), name=name), settings, where)
        if name is not None:
            return self._settled(self._base(name, where))
        for conversion in self.available.conversions:
            if (stem := asked.lower().removesuffix(conversion.suffix)) in known:
                member = self.find(stem)
                if member.method.share != conversion.share:
                    raise UserError(f"{where}: {member.name} does not give {conversion.words}, so there is no {asked}.")
                name = member.name + conversion.suffix
                method_of_name = replace(
                    conversion.module.METHOD, name=name, implementation=member.method.implementation
                )
                return self._settled(ChosenMethod(name, method_of_name, conversion.module, members=(member,)))
        raise UserError(f"{where}: there is no {self.task} method '{asked}'. {suggest(asked, known.values())}")

    def _known(self) -> dict[str, str]:
        return {name.lower(): name for name in [*method_names(self.task), *self.own, *self.variants]}

    def _new_name(self, name: str, where: str) -> str:
        suffixes = tuple(conversion.suffix for conversion in self.available.conversions)
        if name.lower() in [*self._known(), "all"] or name.lower().endswith(suffixes):
            ending = f", not ending in {listing(suffixes)}" if suffixes else ""
            raise UserError(f"{where}: the name '{name}' is taken. Choose another{ending}.")
        return name

    def _base(self, asked: str, where: str) -> ChosenMethod:
        """A method that is not a variant, before its settings are resolved."""
        known = {key: name for key, name in self._known().items() if name not in self.variants}
        if (name := known.get(asked.lower())) is None:
            raise UserError(f"{where}: there is no {self.task} method '{asked}'. {suggest(asked, known.values())}")
        if path := self.own.get(name):
            definition = read_definition(path)
            if definition.task != self.task:
                raise UserError(f"{path}: the method is for {definition.task}, but the run's task is {self.task}.")
            return ChosenMethod(
                name, definition.as_method(self.available.default_share), definition=definition, home=path.parent
            )
        module = load_module(self.task, name)
        return ChosenMethod(name, module.METHOD, module, members=tuple(map(self.find, module.METHOD.members)))

    def _settled(self, chosen: ChosenMethod, own: Given | None = None, where: str = "") -> ChosenMethod:
        method = chosen.method
        common = self.given.get(method.name.lower())
        settings = resolve_settings(method, common, preset=self.preset, where=f"deconv_args.{method.name}")
        if own is not None:
            layers = [common, own, self.given.get(chosen.name.lower())]
            settings = resolve_settings(method, *layers, preset=self.preset, where=where)
        definition = chosen.definition and with_named_files(chosen.definition, chosen.home, settings.model_dump())
        return replace(chosen, settings=settings, definition=definition)


def _grid_points(method: Method, grid: Mapping[str, list[Any]]) -> Iterator[tuple[str, dict[str, Any]]]:
    for values in product(*grid.values()):
        settings = {setting_name(method, key): value for key, value in zip(grid, values, strict=True)}
        name = "+".join([method.name, *(f"{key}={value}" for key, value in settings.items())])
        # The name becomes a file's.
        yield re.sub(r"[^A-Za-z0-9_.=+-]", "_", name)[:200], settings
