"""The report's sections on the slides, the inputs and what ran."""

import json
from dataclasses import replace

import pandas as pd

from spotcube.figures.blocks import Block, Folded, Items, Picture, Section, Table, Text
from spotcube.figures.map_values import Maps
from spotcube.figures.maps import draw_maps
from spotcube.io import layout
from spotcube.report.likeness import likeness_blocks
from spotcube.report.simulated_cells import fidelity_figure, fidelity_table
from spotcube.tasks.analyses.overview import analyses_of
from spotcube.tasks.results import Results

_MOST_SLIDES_DRAWN = 12
_MOST_FEATURES_SIDE_BY_SIDE = 6


def maps_section(results: Results) -> Section | None:
    firsts = results.slides.drop_duplicates("scenario").index
    blocks: list[Block] = []
    for name in firsts[:_MOST_SLIDES_DRAWN]:
        if estimates := results.estimates(name):
            slide = results.slide(name)
            # Maps open on the first method, which should be no control.
            estimates = dict(sorted(estimates.items(), key=lambda each: each[0] not in results.real_methods))
            own = [*results.task.draw_slide(slide, estimates), *results.task.findings.maps(results, name, slide)]
            if not results.slides.at[name, "has_coordinates"]:
                own.append(Text("The slide has no coordinates, so its spots are laid out in the file's order."))
            if not blocks:
                own = _with_still_figure(own)
            blocks.append(Folded(name, own, open=not blocks))
    if blocks and len(results.slides) > len(blocks):
        blocks.insert(0, Text(f"The first slide of each scenario, up to {_MOST_SLIDES_DRAWN}."))
    return Section("Maps", blocks) if blocks else None


def _with_still_figure(blocks: list[Block]) -> list[Block]:
    """With one figure of all methods, to be saved as SVG."""
    first, *rest = blocks
    if isinstance(first, Maps):
        figure = draw_maps(replace(first, features=first.features[:_MOST_FEATURES_SIDE_BY_SIDE]))
        return [first, Folded("Methods side by side", [Picture(figure, first.caption, "maps")]), *rest]
    return [replace(first, name="maps") if isinstance(first, Picture) else first, *rest]


def analysis_sections(results: Results) -> dict[str, Section]:
    """By the analyses' names."""
    sections = {}
    for analysis in analyses_of(results.task):
        if tables := analysis.read(results):
            picture = replace(analysis.draw(results, tables), name=analysis.name)
            sections[analysis.name] = Section(analysis.title, [picture, Folded("Table", [Table(tables.table)])])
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
    notes = [f"{each['name']} ({each['role']}): {note}" for each in summaries for note in each["notes"]]
    sizes = pd.DataFrame(
        {f"{each['name']} ({each['role']})": each["cells_per_type"] for each in summaries if each["unit"] == "cell"}
    )
    blocks: list[Block] = [Table(overview), Items(notes)]
    if not sizes.empty:
        blocks.append(Folded("Cells per type", [Table(sizes.rename_axis("cell type").reset_index())]))
    return Section("Inputs", blocks)


def provenance_section(results: Results) -> Section:
    runs = results.runs.groupby("method", sort=False)
    table = runs.agg(version=("version", "max"), peak_mb=("peak_mb", "max"), cpu=("cpu_seconds", "mean"))
    methods = pd.DataFrame(results.described_methods).join(table, on="name")
    methods["settings"] = methods["name"].map(
        runs["settings"].unique().map(lambda sets: "; or ".join(map(_plain, sets)))
    )
    columns = {"name": "method", "implementation": "implementation", "share": "share", "version": "version"}
    columns |= {"cpu": "CPU seconds per slide", "peak_mb": "peak MB", "settings": "settings"}
    citations = [f"{each['name']}: {each['citation']}" for each in results.described_methods if each["citation"]]
    versions = ", ".join(f"{name} {version}" for name, version in results.json(layout.VERSIONS).items())
    params = [f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in results.params.items()]
    return Section(
        "What ran",
        [
            Table(methods[list(columns)].dropna(axis=1, how="all").rename(columns=columns)),
            Items(citations),
            Text(versions),
            Folded("Params", [Items(params)]),
        ],
    )


def _plain(settings: str) -> str:
    return ", ".join(f"{name}={value}" for name, value in json.loads(settings).items())
