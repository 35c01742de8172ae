"""Slides of up to a million bins: `adaptive` beside FlashDeconv, `recommend` to the report, and two cores against one.

Usage: python benchmarks/large.py DATA [PART ...]

`make benchmark` runs these parts too. They need 8 GB of disk. The variable BINS sets the size of the larger slide, and
SLIDES a folder in which the slides are kept from one run to the next.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from measure import SPOTCUBE, Cost, measure

from spotcube.environments import manager

HERE = Path(__file__).parent
BINS = int(os.environ.get("BINS", 1_000_000))

Rows = Iterator[tuple[str, Cost, str]]


def large_adaptive(data: Path, scratch: Path) -> Rows:
    manager.install("flashdeconv")
    costs = []
    for bins in (BINS // 10, BINS):
        reference, slide = slide_of(data, bins, scratch)
        peer = [*manager.python_command("flashdeconv"), HERE / "peers/flashdeconv_alone.py"]
        theirs = measure(*peer, reference, slide, scratch / "peer.npz")
        their_jsd, their_rmse = errors(slide, scratch / "peer.npz")
        yield f"FlashDeconv, {bins:,} bins", theirs, f"JSD {their_jsd:.3f}, RMSE {their_rmse:.3f}"
        ours = deconvolve("adaptive", reference, slide, scratch / "ours.tsv")
        jsd, rmse = errors(slide, scratch / "ours.tsv")
        ratio = ours.cpu_seconds / theirs.cpu_seconds
        remark = f"JSD {jsd:.3f}, RMSE {rmse:.3f} {bar('lower', jsd < their_jsd and rmse < their_rmse)}; "
        remark += f"{ratio:.2f} times its CPU {bar('2, goal 0.5', ratio <= 2)}; memory {bar('4 GB', ours.peak_gb <= 4)}"
        yield f"adaptive, {bins:,} bins", ours, remark + (growth(costs[0], ours) if costs else "")
        costs.append(ours)


def large_recommend(data: Path, scratch: Path) -> Rows:
    reference, slide = slide_of(data, BINS, scratch)
    params = ["--sc_input", reference, "--sp_input", slide, "--max_cpus", 2, "--outdir", scratch / "results"]
    cost = measure_together(*SPOTCUBE, "run", "--mode", "recommend", *params)
    minutes, size = cost.wall_seconds / 60, (scratch / "results/report.html").stat().st_size / 1e6
    advised = ", ".join(path.stem for path in (scratch / "results/proportions" / slide.stem).iterdir())
    remark = f"{minutes:.1f} minutes {bar('15, goal 5', minutes <= 15)}; memory of all processes "
    remark += f"{bar('6 GB', cost.peak_gb <= 6)}; {advised} on every bin; a report of {size:.1f} MB"
    yield f"recommend, {BINS:,} bins", cost, remark


def large_cores(data: Path, scratch: Path) -> Rows:
    tables = [scratch / "one.tsv", scratch / "two.tsv"]
    for method, bins in (("cell2location_fast", BINS // 10), ("cell2location_fast", BINS), ("rctd", BINS)):
        reference, slide = slide_of(data, bins, scratch)
        one, two = (deconvolve(method, reference, slide, table, cpus) for cpus, table in enumerate(tables, 1))
        yield f"{method} on one core, {bins:,} bins", one, ""
        yield "on two", two, speed_up(one, two, *tables)
    costs = []
    for cpus, table in enumerate(tables, 1):
        params = ["--sc_input", reference, "--sp_input", slide, "--max_cpus", cpus, "--outdir", scratch / "results"]
        costs.append(measure(*SPOTCUBE, "run", "--mode", "recommend", *params))
        shutil.move(scratch / "results/recommended" / f"{slide.stem}.tsv", table)
        shutil.rmtree(scratch / "results")
    yield f"recommend on one core, {BINS:,} bins", costs[0], ""
    yield "on two", costs[1], speed_up(*costs, *tables)


PARTS = {part.__name__: part for part in (large_adaptive, large_recommend, large_cores)}


def bar(limit: str, is_met: bool) -> str:
    return f"(bar: {limit}; {'met' if is_met else 'MISSED'})"


def growth(fewer: Cost, more: Cost) -> str:
    time, memory = more.cpu_seconds / fewer.cpu_seconds, more.peak_gb / fewer.peak_gb
    return f"; {time:.1f} times the CPU and {memory:.1f} the memory of a tenth {bar('10', max(time, memory) <= 10)}"


def speed_up(one: Cost, two: Cost, first: Path, second: Path) -> str:
    ratio, (difference,) = one.wall_seconds / two.wall_seconds, on_slides("difference", first, second)
    same = f"shares differ by at most {difference:.1g} {bar('1e-5', difference <= 1e-5)}"
    return f"{ratio:.2f} times as fast {bar('1.7', ratio >= 1.7)}; {same}"


def slide_of(data: Path, bins: int, scratch: Path) -> tuple[Path, Path]:
    folder = Path(os.environ.get("SLIDES", scratch)).absolute()
    on_slides("write", data, bins, folder)
    return folder / "reference.h5ad", folder / f"bins_{bins}.h5ad"


def errors(slide: Path, estimates: Path) -> list[float]:
    return on_slides("errors", slide, estimates)


def on_slides(*arguments: object) -> list[float]:
    """In another process, since this one must stay small."""
    said = subprocess.check_output([sys.executable, HERE / "large_slide.py", *map(str, arguments)], text=True)
    return [float(word) for word in said.split()]


def deconvolve(method: str, reference: Path, slide: Path, output: Path, cpus: int = 1) -> Cost:
    files = ["--sc_input", reference, "--sp_input", slide, "--output", output]
    return measure(*SPOTCUBE, "deconvolve", "--method", method, *files, "--cpus", cpus)


def measure_together(*command: object) -> Cost:
    """With the peak memory of all its processes at one time, in which pages that they share count once. Linux only."""
    peak, ended = 0.0, threading.Event()

    def watch() -> None:
        nonlocal peak
        while not ended.wait(0.5):
            peak = max(peak, sum(map(_own_bytes, _descendants(os.getpid()))) / 1e9)

    threading.Thread(target=watch, daemon=True).start()
    try:
        cost = measure(*command)
    finally:
        ended.set()
    return replace(cost, peak_gb=max(peak, cost.peak_gb))


def _descendants(pid: int) -> set[int]:
    parents = {int(path.name): _number(path / "status", "PPid:") for path in Path("/proc").glob("[0-9]*")}
    found = {pid}
    while more := {child for child, parent in parents.items() if parent in found} - found:
        found |= more
    return found - {pid}


def _own_bytes(pid: int) -> int:
    return 1024 * _number(Path(f"/proc/{pid}/smaps_rollup"), "Pss:")


def _number(path: Path, key: str) -> int:
    """0 if the process has ended."""
    try:
        return next((int(line.split()[1]) for line in path.read_text().splitlines() if line.startswith(key)), 0)
    except OSError:
        return 0


if __name__ == "__main__":
    print("| work | CPU s | wall s | peak GB | |\n|---|---|---|---|---|")
    for name in sys.argv[2:] or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            for work, cost, remark in PARTS[name](Path(sys.argv[1]).absolute(), Path(folder)):
                figures = f"{cost.cpu_seconds:.1f} | {cost.wall_seconds:.1f} | {cost.peak_gb:.2f}"
                print(f"| {work} | {figures} | {remark} |", flush=True)
