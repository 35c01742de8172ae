"""Genes of a slide matched to those of a reference."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from anndata import AnnData

from spotcube.errors import UserError
from spotcube.io.notes import add_note


def read_gene_map(path: Path) -> dict[str, str]:
    table = pd.read_csv(path, sep=None, engine="python", header=None, dtype=str)
    return dict(zip(table[0], table[1], strict=True))


def match_genes(reference: AnnData, slide: AnnData, gene_map: Mapping[str, str] | None = None) -> AnnData:
    shared = reference.var_names[reference.var_names.isin(slide.var_names)]
    if shared.empty:
        raise UserError("The reference and the slide have no shared genes.")
    matched = slide[:, [*shared, *slide.var_names[~slide.var_names.isin(shared)]]].copy()
    add_note(matched, f"Shares {len(shared):,} genes with the reference.")
    return matched
