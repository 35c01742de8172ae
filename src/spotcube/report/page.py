"""Writes report.html: one file that opens offline."""

import base64
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from plotly.offline import get_plotlyjs

from spotcube.figures.blocks import Block, Folded, Picture, Section
from spotcube.figures.map_values import Maps
from spotcube.figures.style import figure_style
from spotcube.io import layout
from spotcube.io.atomic import write_text
from spotcube.io.outdir import add_own_files, check_results_fit
from spotcube.report import scores, sections
from spotcube.report.answer import answer, key_points, warnings
from spotcube.report.outcome import Outcome
from spotcube.report.picker import packed
from spotcube.report.workbook import write_workbook
from spotcube.tasks.analyses.cost import TRADE_OFF
from spotcube.tasks.analyses.overview import analyses_of
from spotcube.tasks.base import Task
from spotcube.tasks.results import Results

# With Plotly and the figures, this keeps a report under 15 MB.
_BYTES_FOR_MAPS = 4_000_000


def report_files(task: Task) -> list[str]:
    """All that `write_report` may write."""
    figures = ["scores", "maps", "fidelity", *(analysis.name for analysis in analyses_of(task))]
    return [layout.REPORT, layout.WORKBOOK, *map(layout.figure, figures)]


def write_report(folder: Path) -> Path:
    """Make the report, its figures and the workbook from the results in `folder`, and return its path."""
    results = Outcome(folder)
    check_results_fit(results.folder, files := report_files(results.task))

    def embed(picture: Picture) -> str:
        # Drawing is most of a report's time, so the page shows the very file that is saved.
        with figure_style(), io.StringIO() as image:
            picture.figure.savefig(image, format="svg", metadata={"Date": None})
            if picture.name:
                write_text(results.folder / layout.figure(picture.name), image.getvalue())
            return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue().encode()).decode()

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=jinja2.StrictUndefined
    )
    content = list(filter(None, _sections(results)))
    n_maps = sum(_count_maps(section.blocks) for section in content)
    environment.filters |= {
        "embed": embed,
        "cell": _cell,
        "kind": lambda block: type(block).__name__,
        "packed": lambda maps: packed(maps, _BYTES_FOR_MAPS // n_maps),
    }
    page = environment.get_template("page.html").render(
        task=results.task.name,
        answer=answer(results),
        points=key_points(results),
        warnings=warnings(results),
        sections=content,
        plotly=get_plotlyjs() if n_maps else "",
    )
    write_workbook(results)
    write_text(results.folder / layout.REPORT, page)
    add_own_files(results.folder, list(filter(results.has, files)))
    return results.folder / layout.REPORT


def _sections(results: Results) -> Iterator[Section | None]:
    analyses = sections.analysis_sections(results)
    yield scores.ranking_section(results)
    yield from results.task.findings.sections(results)
    yield analyses.pop(TRADE_OFF.name, None)
    yield scores.scenario_section(results)
    yield sections.maps_section(results)
    yield from analyses.values()
    yield sections.fidelity_section(results)
    yield sections.inputs_section(results)
    yield sections.provenance_section(results)


def _count_maps(blocks: list[Block]) -> int:
    return sum(_count_maps(each.blocks) if isinstance(each, Folded) else isinstance(each, Maps) for each in blocks)


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return value
    if pd.isna(value):
        return ""
    return f"{value:,.0f}" if value == round(value) or abs(value) >= 100 else f"{value:.3f}"
