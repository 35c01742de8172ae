"""What every reader of a format or a platform offers, and how it finds its files."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from spotcube.errors import listing
from spotcube.io.contents import Contents, InputError, Request
from spotcube.io.text_tables import COMPRESSED, TABLE_SUFFIXES

HDF5_SUFFIXES = (".h5ad", ".h5", ".hdf5")
R_SUFFIXES = (".rds", ".rdata", ".rda")
ARCHIVE_SUFFIXES = (".tar", ".tgz", ".zip")
SUFFIXES = (*HDF5_SUFFIXES, *R_SUFFIXES, ".mtx", *TABLE_SUFFIXES, ".gem", ".gef", ".loom", ".zarr", *ARCHIVE_SUFFIXES)


class Reader(NamedTuple):
    takes: Callable[[Path], bool]
    """Whether this is the main file of an input of its kind."""
    read: Callable[[Path, Request], Contents]
    find: Callable[[Path, Request], Path | None] = lambda folder, request: None
    """The main file in a folder of its kind."""
    companions: Callable[[Path, Request], list[Path]] = lambda path, request: []
    """The other files that `read` opens."""


def split_name(path: Path) -> tuple[str, str]:
    """The name without its format's suffixes, and the format's suffix in lower case, or "" for an unknown one."""
    bare = Path(path.stem if path.suffix.lower() in COMPRESSED else path.name)
    return (bare.stem, bare.suffix.lower()) if bare.suffix.lower() in SUFFIXES else (bare.name, "")


def suffix_of(path: Path) -> str:
    return split_name(path)[1]


def visible(folder: Path, pattern: str) -> list[Path]:
    """Without the hidden files that macOS adds to archives and drives."""
    return [path for path in sorted(folder.glob(pattern)) if not path.name.startswith(".") and path.name != "__MACOSX"]


def best_file(folder: Path, patterns: Iterable[str]) -> Path | None:
    """The file of the first pattern that has any, compressed or not."""
    for pattern in patterns:
        if found := visible(folder, pattern) or visible(folder, f"{pattern}.gz"):
            if len(found) > 1:
                names = listing(file.relative_to(folder) for file in found)
                raise InputError(f"holds several matrices. Name one: {names}.")
            return found[0]
    return None


def beside(path: Path, marker: str, *names: str) -> Path | None:
    """The first of `names` that lies beside `path`, and starts with what `path` has before `marker`."""
    prefix = re.split(marker, path.name, flags=re.IGNORECASE)[0]
    choices = (path.with_name(f"{prefix}{name}{packed}") for name in names for packed in ("", ".gz"))
    return next((choice for choice in choices if choice.exists()), None)
