"""Pictures of imputation: held-out genes beside their predictions."""

import pandas as pd
from anndata import AnnData

from spotcube.report.blocks import Block, Maps
from spotcube.report.picker import TRUTH, positions_of
from spotcube.scoring.imputation import truth

ANALYSES = ()


def slide_pictures(slide: AnnData, results: dict[str, pd.DataFrame]) -> list[Block]:
    true = truth(slide)
    genes = list(true.var().sort_values(ascending=False, kind="stable").index)
    caption = "Held-out genes, the most variable first. Each map has its own scale, as the scores ignore scale."
    return [Maps(positions_of(slide), {TRUTH: true, **results}, "gene", genes, "own", caption)]
