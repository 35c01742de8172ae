"""Adapts a package from outside, for as long as one of its functions runs."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def replacing(owner: object, **attributes: object) -> Iterator[None]:
    originals = {name: getattr(owner, name) for name in attributes}
    try:
        for name, value in attributes.items():
            setattr(owner, name, value)
        yield
    finally:
        for name, value in originals.items():
            setattr(owner, name, value)


def do_nothing(*arguments: object, **keywords: object) -> None:
    pass
