"""Typed options: the base of params, simulator options and method settings."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from spotcube.errors import UserError, suggest

Item = TypeVar("Item")


def _split_commas(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return value if isinstance(value, list | tuple) else [value]


CommaList = Annotated[list[Item], BeforeValidator(_split_commas)]
# A name that the user gives to something, and that becomes a file's.
FileName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.=+-]{0,99}$")]


class Options(BaseModel):
    """Values may arrive as text, as on a command line. An unknown name is an error."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
    )

    @classmethod
    def parse(cls, values: Mapping[str, Any], prefix: str = "") -> Self:
        """Check `values`, or raise a UserError that lists every mistake. `prefix` goes before each name."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise UserError(*(_explain(cls, detail, prefix) for detail in error.errors())) from None


def limits_of(field: FieldInfo) -> str:
    """The largest value, and for a list the most values, as sentences."""
    # A list's items have their own limit.
    items = [extra for item in get_args(field.annotation) for extra in get_args(item) if isinstance(extra, FieldInfo)]
    rules = [rule for each in (field, *items) for rule in each.metadata]
    largest = [f" {'Each at' if items else 'At'} most {rule.le:,}." for rule in rules if getattr(rule, "le", 0) > 1]
    return "".join(largest + [f" Up to {rule.max_length} values." for rule in rules if hasattr(rule, "max_length")])


def paths_within(value: Any) -> list[Path]:
    """The files and folders that options name, however deep."""
    if isinstance(value, Options):
        return paths_within([inner for _, inner in value])
    if isinstance(value, list | tuple):
        return [path for inner in value for path in paths_within(inner)]
    return [value] if isinstance(value, Path) else []


def _nested_options(annotation: Any) -> Iterator[type[Options]]:
    """The Options classes within a type such as `list[Shape] | None`."""
    if isinstance(annotation, type) and issubclass(annotation, Options):
        yield annotation
    for argument in get_args(annotation):
        yield from _nested_options(argument)


def _names_at(root: type[Options], path: Sequence[str | int]) -> list[str]:
    models = [root]
    for step in path:
        fields = [model.model_fields[step] for model in models if isinstance(step, str) and step in model.model_fields]
        models = [nested for field in fields for nested in _nested_options(field.annotation)] or models
    return [field.alias or name for model in models for name, field in model.model_fields.items()]


def _explain(root: type[Options], detail: ErrorDetails, prefix: str) -> str:
    name = (prefix + ".".join(str(step) for step in detail["loc"])).rstrip(". ")
    given = detail["input"]
    match detail["type"]:
        case "extra_forbidden":
            return f"{name}: unknown name. {suggest(str(detail['loc'][-1]), _names_at(root, detail['loc'][:-1]))}"
        case "missing":
            return f"{name}: required, but not given."
        case "literal_error":
            choices = detail["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
            return f"{name}: {given!r} is not a choice. {suggest(str(given), choices)}"
        case "value_error":
            reason = str(detail["ctx"]["error"])
            return f"{name}: {reason}" if name else reason
        case "less_than_equal":
            return f"{name}: may be at most {detail['ctx']['le']:,}; got {given!r}."
        case _:
            return f"{name}: {detail['msg'][0].lower()}{detail['msg'][1:]}; got {given!r}."
