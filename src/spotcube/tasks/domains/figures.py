"""Pictures of domains: the true ones beside those found."""

import pandas as pd
from anndata import AnnData

from spotcube.figures.blocks import Block
from spotcube.figures.map_places import places_of
from spotcube.figures.map_values import TRUTH, Maps
from spotcube.io import slots


def draw_slide(slide: AnnData, estimates: dict[str, pd.DataFrame]) -> list[Block]:
    labels = {source: table[slots.DOMAIN].reindex(slide.obs_names) for source, table in estimates.items()}
    if slots.REGION in slide.obs:
        labels = {TRUTH: slide.obs[slots.REGION], **labels}
    tables = {source: own.to_frame(slots.DOMAIN) for source, own in labels.items()}
    caption = f"Each domain has the colour of the one that it best matches in {next(iter(tables))}; grey is none."
    return [Maps(places_of(slide), tables, "show", [slots.DOMAIN], "domains", caption)]
