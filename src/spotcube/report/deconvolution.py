"""Pictures of deconvolution: true beside predicted shares."""

import textwrap

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.figure import Figure

from spotcube.io import slots
from spotcube.io.datasets import truth_table
from spotcube.report.analyses import case_study, null, rare_types, stability
from spotcube.report.blocks import Block, Picture
from spotcube.report.panels import draw_values
from spotcube.report.style import figure_style

ANALYSES = (
    null.analyse,
    rare_types.analyse,
    stability.analyse,
    case_study.analyse_zones,
    case_study.analyse_composition,
)

_MOST_TYPES = 8
_PANEL_INCHES = 1.15


def slide_pictures(slide: AnnData, results: dict[str, pd.DataFrame]) -> list[Block]:
    truth = truth_table(slide)
    tables = {"truth": truth, **results} if truth is not None else results
    if not tables:
        return []
    abundance = next(iter(tables.values())).mean().sort_values(ascending=False, kind="stable")
    types = list(abundance.index[:_MOST_TYPES])
    caption = "Each type's share of each spot; grey spots have no estimate."
    if len(abundance) > len(types):
        caption += f" The {len(types)} most abundant of {len(abundance)} types are shown."
    if slots.SPATIAL not in slide.obsm:
        caption += " The slide has no coordinates, so spots are laid out in the file's order."
    return [Picture(share_maps(slide, tables, types), caption)]


def share_maps(slide: AnnData, tables: dict[str, pd.DataFrame], types: list[str]) -> Figure:
    """A row of maps per table, and a column per type."""
    with figure_style():
        figure = Figure((_PANEL_INCHES * len(types) + 1.6, _PANEL_INCHES * len(tables) + 0.5))
        rows = figure.subplots(len(tables), len(types), squeeze=False)
        for panels, (name, table) in zip(rows, tables.items(), strict=True):
            shares = table.reindex(columns=types, fill_value=0.0).reindex(slide.obs_names)
            for axes, label in zip(panels, types, strict=True):
                dots = draw_values(axes, slide, shares[label].to_numpy(np.float64), (0, 1))
            panels[0].set_ylabel(name, rotation=0, ha="right", va="center")
        for axes, label in zip(rows[0], types, strict=True):
            axes.set_title("\n".join(textwrap.wrap(label, 19)), size=8)
        figure.colorbar(dots, ax=rows, shrink=min(1, 2 / len(tables)), fraction=0.02, label="share")
    return figure
