"""Pictures of interactions: which types signal to which, in truth and by each method."""

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from spotcube.figures.blocks import Block, Folded, Picture, Table
from spotcube.figures.map_places import places_of
from spotcube.figures.map_values import TRUTH, Maps
from spotcube.figures.style import figure_style
from spotcube.io import slots
from spotcube.io.datasets import cell_types
from spotcube.scoring.interactions import is_planted

_PANELS_ACROSS = 4
_MOST_CALLS_SHOWN = 15


def draw_slide(slide: AnnData, estimates: dict[str, pd.DataFrame]) -> list[Block]:
    tables = {TRUTH: slide.uns[slots.PLANTED], **estimates} if slots.PLANTED in slide.uns else estimates
    caption = "The number of interactions from each type (rows) to each type (columns)."
    blocks: list[Block] = [Picture(_tallies(cell_types(slide), tables), caption)]
    shown = next(iter(tables.values())).head(_MOST_CALLS_SHOWN)[list(slots.INTERACTION)].astype(str)
    if len(shown):
        blocks.append(_cell_maps(slide, shown, next(iter(tables))))
    for method, calls in estimates.items():
        surest = calls.head(_MOST_CALLS_SHOWN)
        if TRUTH in tables:
            surest = surest.assign(planted=np.where(is_planted(slide, surest), "yes", "no"))
        blocks.append(Folded(f"The surest calls of {method}", [Table(surest)]))
    return blocks


def _tallies(types: list[str], tables: dict[str, pd.DataFrame]) -> Figure:
    across, side = min(len(tables), _PANELS_ACROSS), min(1.2 + 0.12 * len(types), 2.6)
    with figure_style():
        figure = Figure((1.6 + (side + 0.5) * across, 1.3 + side * (down := -(-len(tables) // across))))
        panels = figure.subplots(down, across, squeeze=False).ravel()
        for place, (source, calls) in enumerate(tables.items()):
            axes, tally = panels[place], calls.astype(str).value_counts(["sender", "receiver"])
            grid = tally.reindex(pd.MultiIndex.from_product([types, types]), fill_value=0).to_numpy()
            image = axes.imshow(grid.reshape(len(types), -1), vmin=0, vmax=max(grid.max(), 1))
            figure.colorbar(image, shrink=0.6, ticks=MaxNLocator(4, integer=True))
            axes.set_title(f"{source} ({len(calls):,})")
            is_lowest = place + across >= len(tables)
            axes.set_xticks(range(len(types)), types if is_lowest else [], rotation=90, size=7)
            axes.set_yticks(range(len(types)), [] if place % across else types, size=7)
        for axes in panels[len(tables) :]:
            axes.remove()
    return figure


def _cell_maps(slide: AnnData, calls: pd.DataFrame, source: str) -> Maps:
    names = [f"{row.ligand} to {row.receptor}, {row.sender} to {row.receiver}" for row in calls.itertuples()]
    labels, tables = slide.obs[slots.CELL_TYPE].astype(str).to_numpy(), {}
    for gene, party in (("ligand", "sender"), ("receptor", "receiver")):
        counts = pd.DataFrame(slide.X[:, slide.var_names.get_indexer(calls[gene])].toarray(), slide.obs_names, names)
        tables[f"the {gene} in {party}s"] = np.log1p(counts).where(labels[:, None] == calls[party].to_numpy())
    caption = f"Where the interactions of {source} lie; cells of other types are grey."
    return Maps(places_of(slide), tables, "interaction", names, "own", caption)
