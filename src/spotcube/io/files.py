"""What is checked of every input file, and the limits on its size."""

import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from spotcube.errors import UserError
from spotcube.io.contents import InputError

MAX_CELLS = 20_000_000
MAX_GENES = 1_000_000
MAX_STORED_VALUES = 10_000_000_000
MAX_DENSE_VALUES = 100_000_000_000
MAX_FILE_BYTES = 500_000_000_000
MAX_PARAMS_BYTES = 10_000_000

_LFS_POINTER = b"version https://git-lfs"


def check_file(path: Path, most_bytes: int = MAX_FILE_BYTES) -> None:
    if not path.exists():
        cause = "is a link to a file that is not there" if path.is_symlink() else "no such file or folder"
        raise UserError(f"{path}: {cause}. Check the path.")
    if not path.is_file():
        raise UserError(f"{path}: is {'a folder' if path.is_dir() else 'a pipe or a device'}. Name a file.")
    size = path.stat().st_size
    if size == 0:
        raise UserError(f"{path}: the file is empty. Copy or download it again.")
    if size > most_bytes:
        raise UserError(f"{path}: is too large: {size:,} bytes, and the limit is {most_bytes:,}. Use a part of it.")
    with path.open("rb") as file:
        if file.read(len(_LFS_POINTER)) == _LFS_POINTER:
            raise UserError(f"{path}: is a Git LFS pointer, not the data. Run `git lfs pull` in its repository.")


def check_size(cells: int, genes: int, stored: int | None = None) -> None:
    """Refuse a matrix beyond the limits. `stored` is the number of entries of a sparse one."""
    entries = (cells * genes, MAX_DENSE_VALUES) if stored is None else (stored, MAX_STORED_VALUES)
    sizes = {"cells or spots": (cells, MAX_CELLS), "genes": (genes, MAX_GENES), "stored values": entries}
    for what, (size, limit) in sizes.items():
        if size > limit:
            raise InputError(f"is too large: {size:,} {what}, and the limit is {limit:,}. Use a part of it.")


def damaged(kind: str, cause: object) -> InputError:
    return InputError(f"is truncated, damaged or not {kind} ({cause}). Copy, download or save it again.")


@contextmanager
def reading(path: Path | str) -> Iterator[None]:
    """Name `path` in whatever goes wrong with it."""
    try:
        yield
    except InputError as error:
        raise UserError(f"{path}: {error}") from None
    except MemoryError:
        raise UserError(f"{path}: does not fit in the memory that is free. Use more, or a part of the data.") from None
    except PermissionError as error:
        raise UserError(f"{error.filename or path}: permission to read it is denied.") from None


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """Around a library's parser, whose complaints come under many types and all mean a bad file."""
    try:
        yield
    except PermissionError:
        raise
    except BlockingIOError:
        raise InputError("is locked by a program that is writing it. Close it there first.") from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError, ValueError, LookupError, OverflowError) as error:
        raise damaged(kind, error) from None
