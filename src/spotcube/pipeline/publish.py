"""Puts a run's results in place, so that the folder never mixes two runs or holds half a file."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from spotcube.errors import UserError
from spotcube.io.atomic import write_text

# Every file that spotcube wrote here, and may therefore replace or remove.
MANIFEST = "pipeline_info/files.txt"
_STAGING = ".staging-"
_SEPARATOR = "\n"


def check_outdir(outdir: Path, inputs: Iterable[Path]) -> None:
    existing = next(folder for folder in [outdir, *outdir.parents] if folder.exists())
    if not existing.is_dir():
        raise UserError(f"outdir: {existing} is a file. Name a folder.")
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise UserError(f"outdir: cannot write in {existing} ({error.strerror}). Name another folder.") from None
    replaced = {path.resolve() for path in _listed(outdir)}
    for path in inputs:
        if path.resolve() in replaced or path.resolve().parent == (outdir / "datasets").resolve():
            raise UserError(f"outdir: this run would replace its own input, {path}. Name another outdir.")


@contextmanager
def publishing(outdir: Path, last: str) -> Iterator[Path]:
    """Yield an empty folder, whose files then take the place of the previous run's.

    The file `last` is removed first and arrives last, so its presence shows that the others are all of one run.
    """
    outdir.mkdir(parents=True, exist_ok=True)
    for abandoned in outdir.glob(f"{_STAGING}*"):
        shutil.rmtree(abandoned)
    with tempfile.TemporaryDirectory(prefix=_STAGING, dir=outdir) as folder:
        staging = Path(folder)
        yield staging
        new = sorted((path.relative_to(staging) for path in staging.rglob("*") if path.is_file()), key=str)
        new.sort(key=lambda path: path == Path(last))
        (outdir / last).unlink(missing_ok=True)
        for stale in _listed(outdir):
            stale.unlink(missing_ok=True)
            _remove_empty_parents(stale, outdir)
        write_text(outdir / MANIFEST, "".join(f"{path}{_SEPARATOR}" for path in new))
        for path in new:
            (outdir / path).parent.mkdir(parents=True, exist_ok=True)
            (staging / path).replace(outdir / path)


def _listed(outdir: Path) -> list[Path]:
    manifest = outdir / MANIFEST
    names = manifest.read_text(encoding="utf-8").split(_SEPARATOR) if manifest.exists() else []
    return [outdir / name for name in names if name and not Path(name).is_absolute() and ".." not in Path(name).parts]


def _remove_empty_parents(path: Path, outdir: Path) -> None:
    for folder in path.parents:
        if folder == outdir or folder.is_symlink() or not folder.is_dir() or any(folder.iterdir()):
            return
        folder.rmdir()
