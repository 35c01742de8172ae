"""The entrants of a run: methods, their variants and grids, and users' own, each with its settings resolved."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from spotcube.errors import Problems, UserError, suggest
from spotcube.limits import MOST_GRID_POINTS
from spotcube.methods.base import Method
from spotcube.methods.deconvolution import _conversion
from spotcube.methods.definition import read_definition
from spotcube.methods.registry import load_method, method_names
from spotcube.methods.settings import Given, resolve_settings, setting_name
from spotcube.pipeline.entrant import Entrant
from spotcube.pipeline.params import Params
from spotcube.pipeline.tasks import METHODS_TO_RECOMMEND, TASKS


def choose_entrants(params: Params, preset: str | None = None) -> list[Entrant]:
    """Those that are ranked. What they are made from is among their members, whether it is ranked or not."""
    problems = Problems()
    catalogue = _Catalogue(params, params.preset or preset, problems)
    asked = params.methods or (
        METHODS_TO_RECOMMEND if params.mode == "recommend" else TASKS[params.task].default_methods
    )
    builtin = method_names(params.task)
    names = [each for name in asked for each in (builtin if name.lower() == "all" else [name])]
    chosen: dict[str, Entrant] = {}
    for name in [*names, *catalogue.own, *catalogue.variants]:
        with problems.gather():
            entrant = catalogue.entrant(name)
            chosen[entrant.name] = entrant
    for name in params.deconv_args:
        with problems.gather():
            catalogue.entrant(name, "deconv_args")
    problems.raise_any()
    return list(chosen.values())


def find_repeats(params: Params, presets: Iterable[str | None]) -> dict[str, str]:
    """The entrants that are an earlier one under another name, with each of the presets, and that one's name."""
    chosen = [choose_entrants(params, preset) for preset in presets]
    names = [entrant.name for entrant in chosen[0]]
    recipes = [[entrant.recipe for entrant in versions] for versions in zip(*chosen, strict=True)]
    firsts = {name: names[recipes.index(recipe)] for name, recipe in zip(names, recipes, strict=True)}
    return {name: first for name, first in firsts.items() if name != first}


class _Catalogue:
    """Everything that can be named in a run. Names match in any letter case."""

    def __init__(self, params: Params, preset: str | None, problems: Problems) -> None:
        self.task, self.preset = params.task, preset
        self.given = {name.lower(): given for name, given in params.deconv_args.items()}
        self.own: dict[str, Path] = {}
        # By name: the method that is varied, its settings, and the param that declares it.
        self.variants: dict[str, tuple[str, Given, str]] = {}
        for path in params.method_files:
            with problems.gather():
                self.own[self._new_name(read_definition(path).name, str(path))] = path
        for name, variant in params.variants.items():
            with problems.gather():
                self.variants[self._new_name(name, "variants")] = (
                    variant.method,
                    variant.args,
                    f"variants.{name}.args",
                )
        n_points = sum(prod(map(len, grid.values())) for grid in params.grids.values())
        if n_points > MOST_GRID_POINTS:
            raise UserError(f"grids: these have {n_points:,} combinations. Give at most {MOST_GRID_POINTS:,}.")
        for method, grid in params.grids.items():
            with problems.gather():
                for name, settings in _grid_points(self._base(method, "grids").method, grid):
                    self.variants[self._new_name(name, "grids")] = (method, settings, f"grids.{method}")

    def entrant(self, asked: str, where: str = "methods") -> Entrant:
        known = self._known()
        name = known.get(asked.lower())
        if name in self.variants:
            method, settings, where = self.variants[name]
            return self._settled(replace(self._base(method, where), name=name), settings, where)
        if name is not None:
            return self._settled(self._base(name, where))
        if asked.lower().endswith(_conversion.SUFFIX) and asked.lower().removesuffix(_conversion.SUFFIX) in known:
            member = self.entrant(asked[: -len(_conversion.SUFFIX)])
            if member.method.share != "rna":
                raise UserError(f"{where}: {member.name} does not give shares of RNA, so there is no {asked}.")
            name = member.name + _conversion.SUFFIX
            method_of_name = replace(_conversion.METHOD, name=name, implementation=member.method.implementation)
            return self._settled(Entrant(name, method_of_name, "_conversion", members=(member,)))
        raise UserError(f"{where}: there is no {self.task} method '{asked}'. {suggest(asked, known.values())}")

    def _known(self) -> dict[str, str]:
        return {name.lower(): name for name in [*method_names(self.task), *self.own, *self.variants]}

    def _new_name(self, name: str, where: str) -> str:
        if name.lower() in [*self._known(), "all"] or name.lower().endswith(_conversion.SUFFIX):
            raise UserError(f"{where}: the name '{name}' is taken. Choose another, not ending in {_conversion.SUFFIX}.")
        return name

    def _base(self, asked: str, where: str) -> Entrant:
        """A method that is not a variant, before its settings are resolved."""
        known = {key: name for key, name in self._known().items() if name not in self.variants}
        if (name := known.get(asked.lower())) is None:
            raise UserError(f"{where}: there is no {self.task} method '{asked}'. {suggest(asked, known.values())}")
        if path := self.own.get(name):
            definition = read_definition(path)
            if definition.task != self.task:
                raise UserError(f"{path}: the method is for {definition.task}, but the run's task is {self.task}.")
            return Entrant(name, definition.as_method(), definition=definition, home=path.parent)
        method = load_method(self.task, name)
        return Entrant(name, method, name, members=tuple(self.entrant(member) for member in method.members))

    def _settled(self, entrant: Entrant, own: Given | None = None, where: str = "") -> Entrant:
        method = entrant.method
        common = self.given.get(method.name.lower())
        settings = resolve_settings(method, common, preset=self.preset, where=f"deconv_args.{method.name}")
        if own is not None:
            layers = [common, own, self.given.get(entrant.name.lower())]
            settings = resolve_settings(method, *layers, preset=self.preset, where=where)
        return replace(entrant, settings=settings)


def _grid_points(method: Method, grid: Mapping[str, list[Any]]) -> Iterator[tuple[str, dict[str, Any]]]:
    for values in product(*grid.values()):
        settings = {setting_name(method, key): value for key, value in zip(grid, values, strict=True)}
        name = "+".join([method.name, *(f"{key}={value}" for key, value in settings.items())])
        # The name becomes a file's.
        yield re.sub(r"[^A-Za-z0-9_.=+-]", "_", name)[:200], settings
