"""The main tables for a spreadsheet, which would take a label such as `=1+1` or `SEPT1` in a TSV for something else."""

import pandas as pd

from spotcube.io import slots
from spotcube.io.atomic import atomic_path
from spotcube.io.results import read_proportions
from spotcube.report import layout
from spotcube.report.outcome import Outcome

_ALL_TEXT_IS_TEXT = {"options": {"strings_to_formulas": False, "strings_to_urls": False}}
# Beyond this, a sheet is slow to write and of little use.
_MOST_ROWS = 100_000


def write_workbook(outcome: Outcome) -> None:
    names = (layout.RANKING, layout.TRUST, layout.SCENARIOS, layout.METRICS, layout.RUNS)
    sheets = {name.removesuffix(".tsv"): outcome.table(name) for name in names if (outcome.folder / name).exists()}
    paths = {name: outcome.folder / layout.recommended(name, "tsv") for name in outcome.advised_slides}
    shares = {name: read_proportions(path) for name, path in paths.items() if path.exists()}
    if 0 < sum(map(len, shares.values())) <= _MOST_ROWS:
        sheets["recommended"] = pd.concat(shares, names=["dataset", slots.SPOT]).reset_index(allow_duplicates=True)
    with (
        atomic_path(outcome.folder / layout.WORKBOOK) as partial,
        partial.open("wb") as file,
        pd.ExcelWriter(file, engine="xlsxwriter", engine_kwargs=_ALL_TEXT_IS_TEXT) as book,
    ):
        for name, table in sheets.items():
            sheet = book.book.add_worksheet(name)
            # Or else `{=...}` would still be a formula.
            sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
            table.to_excel(book, sheet_name=name, index=False, freeze_panes=(1, 0))
