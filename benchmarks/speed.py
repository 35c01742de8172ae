"""How fast spotcube is, beside its peers and the R originals. `make benchmark` runs it all.

Usage: python benchmarks/speed.py DATA [PART ...]

Each figure is that of a whole process on one thread, start-up and files included; the pipelines get two cores. Run it
on an idle machine, in a clone of the repository. It installs the peers if it must. A figure that has a bar is printed
beside it. A bar on our own earlier speed is checked by running that commit on the same files.
"""

import compileall
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import large
from large import Rows, bar, slide_of
from measure import SPOTCUBE, Cost, measure
from slides import mean_difference, write_thinned_slide

from spotcube.environments import manager

ROOT = Path(__file__).resolve().parents[1]
RCTD_PY = "rctd-py==0.4.0"
CASES = ("pancreas_overlap", "pbmc_distinct", "pbmc_rare", "seqfish_cortex")
# CPU seconds of the whole R process on those cases, on one thread. They were recorded once, and are not rerun here.
ORIGINALS = {
    "rctd": (136, 92, 78, 92),
    "spatialdwls": (113, 66, 81, 59),
    "spotlight": (148, 183, 102, 1006),
    "music": (20, 26, 18, 41),
    "card": (14, 15, 11, 17),
}
# The part large_adaptive has the growth of `adaptive`.
GROWING = ("nnls", "spotlight", "music", "rctd", "spatialdwls", "cell2location_fast", "card", "stereoscope_fast")
EARLIER_COMMIT = "794a16c"
PATTERNS = "aud,add,auo,ado,adcd,apdcd,adrcd,arrcd,arm"


def originals(data: Path, scratch: Path) -> Rows:
    for method, recorded in ORIGINALS.items():
        for case, seconds in zip(CASES, recorded, strict=True):
            # The settings that the originals were run with.
            preset = ["--preset", "silver"] if method == "spotlight" and case != "seqfish_cortex" else []
            folder = data / "originals" / case
            cost = deconvolve(method, folder / "reference.h5ad", folder / "spots.h5ad", scratch, *preset)
            ratio = seconds / cost.cpu_seconds
            verdict = f" {bar('20', ratio >= 20)}" if method == "spotlight" else ""
            yield f"{method}, {case}", cost, f"{ratio:.1f} times less CPU than R's {seconds} s{verdict}"


def rctd(data: Path, scratch: Path) -> Rows:
    files = slide_of(data, 100_000, scratch)
    ours, remark = beside_earlier("rctd", files, 3, scratch)
    yield "rctd, 100,000 bins", ours, remark
    manager.install("flashdeconv")
    peer = [*manager.python_command("flashdeconv"), ROOT / "benchmarks/peers/flashdeconv_alone.py"]
    theirs = measure(*peer, *files, scratch / "peer.npz")
    yield "FlashDeconv, 100,000 bins", theirs, f"rctd takes {ours.cpu_seconds / theirs.cpu_seconds:.1f} times its CPU"


def rctd_py(data: Path, scratch: Path) -> Rows:
    files = slide_of(data, 10_000, scratch)
    ours = deconvolve("rctd", *files, scratch)
    yield "rctd, 10,000 bins", ours, ""
    command, variables = install_rctd_py()
    theirs = measure(*command, *files, scratch / "peer.tsv", **variables)
    difference = elsewhere(mean_difference, scratch / "rctd.tsv", scratch / "peer.tsv")
    ratio = theirs.cpu_seconds / ours.cpu_seconds
    yield RCTD_PY, theirs, f"{ratio:.1f} times our CPU; the shares differ by a mean of {difference:.1g}"


def music(data: Path, scratch: Path) -> Rows:
    case, slide = data / "originals/pbmc_rare", scratch / "spots.h5ad"
    elsewhere(write_thinned_slide, case / "spots.h5ad", 100_000, 0.1, slide)
    yield "music, 100,000 spots", *beside_earlier("music", (case / "reference.h5ad", slide), 5, scratch)


def growth(data: Path, scratch: Path) -> Rows:
    slides = [slide_of(data, bins, scratch) for bins in (large.BINS // 10, large.BINS)]
    for method in GROWING:
        fewer, more = (deconvolve(method, *files, scratch) for files in slides)
        tenth = f"a tenth takes {fewer.cpu_seconds:.1f} s and {fewer.peak_gb:.2f} GB"
        yield f"{method}, {large.BINS:,} bins", more, tenth + large.growth(fewer, more)


def synthspot(data: Path, scratch: Path) -> Rows:
    cells = data / "references/pancreas_human.h5ad"
    cost = measure(*SPOTCUBE, "synthspot", "--sc_input", cells, "--type", PATTERNS, "--reps", 10, "--outdir", "slides")
    yield "synthspot, 90 slides", cost, f"{cost.cpu_seconds / 90:.2f} s each; R takes 41"


def silver(data: Path, scratch: Path) -> Rows:
    params = ["-params-file", ROOT / "conf/experiments/silver_own.yml", "--max_cpus", 2]
    params += ["--sc_input", data / "references/pancreas_human.h5ad"]
    params += ["--methods", "nnls,rctd,music,spatialdwls,consensus"]
    cost = measure(*SPOTCUBE, "run", *params, "--outdir", scratch / "silver")
    size = (scratch / "silver/report.html").stat().st_size / 1e6
    yield "silver standard, 90 slides", cost, f"{cost.wall_seconds / 60:.1f} minutes, to a report of {size:.1f} MB"
    before = measure(*SPOTCUBE, "run", *params, PYTHONPATH=earlier_source(scratch))
    ratio = before.wall_seconds / cost.wall_seconds
    yield f"the same at {EARLIER_COMMIT}", before, f"{ratio:.1f} times as long {bar('2', ratio >= 2)}"


def demo(data: Path, scratch: Path) -> Rows:
    alone = measure(*SPOTCUBE, "run", "--demo", "--max_cpus", 2)
    yield "spotcube run --demo", alone, ""
    nextflow = shutil.which("nextflow") or Path(sys.executable).with_name("nextflow")
    cost = measure(nextflow, "run", ROOT, "--demo", "--max_cpus", 2)
    yield "nextflow run . --demo", cost, f"{cost.wall_seconds - alone.wall_seconds:.0f} s more"


def recommend(data: Path, scratch: Path) -> Rows:
    imports = measure(sys.executable, "-c", "import anndata, scipy.stats, sklearn.linear_model, matplotlib.pyplot")
    yield "importing the packages", imports, ""
    case = data / "panel/merfish_hypo_section"
    params = ["--sc_input", case / "reference.h5ad", "--sp_input", case / "spots.h5ad", "--methods", "nnls,dirichlet"]
    cost = measure(*SPOTCUBE, "run", "--mode", "recommend", *params, "--max_cpus", 1)
    yield "recommend with nnls and dirichlet", cost, f"{cost.wall_seconds / imports.wall_seconds:.1f} times as long"


def start(data: Path, scratch: Path) -> Rows:
    costs = [measure(Path(sys.executable).with_name("spotcube"), "--help") for _ in range(5)]
    yield "spotcube --help", sorted(costs, key=lambda cost: cost.wall_seconds)[2], "the median of five"


def deconvolve(method: str, reference: Path, slide: Path, scratch: Path, *more: str, **variables: Path) -> Cost:
    files = ["--sc_input", reference, "--sp_input", slide, "--output", scratch / f"{method}.tsv"]
    return measure(*SPOTCUBE, "deconvolve", "--method", method, *files, *more, **variables)


def beside_earlier(method: str, files: tuple[Path, Path], least: int, scratch: Path) -> tuple[Cost, str]:
    before = deconvolve(method, *files, scratch, PYTHONPATH=earlier_source(scratch))
    result = (scratch / f"{method}.tsv").rename(scratch / "earlier.tsv")
    cost = deconvolve(method, *files, scratch)
    difference = elsewhere(mean_difference, scratch / f"{method}.tsv", result)
    ratio = before.cpu_seconds / cost.cpu_seconds
    speed = f"{ratio:.1f} times less CPU than {EARLIER_COMMIT}'s {before.cpu_seconds:.0f} s"
    return cost, f"{speed} {bar(str(least), ratio >= least)}; the shares differ by a mean of {difference:.1g}"


def earlier_source(scratch: Path) -> Path:
    archive, folder = scratch / "earlier.zip", scratch / "earlier"
    subprocess.run(["git", "-C", ROOT, "archive", "--output", archive, EARLIER_COMMIT], check=True)
    shutil.unpack_archive(archive, folder)
    compileall.compile_dir(folder / "src", quiet=1)
    return folder / "src"


def install_rctd_py() -> tuple[list[Any], dict[str, Path]]:
    """In a folder of its own, on the torch of the environment `vae`."""
    folder = ROOT / ".tools/peers" / RCTD_PY.replace("==", "-")
    manager.install("vae")
    command = [*manager.python_command("vae"), ROOT / "benchmarks/peers/rctd_py.py"]
    command = [f"{word}:{folder}" if str(word).startswith("PYTHONPATH=") else word for word in command]
    variables = {"RCTD_Q_MATRICES": folder / "tables.npz"}
    if not variables["RCTD_Q_MATRICES"].exists():
        subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", "-t", folder, RCTD_PY], check=True)
        measure(*command, **variables)
    return command, variables


def elsewhere(function: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


def main(data: Path, chosen: list[str]) -> None:
    own = start, originals, rctd, rctd_py, music, growth, synthspot, recommend, demo, silver
    parts = {part.__name__: part for part in own} | large.PARTS
    if unknown := set(chosen) - set(parts):
        sys.exit(f"There is no part {unknown.pop()}. The parts are: {', '.join(parts)}.")
    print("| work | CPU s | wall s | peak GB | |\n|---|---|---|---|---|")
    for name in chosen or parts:
        with tempfile.TemporaryDirectory() as scratch:
            for work, cost, remark in parts[name](data, Path(scratch)):
                figures = f"{cost.cpu_seconds:.1f} | {cost.wall_seconds:.1f} | {cost.peak_gb:.2f}"
                print(f"| {work} | {figures} | {remark} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), sys.argv[2:])
