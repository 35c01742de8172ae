"""Writes report.html: one file that opens offline."""

import base64
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from plotly.offline import get_plotlyjs

from spotcube.io.atomic import write_text
from spotcube.report import layout, scores, sections
from spotcube.report.analyses.overview import analysis_sections
from spotcube.report.answer import answer, key_points, warnings
from spotcube.report.blocks import Block, Folded, Picture, Section
from spotcube.report.map_values import Maps
from spotcube.report.outcome import Outcome
from spotcube.report.picker import packed
from spotcube.report.style import figure_style, save_figure
from spotcube.report.trust import trust_section
from spotcube.report.workbook import write_workbook

# With Plotly and the figures, this keeps a report under 15 MB.
_BYTES_FOR_MAPS = 4_000_000


def write_report(folder: Path) -> Path:
    """Make the report, its figures and the workbook from the results in `folder`, and return its path."""
    outcome = Outcome(folder)

    def embed(picture: Picture) -> str:
        if picture.name:
            save_figure(picture.figure, outcome.folder / layout.FIGURES / f"{picture.name}.svg")
        with figure_style(), io.BytesIO() as image:
            picture.figure.savefig(image, format="png")
            return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=jinja2.StrictUndefined
    )
    content = list(filter(None, _sections(outcome)))
    n_maps = sum(_count_maps(section.blocks) for section in content)
    environment.filters |= {
        "embed": embed,
        "cell": _cell,
        "kind": lambda block: type(block).__name__,
        "packed": lambda maps: packed(maps, _BYTES_FOR_MAPS // n_maps),
    }
    page = environment.get_template("page.html").render(
        task=outcome.task,
        answer=answer(outcome),
        points=key_points(outcome),
        warnings=warnings(outcome),
        sections=content,
        plotly=get_plotlyjs() if n_maps else "",
    )
    write_workbook(outcome)
    write_text(outcome.folder / layout.REPORT, page)
    return outcome.folder / layout.REPORT


def _sections(outcome: Outcome) -> Iterator[Section | None]:
    analyses = analysis_sections(outcome)
    yield scores.ranking_section(outcome)
    yield trust_section(outcome)
    yield analyses.pop("accuracy_and_time", None)
    yield scores.scenario_section(outcome)
    yield sections.maps_section(outcome)
    yield from analyses.values()
    yield sections.fidelity_section(outcome)
    yield sections.inputs_section(outcome)
    yield sections.provenance_section(outcome)


def _count_maps(blocks: list[Block]) -> int:
    return sum(_count_maps(each.blocks) if isinstance(each, Folded) else isinstance(each, Maps) for each in blocks)


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return value
    if pd.isna(value):
        return ""
    return f"{value:,.0f}" if value == round(value) or abs(value) >= 100 else f"{value:.3f}"
