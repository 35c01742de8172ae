"""How fast spotcube is, beside its peers and the R originals. `make benchmark` runs it all.

Usage: python benchmarks/speed.py DATA [PART ...]

Each figure is that of a whole process on one thread, start-up and files included; the pipelines get two cores. Run it
on an idle machine. It installs the peers if it must.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from measure import SPOTCUBE, Cost, measure
from slides import mean_difference, write_large_slide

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
PATTERNS = "aud,add,auo,ado,adcd,apdcd,adrcd,arrcd,arm"

Rows = Iterator[tuple[str, Cost, str]]


def originals(data: Path, scratch: Path) -> Rows:
    for method, recorded in ORIGINALS.items():
        for case, seconds in zip(CASES, recorded, strict=True):
            # The settings that the originals were run with.
            preset = ["--preset", "silver"] if method == "spotlight" and case != "seqfish_cortex" else []
            folder = data / "originals" / case
            cost = deconvolve(method, folder / "reference.h5ad", folder / "spots.h5ad", scratch, *preset)
            yield f"{method}, {case}", cost, f"{seconds / cost.cpu_seconds:.1f} times less CPU than R's {seconds} s"


def peers(data: Path, scratch: Path) -> Rows:
    reference, slide = large_slide(data, 10_000, 0.5, scratch)
    ours = deconvolve("rctd", reference, slide, scratch)
    yield "rctd, 10,000 spots", ours, ""
    command, variables = install_rctd_py()
    theirs = measure(*command, reference, slide, scratch / "peer.tsv", **variables)
    difference = elsewhere(mean_difference, scratch / "rctd.tsv", scratch / "peer.tsv")
    ratio = theirs.cpu_seconds / ours.cpu_seconds
    yield RCTD_PY, theirs, f"{ratio:.1f} times our CPU; the shares differ by a mean of {difference:.1g}"
    manager.install("flashdeconv")
    yield "flashdeconv", deconvolve("flashdeconv", reference, slide, scratch), "another model"
    yield "nnls", deconvolve("nnls", reference, slide, scratch), "another model"


def large(data: Path, scratch: Path) -> Rows:
    slides = [large_slide(data, spots, 0.1, scratch) for spots in (10_000, 100_000)]
    for method in ("nnls", "rctd", "music", "spatialdwls", "card"):
        fewer, more = (deconvolve(method, *files, scratch) for files in slides)
        ratio = more.cpu_seconds / fewer.cpu_seconds
        yield f"{method}, 100,000 spots", more, f"{ratio:.1f} times the {fewer.cpu_seconds:.1f} s of 10,000"


def synthspot(data: Path, scratch: Path) -> Rows:
    cells = data / "references/pancreas_human.h5ad"
    cost = measure(*SPOTCUBE, "synthspot", "--sc_input", cells, "--type", PATTERNS, "--reps", 10, "--outdir", "slides")
    yield "synthspot, 90 slides", cost, f"{cost.cpu_seconds / 90:.2f} s each; R takes 41"


def silver(data: Path, scratch: Path) -> Rows:
    params = ["-params-file", ROOT / "conf/experiments/silver_own.yml", "--max_cpus", 2, "--outdir", scratch / "silver"]
    params += [
        "--sc_input",
        data / "references/pancreas_human.h5ad",
        "--methods",
        "nnls,rctd,music,spatialdwls,consensus",
    ]
    cost = measure(*SPOTCUBE, "run", *params)
    size = (scratch / "silver/report.html").stat().st_size / 1e6
    yield "silver standard, 90 slides", cost, f"{cost.wall_seconds / 60:.1f} minutes, to a report of {size:.1f} MB"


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


def deconvolve(method: str, reference: Path, slide: Path, scratch: Path, *more: str) -> Cost:
    files = ["--sc_input", reference, "--sp_input", slide, "--output", scratch / f"{method}.tsv"]
    return measure(*SPOTCUBE, "deconvolve", "--method", method, *files, *more)


def large_slide(data: Path, spots: int, share: float, scratch: Path) -> tuple[Path, Path]:
    case, path = data / "originals/pbmc_rare", scratch / f"{spots}_{share}.h5ad"
    elsewhere(write_large_slide, case / "spots.h5ad", spots, share, path)
    return case / "reference.h5ad", path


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
    parts = {part.__name__: part for part in (start, originals, peers, large, synthspot, recommend, demo, silver)}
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
