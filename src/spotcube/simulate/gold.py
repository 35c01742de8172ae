"""Gold standards: spots binned from a real single-cell section, each field with a reference of its own."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from anndata import AnnData

from spotcube.errors import UserError
from spotcube.io import slots
from spotcube.io.datasets import depth
from spotcube.simulate.sccube import assay_tissue
from spotcube.simulate.sccube_options import SimulationOptions
from spotcube.simulate.tissue.planes import find_field_key


@dataclass(frozen=True)
class Field:
    name: str
    """Empty if the section is one piece; otherwise fit for a file's name."""
    slide: AnnData
    held_out: np.ndarray
    """The section's cells that a reference may hold: those of other fields, or else those outside every spot."""


def bin_fields(section: AnnData, options: SimulationOptions, seed: int) -> Iterator[Field]:
    """A slide for each field of view that has a spot with cells."""
    key = find_field_key(section, options.assay.field_key)
    whole = assay_tissue(section, options, seed)
    members = whole.uns[slots.SPOT_CELLS]
    if key is None:
        yield Field("", whole, ~section.obs_names.isin(members["cell"]))
        return
    of_cell, of_spot = section.obs[key].astype(str).to_numpy(), whole.obs["field"].astype(str)
    names = {field: re.sub(r"[^\w.-]", "_", field) for field in of_spot.unique()}
    if len({name.lower() for name in names.values()}) < len(names):
        raise UserError(f"The fields in '{key}' differ only in punctuation or letter case. Number them instead.")
    for field, name in names.items():
        slide = whole[(of_spot == field).to_numpy()].copy()
        slide.uns[slots.SPOT_CELLS] = members[members[slots.SPOT].isin(slide.obs_names)].reset_index(drop=True)
        others = of_cell != field
        yield Field(name, slide, others if others.any() else ~section.obs_names.isin(members["cell"]))


def as_reference(section: AnnData, rows: np.ndarray) -> AnnData:
    """These cells, with nothing left that says where they lay."""
    rows = rows & (depth(section) > 0)
    if not rows.any():
        raise UserError("Every cell is in a spot, so none is left for a reference. Give one as sc_input.")
    columns = [column for column in (slots.CELL_TYPE, slots.SAMPLE) if column in section.obs]
    return AnnData(section.X[rows], obs=section.obs.loc[rows, columns].copy(), var=section.var.copy())
