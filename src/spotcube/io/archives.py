"""Archives and compressed HDF5 files, unpacked within a limit into a scratch folder that lasts for one reading."""

import fileinput
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py

from spotcube.errors import UserError
from spotcube.io.contents import InputError, Request
from spotcube.io.files import MAX_FILE_BYTES, check_file, damaged, parsing, reading
from spotcube.io.matrices import CHUNK
from spotcube.io.text_tables import COMPRESSED

MAX_GROWTH = 100
ALWAYS_ALLOWED_BYTES = 1_000_000_000
MAX_MEMBERS = 200_000
_MAX_ARCHIVES = 4  # within one another and side by side, for one input
_HDF5_SIGNATURE = b"\x89HDF"
_NEVER_READ = (".tif", ".tiff", ".btf", ".bam", ".cloupe")


class _Allowance:
    """What an archive may still unpack to."""

    def __init__(self, path: Path) -> None:
        self.limit = min(max(MAX_GROWTH * path.stat().st_size, ALWAYS_ALLOWED_BYTES), MAX_FILE_BYTES)
        self.size = self.members = 0

    def spend(self, size: int, members: int = 1) -> None:
        self.size, self.members = self.size + size, self.members + members
        if self.size > self.limit or self.members > MAX_MEMBERS:
            limit = f"{self.limit:,} bytes" if self.size > self.limit else f"{MAX_MEMBERS:,} files"
            raise InputError(
                f"is too large: it unpacks past the limit of {limit}. If you trust it, unpack it yourself."
            )


@contextmanager
def unpacked(path: Path, request: Request) -> Iterator[Path]:
    """A folder with the archive's files. Messages raised in the block name the archive in its place."""
    with reading(path):
        check_file(path)
        request.archives += 1
        if request.archives > _MAX_ARCHIVES:
            raise InputError("holds archives within archives. Unpack it yourself, and name the folder.")
        folder = _scratch(request)
        try:
            with parsing("an archive"):
                (_unzip if path.suffix.lower() == ".zip" else _untar)(path, folder, _Allowance(path))
        except tarfile.FilterError as error:
            raise InputError(f"has a file that would land outside its folder: {error.tarinfo.name}.") from None
        except (tarfile.TarError, zipfile.BadZipFile, RuntimeError) as error:
            raise damaged("an archive", " ".join(str(error).split())) from None
    try:
        yield folder
    except UserError as error:
        raise type(error)(*(mistake.replace(str(folder), str(path)) for mistake in error.mistakes)) from None


def open_hdf5(path: Path, request: Request, kind: str) -> h5py.File:
    """Open until the reading ends."""
    with parsing(kind):
        plain = _decompressed(path, request, kind) if path.suffix.lower() in COMPRESSED else path
        return request.held.enter_context(h5py.File(plain, "r"))


def _scratch(request: Request) -> Path:
    return Path(request.held.enter_context(tempfile.TemporaryDirectory(prefix="spotcube-")))


def _untar(path: Path, folder: Path, allowance: _Allowance) -> None:
    with tarfile.open(path) as archive:
        for member in archive:
            allowance.spend(member.size)
            if member.isfile() and not member.name.lower().endswith(_NEVER_READ):
                archive.extract(member, folder, set_attrs=False, filter="data")


def _unzip(path: Path, folder: Path, allowance: _Allowance) -> None:
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if not member.filename.lower().endswith(_NEVER_READ)]
        allowance.spend(sum(member.file_size for member in members), len(members))
        archive.extractall(folder, members)


def _decompressed(path: Path, request: Request, kind: str) -> Path:
    plain, allowance = _scratch(request) / path.stem, _Allowance(path)
    with fileinput.hook_compressed(path, "rb") as packed, plain.open("wb") as copy:
        while block := packed.read(CHUNK):
            if not allowance.size and not block.startswith(_HDF5_SIGNATURE):
                raise damaged(kind, "it does not start as HDF5 files do")
            allowance.spend(copy.write(block), members=0)
    return plain
