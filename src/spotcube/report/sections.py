"""The report's sections on the slides, the inputs and what ran."""

import json
from dataclasses import replace

import pandas as pd

from spotcube.io.results import read_proportions
from spotcube.report import layout
from spotcube.report.blocks import Block, Folded, Items, Picture, Section, Table, Text
from spotcube.report.fidelity import fidelity_figure, fidelity_table
from spotcube.report.likeness import likeness_blocks
from spotcube.report.map_places import Places, places_of
from spotcube.report.map_values import Maps
from spotcube.report.maps import draw_maps
from spotcube.report.outcome import Outcome

_MOST_SLIDES_DRAWN = 12
_MOST_FEATURES_SIDE_BY_SIDE = 6
# A fixed scale, so that a slide with nothing amiss stays dark.
_BRIGHT_RESIDUAL = 10


def maps_section(outcome: Outcome) -> Section | None:
    firsts = outcome.slides.drop_duplicates("scenario").index
    blocks: list[Block] = []
    for name in firsts[:_MOST_SLIDES_DRAWN]:
        if results := outcome.results(name):
            slide = outcome.slide(name)
            # Maps open on the first method, which should be no control.
            results = dict(sorted(results.items(), key=lambda each: each[0] not in outcome.real_methods))
            own = [
                *outcome.pictures.slide_pictures(slide, results),
                *_diagnostic_maps(outcome, name, places_of(slide)),
            ]
            if not outcome.slides.at[name, "has_coordinates"]:
                own.append(Text("The slide has no coordinates, so its spots are laid out in the file's order."))
            if not blocks:
                own = _with_still_figure(own)
            blocks.append(Folded(name, own, open=not blocks))
    if blocks and len(outcome.slides) > len(blocks):
        blocks.insert(0, Text(f"The first slide of each scenario, up to {_MOST_SLIDES_DRAWN}."))
    return Section("Maps", blocks) if blocks else None


def _diagnostic_maps(outcome: Outcome, name: str, places: Places) -> list[Block]:
    if not (path := outcome.folder / layout.diagnostics(name)).exists():
        return []
    table = read_proportions(path).dropna(axis=1, how="all")
    caption = (
        "Residual: how far a spot exceeds every mixture of the reference's types. A bright patch is tissue that the "
        "reference lacks, and every method is wrong there. Agreement: the share of a spot that two methods give to "
        "the same types, averaged over pairs."
    )
    tables = {column: table[[column]].set_axis([""], axis=1) for column in table}
    return [Maps(places, tables, "", [""], "fixed", caption, {"residual": _BRIGHT_RESIDUAL})]


def _with_still_figure(blocks: list[Block]) -> list[Block]:
    """With one figure of all methods, to be saved as SVG."""
    first, *rest = blocks
    if isinstance(first, Maps):
        figure = draw_maps(replace(first, features=first.features[:_MOST_FEATURES_SIDE_BY_SIDE]))
        return [first, Folded("Methods side by side", [Picture(figure, first.caption, "maps")]), *rest]
    return [replace(first, name="maps") if isinstance(first, Picture) else first, *rest]


def fidelity_section(outcome: Outcome) -> Section | None:
    if outcome.advised_slides:
        return Section("Fidelity of the simulation", likeness_blocks(outcome))
    if not (outcome.folder / layout.FIDELITY).exists():
        return None
    result = outcome.json(layout.FIDELITY)
    reading = (
        "Simulated cells are placed on real ones by optimal transport and compared gene by gene. A copy of the "
        "training cells and each type's mean are the controls. A simulator that only replays its training cells "
        "scores well on those and no better than the copy elsewhere. AUC is ideally 0.5, and novelty 1."
    )
    picture = Picture(fidelity_figure(result), "Real beside simulated cells.", "fidelity")
    return Section("Fidelity of the simulation", [picture, Table(fidelity_table(result)), Text(reading)])


def inputs_section(outcome: Outcome) -> Section:
    summaries = outcome.run["summaries"]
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


def provenance_section(outcome: Outcome) -> Section:
    runs = outcome.runs.groupby("method", sort=False)
    table = runs.agg(version=("version", "max"), peak_mb=("peak_mb", "max")).assign(
        cpu=runs["cpu_seconds"].sum(min_count=1)
    )
    entrants = pd.DataFrame(outcome.run["entrants"]).join(table, on="name")
    entrants["settings"] = entrants["name"].map(
        runs["settings"].unique().map(lambda sets: "; or ".join(map(_plain, sets)))
    )
    columns = {"name": "method", "implementation": "implementation", "share": "share", "version": "version"}
    columns |= {"cpu": "CPU seconds", "peak_mb": "peak MB", "settings": "settings"}
    citations = [f"{each['name']}: {each['citation']}" for each in outcome.run["entrants"] if each["citation"]]
    versions = ", ".join(f"{name} {version}" for name, version in outcome.json(layout.VERSIONS).items())
    params = [f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in outcome.params.items()]
    return Section(
        "What ran",
        [
            Table(entrants[list(columns)].dropna(axis=1, how="all").rename(columns=columns)),
            Items(citations),
            Text(versions),
            Folded("Params", [Items(params)]),
        ],
    )


def _plain(settings: str) -> str:
    return ", ".join(f"{name}={value}" for name, value in json.loads(settings).items())
