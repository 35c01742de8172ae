"""What the plan checks of a slide that already exists, and what it tells the user about it."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from anndata import AnnData

from spotcube.errors import UserError, listing, suggest
from spotcube.io import slots
from spotcube.io.datasets import cell_types, stamped_settings, truth_table
from spotcube.io.notes import notes
from spotcube.io.summary import summarise
from spotcube.methods.fitting import Pair, pair_up
from spotcube.pipeline.params import Params
from spotcube.pipeline.posing import first_problem
from spotcube.pipeline.tasks import TASKS
from spotcube.pipeline.workload import Slide, Workload
from spotcube.simulate.synthspot.names import PATTERNS

_FAULTY_SEQFISH = (
    "Spotless' seqFISH+ gold standards, as distributed, have counts that do not match their truth: each "
    "spot's truth is "
    "that of the cells in its disc, but its counts were summed over other cells of the field. Their reference also "
    "holds the spots' own cells. These scores reproduce the published ones, but say little about the methods. To build "
    "corrected standards from the single cells, run: --mode run_section --sp_input CELLS -params-file "
    "conf/experiments/gold_corrected.yml"
)
_DOUBTFUL_STARMAP = (
    "Spotless' STARmap gold standard was summed by the same line of code that broke its seqFISH+ standards, so its "
    "counts may not match its truth. --mode run_section builds one from the single cells."
)


def known_faults(path: Path) -> list[str]:
    """Of Spotless' published files."""
    faults = {r"Eng2019_(cortex_svz|ob)_fov\d\.rds": _FAULTY_SEQFISH, r"Wang2018_visp_rep0410\.rds": _DOUBTFUL_STARMAP}
    return [fault for pattern, fault in faults.items() if re.fullmatch(pattern, path.name)]


def check_slide(
    slide: AnnData,
    facts: Mapping[str, Any],
    cells: AnnData | None,
    gene_map: dict[str, str] | None,
    params: Params,
    workload: Workload,
) -> Slide:
    """Add the slide's summary and caveats to the workload. `facts` are fields of the Slide, which has no file yet."""
    name, pair = facts["name"], pair_up(cells, slide, gene_map)
    task, problem = TASKS[params.task], first_problem(pair, name, params)
    scored = not params.skip_metrics and task.scoring.has_truth(problem)
    if scored and not task.is_posed:
        workload.caveats += _doubts_about_truth(name, slide, pair)
    if params.expected.zone_key:
        _check_zones(slide, params.expected.zone_key, list(params.expected.zones))
    workload.summaries.append(
        summarise(pair.slide, "slide")
        | {"name": name, "notes": notes(problem), "has_truth": task.scoring.has_truth(problem)}
    )
    workload.specimens.setdefault(tuple(slide.var_names), slide)

    made_as = stamped_settings(slide).get("scenario", facts["scenario"])
    pattern = next((pattern for pattern in PATTERNS if f"_{made_as}".endswith(f"_{pattern}")), None)
    found = {"pattern": pattern, "kind": "silver" if pattern else None, "has_coordinates": slots.SPATIAL in slide.obsm}
    return Slide.model_validate(
        {"file": "", "has_truth": scored, "n_genes": len(pair.detected_genes), **found, **facts}
    )


def _doubts_about_truth(name: str, slide: AnnData, pair: Pair) -> list[str]:
    if (truth := truth_table(slide)) is None:
        return []
    doubts = []
    present, known = truth.columns[truth.sum() > 0], cell_types(pair.reference)
    if not present.isin(known).any():
        raise UserError(
            f"none of its true cell types ({listing(present, 4)}) is in the reference ({listing(known, 4)}). "
            "Check annot, or set skip_metrics."
        )
    if unknown := [label for label in present if label not in (*known, pair.missing_type)]:
        doubts.append(f"{name} holds types that its reference lacks, and no method can find: {listing(unknown)}.")
    if _is_made_of(slide, pair.reference):
        doubts.append("The reference holds cells that the slides are made of, which flatters every method.")
    return doubts


def _is_made_of(slide: AnnData, cells: AnnData) -> bool:
    """Ids such as 1, 2, 3 recur between data sets, so their labels must agree too."""
    if (members := slide.uns.get(slots.SPOT_CELLS)) is None:
        return False
    ids = members.get("source_cell", members["cell"]).astype(str)
    labels = cells.obs[slots.CELL_TYPE].astype(str).reindex(ids).to_numpy()
    recurs = pd.notna(labels)
    return bool(recurs.any() and (labels == members[slots.CELL_TYPE].astype(str).to_numpy())[recurs].all())


def _check_zones(slide: AnnData, key: str, zones: list[str]) -> None:
    if key not in slide.obs:
        raise UserError(f"expected.zone_key: the slide has no column '{key}'. {suggest(key, slide.obs.columns)}")
    found = slide.obs[key].dropna().astype(str).unique()
    if absent := [zone for zone in zones if zone not in found]:
        raise UserError(f"expected.zones: no spot has '{absent[0]}' in '{key}'. {suggest(absent[0], found)}")
