"""Pictures of domains: the true ones beside those found."""

import pandas as pd
from anndata import AnnData

from spotcube.io import slots
from spotcube.report.blocks import Block
from spotcube.report.map_places import places_of
from spotcube.report.map_values import TRUTH, Maps

ANALYSES = ()


def slide_pictures(slide: AnnData, results: dict[str, pd.DataFrame]) -> list[Block]:
    labels = {source: table[slots.DOMAIN].reindex(slide.obs_names) for source, table in results.items()}
    if slots.REGION in slide.obs:
        labels = {TRUTH: slide.obs[slots.REGION], **labels}
    tables = {source: own.to_frame(slots.DOMAIN) for source, own in labels.items()}
    caption = f"Each domain has the colour of the one that it best matches in {next(iter(tables))}; grey is none."
    return [Maps(places_of(slide), tables, "show", [slots.DOMAIN], "domains", caption)]
