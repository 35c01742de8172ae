"""Pictures of enhancement: the true subspots beside the predicted ones."""

import pandas as pd
from anndata import AnnData

from spotcube.io import slots
from spotcube.report.blocks import Block, Maps
from spotcube.report.picker import TRUTH
from spotcube.scoring.enhancement import part, truth

ANALYSES = ()

_MOST_GENES = 40


def slide_pictures(slide: AnnData, results: dict[str, pd.DataFrame]) -> list[Block]:
    tables = {TRUTH: truth(slide), **results}
    positions = slide.uns[slots.SUBSPOTS][["x", "y"]].set_axis(tables[TRUTH].index)
    genes = {source: part(table, slots.GENE_PREFIX) for source, table in tables.items()}
    shares = {source: own for source, table in tables.items() if not (own := part(table, slots.TYPE_PREFIX)).empty}
    markers = list(genes[TRUTH].var().nlargest(_MOST_GENES).index)
    types = list(shares[TRUTH].mean().sort_values(ascending=False, kind="stable").index)
    return [
        Maps(positions, genes, "gene", markers, "own", "The most variable markers. Grey subspots hold no cell."),
        Maps(positions, shares, "cell type", types, "unit", "A type's share, by the methods that estimate it."),
    ]
