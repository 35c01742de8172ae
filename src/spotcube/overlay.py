"""Lays one set of nested params over another."""

from collections.abc import Mapping
from typing import Any


def overlay(base: Mapping[str, Any], top: Mapping[str, Any]) -> dict[str, Any]:
    """A name such as `synthspot.reps` in `top` stands for a nested one."""
    merged = dict(base)
    for dotted, value in top.items():
        name, dot, rest = str(dotted).partition(".")
        value = {rest: value} if dot else value
        if dot or (isinstance(value, Mapping) and isinstance(merged.get(name), Mapping)):
            below = merged.get(name)
            value = overlay(below if isinstance(below, Mapping) else {}, value) if dot else merge(merged[name], value)
        merged[name] = value
    return merged


def merge(base: Mapping[str, Any], top: Mapping[str, Any]) -> dict[str, Any]:
    """Below the top level a key may be a label, so its dots are its own."""
    both = [key for key in top if isinstance(base.get(key), Mapping) and isinstance(top[key], Mapping)]
    return {**base, **top, **{key: merge(base[key], top[key]) for key in both}}
