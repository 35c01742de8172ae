"""The report and the workbook, as their readers open them."""

import json
import os
import re
import shutil
import subprocess
import zipfile
from html import unescape

import pytest

from tests.support import require, run_in_process, save, toy_pair

LABELS = ("<script>alert(1)</script>", "=1+1", "</script><img src=x onerror=alert(1)>", "{=A1}")

# Works the pickers as a reader would, and leaves what it saw in the title.
DRIVER = """<script>
const figure = document.querySelector(".maps");
const fills = (map) => [...map.querySelectorAll(".point")].map((point) => point.style.fill).join();
const colours = (maps) => [...maps.querySelectorAll(".map")].map(fills);
const choose = (select, index) => {
  select.selectedIndex = index;
  select.dispatchEvent(new Event("change", { bubbles: true }));
};
const seen = { start: colours(figure) };
choose(figure.querySelector(".feature"), 1);
seen.otherType = colours(figure);
choose(figure.querySelectorAll(".side select")[1], 0);
seen.sameMethod = colours(figure);
seen.types = [...figure.querySelector(".feature").options].map((option) => option.textContent);
document.querySelectorAll("details").forEach((fold) => (fold.open = true));
setTimeout(() => {
  seen.undrawn = [...document.querySelectorAll(".maps")].flatMap(colours).filter((fills) => !fills).length;
  seen.fetched = performance.getEntriesByType("resource").map((entry) => entry.name);
  seen.images = document.querySelectorAll("img[onerror]").length;
  document.title = JSON.stringify(seen);
}, 1000);
</script>"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder, (reference, slide) = tmp_path_factory.mktemp("advice"), toy_pair(LABELS)
    files = {"sc_input": save(reference, folder / "cells.h5ad"), "sp_input": save(slide, folder / "mine.h5ad")}
    return run_in_process(folder, mode="recommend", methods="nnls,music,dirichlet", **files)


@pytest.mark.slow
def test_the_workbook_holds_labels_as_text(results):
    with zipfile.ZipFile(results / "tables.xlsx") as book:
        sheets = [book.read(name).decode() for name in book.namelist() if name.startswith("xl/worksheets/sheet")]
        texts = set(map(unescape, re.findall("<t>(.*?)</t>", book.read("xl/sharedStrings.xml").decode())))
    assert len(sheets) == 6
    assert not [sheet for sheet in sheets if re.search("<f[ >]", sheet)]
    assert texts >= set(LABELS)


@pytest.mark.all_methods
def test_the_report_works_offline_and_keeps_labels_as_text(results, tmp_path):
    require(browser := shutil.which("chromium"), "chromium")
    page = tmp_path / "report.html"
    page.write_text((results / "report.html").read_text().removesuffix("</html>") + DRIVER)
    flags = ["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking", "--disable-sync"]
    flags += [
        "--disable-component-update",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={tmp_path}/profile",
    ]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    flags += ["--enable-logging=stderr", "--virtual-time-budget=5000", "--window-size=1366,768", "--dump-dom"]
    done = subprocess.run([browser, *flags, page.as_uri()], capture_output=True, text=True, timeout=300, check=True)

    assert [line for line in done.stderr.splitlines() if ":CONSOLE" in line] == []
    seen = json.loads(unescape(re.search("<title>(.*?)</title>", done.stdout)[1]))
    assert sorted(seen["types"]) == sorted(LABELS)
    assert seen["start"][0] != seen["start"][1]
    assert seen["otherType"][0] != seen["start"][0]
    assert seen["sameMethod"] == [seen["otherType"][0]] * 2
    assert (seen["undrawn"], seen["fetched"], seen["images"]) == (0, [], 0)
