"""Fills a folder of results, which never mixes two runs, never holds half a file, and never loses a user's file."""

import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from spotcube.errors import UserError, listing
from spotcube.io import layout
from spotcube.io.atomic import write_text

_STAGING = ".spotcube-staging-"
# How the two runners' traces begin. A run that failed leaves one, and no list of files.
_TRACE_STARTS = (b"name\tstatus\texit\tseconds\n", b"task_id\thash\tnative_id\tname\tstatus\texit\tattempt\tcpus\t")


def refuse_to_replace(targets: Iterable[Path], is_ours: Callable[[Path], bool]) -> None:
    """Raise if writing `targets` would cost a file that spotcube did not write."""
    in_the_way: dict[Path, None] = {}
    for target in targets:
        nearest = next(path for path in [target, *target.parents] if os.path.lexists(path))
        if not (nearest.is_dir() if nearest != target else not target.is_dir() and is_ours(target)):
            in_the_way[nearest] = None
    if in_the_way:
        raise UserError(
            f"spotcube did not write {listing(in_the_way)}, and will not replace "
            f"{'it' if len(in_the_way) == 1 else 'them'}. Move what is yours, or name another folder."
        )


def check_results_fit(outdir: Path, names: Iterable[str | Path]) -> None:
    """Raise if a user's file lies where one of these results would go."""
    ours = set(own_files(outdir))
    refuse_to_replace([outdir / name for name in [*names, layout.FILE_LIST]], ours.__contains__)


def own_files(outdir: Path) -> list[Path]:
    """Those that spotcube wrote here, and may therefore replace or remove."""
    names, trace = _listed(outdir), outdir / layout.TRACE
    # Nextflow links the trace while it runs, so a run that was killed may leave a link to nothing.
    has_trace = (names or _begins_like_trace(trace)) if trace.is_file() else trace.is_symlink()
    return [outdir / name for name in [*names, *([layout.FILE_LIST] if names else [])]] + [trace] * bool(has_trace)


def add_own_files(outdir: Path, names: Collection[str]) -> None:
    if listed := _listed(outdir):
        _write_list(outdir, dict.fromkeys([*listed, *names]))


@contextmanager
def publishing(outdir: Path) -> Iterator[Path]:
    """Yield an empty folder, whose files then take the place of the previous run's.

    The report is removed first and arrives last, so its presence shows that the others are all of one run.
    """
    outdir.mkdir(parents=True, exist_ok=True)
    for abandoned in outdir.glob(f"{_STAGING}*"):
        shutil.rmtree(abandoned)
    with tempfile.TemporaryDirectory(prefix=_STAGING, dir=outdir) as folder:
        staging = Path(folder)
        yield staging
        new = sorted(str(path.relative_to(staging)) for path in staging.rglob("*") if path.is_file())
        new.sort(key=lambda name: name == layout.REPORT)
        # The plan has checked too, but the user may have saved something since.
        check_results_fit(outdir, new)
        for stale in sorted(_listed(outdir), key=lambda name: name != layout.REPORT):
            (outdir / stale).unlink(missing_ok=True)
            _remove_empty_parents(outdir / stale, outdir)
        _write_list(outdir, new)
        for name in new:
            (outdir / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).replace(outdir / name)


def _listed(outdir: Path) -> list[str]:
    """Empty unless the list is ours, which always names the record of the run."""
    path = outdir / layout.FILE_LIST
    names = path.read_text(encoding="utf-8", errors="replace").split("\n") if path.is_file() else []
    within = [name for name in names if name and not Path(name).is_absolute() and ".." not in Path(name).parts]
    return within if layout.RUN in within else []


def _write_list(outdir: Path, names: Iterable[str]) -> None:
    write_text(outdir / layout.FILE_LIST, "".join(f"{name}\n" for name in names))


def _begins_like_trace(path: Path) -> bool:
    with path.open("rb") as file:
        return file.readline(200).startswith(_TRACE_STARTS)


def _remove_empty_parents(path: Path, outdir: Path) -> None:
    for folder in path.parents:
        if folder == outdir or folder.is_symlink() or not folder.is_dir() or any(folder.iterdir()):
            return
        folder.rmdir()
