"""The report's sections on the slides, the inputs and what ran."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import PurePath
from typing import Any

import pandas as pd

from spotcube.errors import listing
from spotcube.figures.blocks import Block, BySlide, Command, Folded, Items, Links, Picture, Section, Table, Text
from spotcube.figures.map_values import Maps
from spotcube.figures.maps import draw_maps
from spotcube.figures.simulated_cells import fidelity_figure, fidelity_table
from spotcube.figures.words import readable
from spotcube.io import layout
from spotcube.io.datasets import read_dataset, read_without_genes
from spotcube.io.outdir import own_files
from spotcube.report.likeness import likeness_blocks
from spotcube.report.picker import in_squares
from spotcube.tasks.analyses.overview import analyses_of
from spotcube.tasks.results import Results

_MOST_FEATURES_SIDE_BY_SIDE = 6
# More take long to draw, and a panel has no pixels for them.
_MOST_DISCS = 50_000


def maps_section(results: Results) -> Section | None:
    runs = results.main_rows(results.runs)
    names = list(results.slides.index[results.slides.index.isin(runs.loc[runs["status"] == "ok", "dataset"])])
    return Section("Maps", [BySlide(names, partial(_slide_blocks, results, names[0]))]) if names else None


def _slide_blocks(results: Results, first: str, name: str) -> list[Block]:
    read = read_dataset if results.task.draws_genes else read_without_genes
    slide, found = read(results.path(layout.dataset(name))), results.estimates(name)
    blocks = results.task.draw_slide(slide, _labelled(results, found)) if found else []
    if name in results.subset_slides:
        compared = results.compared(name)
        subset = slide[slide.obs_names.isin(next(iter(compared.values())).index)]
        title = f"Every method, on a random subset of {subset.n_obs:,} spots"
        blocks.append(Folded(title, results.task.draw_slide(subset, _labelled(results, compared)), open=not found))
    blocks += results.task.findings.maps(results, name, slide)
    if not results.slides.at[name, "has_coordinates"]:
        blocks.append(Text("The slide has no coordinates, so its spots are laid out in the file's order."))
    files = {method: layout.result(results.run["results_folder"], name, method) for method in _in_order(results, found)}
    files |= {f"{method} (subset)": layout.result(layout.SUBSET, name, method) for method in results.methods}
    files |= {"the slide": layout.dataset(name), "its diagnostics": layout.diagnostics(name)}
    blocks.append(Links("Files", {label: file for label, file in files.items() if results.has(file)}))
    return _with_still_figure(blocks) if name == first else blocks


def _in_order(results: Results, methods: Iterable[str]) -> list[str]:
    """Maps open on the first methods."""
    return sorted(methods, key=lambda method: (method != results.best_method, method not in results.real_methods))


def _labelled(results: Results, estimates: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    real = results.real_methods
    return {name if name in real else f"{name} (control)": estimates[name] for name in _in_order(results, estimates)}


def _with_still_figure(blocks: list[Block]) -> list[Block]:
    """With one figure of all methods, to be saved as SVG."""
    first, *rest = blocks
    if isinstance(first, Maps):
        features, caption = first.features[:_MOST_FEATURES_SIDE_BY_SIDE], first.caption
        if len(features) < len(first.features):
            caption += f" These are the first {len(features)} of the {len(first.features)} {first.feature_kind}s."
        shown = replace(first, features=features)
        if len(first.places.ids) > _MOST_DISCS and not first.has_labels:
            shown, caption = in_squares(shown, _MOST_DISCS), f"{caption} Neighbouring spots are averaged in squares."
        picture = Picture(draw_maps(shown), caption, "maps")
        return [first, Folded("Methods side by side", [picture]), *rest]
    return [replace(first, name="maps") if isinstance(first, Picture) else first, *rest]


def analysis_sections(results: Results) -> dict[str, Section]:
    """By the analyses' names."""
    sections = {}
    for analysis in analyses_of(results.task):
        if tables := analysis.read(results):
            picture = replace(analysis.draw(results, tables), name=analysis.name)
            table = Folded("Table", [Table(readable(tables.table))])
            sections[analysis.name] = Section(analysis.title, [picture, table])
    return sections


def fidelity_section(results: Results) -> Section | None:
    if results.advised_slides:
        return Section("Fidelity of the simulation", likeness_blocks(results))
    if not results.has(layout.FIDELITY):
        return None
    result = results.json(layout.FIDELITY)
    reading = (
        "Simulated cells are placed on real ones by optimal transport and compared gene by gene. A copy of the "
        "training cells and each type's mean are the controls. A simulator that only replays its training cells "
        "scores well on those and no better than the copy elsewhere. AUC is ideally 0.5, and novelty 1."
    )
    picture = Picture(fidelity_figure(result), "Real beside simulated cells.", "fidelity")
    return Section("Fidelity of the simulation", [picture, Table(fidelity_table(result)), Text(reading)])


def inputs_section(results: Results) -> Section:
    summaries = results.run["summaries"]
    columns = {"name": "name", "role": "role", "n_obs": "cells or spots", "n_genes": "genes"}
    columns |= {"n_shared_genes": "genes shared", "median_depth": "median depth", "n_empty": "empty"}
    overview = pd.DataFrame(summaries).reindex(columns=list(columns)).rename(columns=columns)
    subjects = defaultdict(list)
    for each in summaries:
        for note in each["notes"]:
            subjects[note].append(f"{each['name']} ({each['role']})")
    notes = [f"{listing(names, 3)}: {note}" for note, names in subjects.items()]
    sizes = pd.DataFrame(
        {f"{each['name']} ({each['role']})": each["cells_per_type"] for each in summaries if each["unit"] == "cell"}
    )
    blocks: list[Block] = [Table(overview), Folded("How they were read", [Items(notes)])]
    if not sizes.empty:
        blocks.append(Folded("Cells per type", [Table(sizes.rename_axis("cell type").reset_index())]))
    return Section("Inputs", blocks)


def provenance_section(results: Results) -> Section:
    runs = results.without_later_runs(results.runs).groupby("method", sort=False)
    table = runs.agg(version=("version", "max"), peak_mb=("peak_mb", "max"), cpu=("cpu_seconds", "mean"))
    methods = pd.DataFrame(results.described_methods).join(table, on="name")
    methods["settings"] = methods["name"].map(
        runs["settings"].unique().map(lambda sets: "; or ".join(map(_plain, sets)))
    )
    columns = {"name": "method", "implementation": "implementation", "share": "share of", "version": "version"}
    columns |= {"cpu": "CPU seconds per slide", "peak_mb": "peak MB", "settings": "settings"}
    versions = ", ".join(f"{name} {version}" for name, version in results.json(layout.VERSIONS).items())
    blocks: list[Block] = [Table(methods[list(columns)].rename(columns=columns)), Text(f"It ran with {versions}.")]
    return Section("What ran", blocks + _record_blocks(results) if results.has(layout.RECORD) else blocks)


def _record_blocks(results: Results) -> list[Block]:
    record, params = results.json(layout.RECORD), results.json(layout.RERUN)
    commit = f"the commit {record['commit']}" if record["commit"] else "no commit that is known"
    when = f"It ended on {record['date'][:10]}, at {commit}, with source of the checksum {record['source_checksum']}."
    rerun = f"sha256sum -c {layout.CHECKSUMS} && spotcube run --params-file {layout.RERUN} --outdir ../rerun"
    rest = Text(f"All others had their defaults, which {layout.PARAMS} lists.")
    return [
        Text(f"{when} To check the inputs and repeat it, run this in the folder of results:"),
        Command(rerun),
        Folded("The params that were set", [Items(list(_settings(params))), rest]),
    ]


def _settings(values: dict[str, Any], group: str = "") -> Iterator[str]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _settings(value, f"{group}{name}.")
        elif isinstance(value, list):
            yield f"{group}{name}: {', '.join(map(str, value))}"
        else:
            yield f"{group}{name}: {value}"


def files_section(results: Results) -> Section:
    """Maps has the links to those of each slide."""
    # While a run is being published, its folder has no list of files, and nothing of the user's.
    paths = own_files(results.folder) if results.has(layout.FILE_LIST) else results.folder.rglob("*")
    elsewhere = {layout.SLIDE_MAPS, layout.FIGURES, layout.REPORT, layout.SUBSET, results.run["results_folder"]}
    elsewhere |= {PurePath(each("")).parts[0] for each in (layout.dataset, layout.diagnostics)}
    by_folder: dict[str, dict[str, str]] = defaultdict(dict)
    for file in sorted(path.relative_to(results.folder) for path in paths if path.is_file()):
        if file.parts[0] not in elsewhere and file.as_posix() not in (layout.FILE_LIST, layout.TRACE):
            by_folder[f"{file.parent}/" if file.parent.name else ""][file.name] = file.as_posix()
    links = [Links(folder or "Main files", files) for folder, files in sorted(by_folder.items())]
    return Section("Files", [Text("These links work while the report lies in its folder of results."), *links])


def _plain(settings: str) -> str:
    return ", ".join(f"{name}={value}" for name, value in json.loads(settings).items())
