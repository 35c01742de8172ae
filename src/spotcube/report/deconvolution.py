"""Pictures of deconvolution: true beside predicted shares."""

import pandas as pd
from anndata import AnnData

from spotcube.io.datasets import truth_table
from spotcube.report.analyses import case_study, null, rare_types, stability
from spotcube.report.blocks import Block
from spotcube.report.findings import write_findings as write_findings
from spotcube.report.map_places import places_of
from spotcube.report.map_values import TRUTH, Maps

ANALYSES = (
    null.analyse,
    rare_types.analyse,
    stability.analyse,
    case_study.analyse_zones,
    case_study.analyse_composition,
)


def slide_pictures(slide: AnnData, results: dict[str, pd.DataFrame]) -> list[Block]:
    truth = truth_table(slide)
    tables = results if truth is None else {TRUTH: truth, **results}
    abundance = pd.concat([table.mean() for table in tables.values()], axis=1).iloc[:, 0]
    types = list(abundance.sort_values(ascending=False, kind="stable").index)
    caption = "A type's share of each spot; grey spots have no estimate."
    return [Maps(places_of(slide), tables, "cell type", types, "share", caption)]
