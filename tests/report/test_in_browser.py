"""The report and the workbook, as their readers open them."""

import re
import shutil
import zipfile
from html import unescape

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from tests.support import ROOT, require, run_in_process, save, toy_pair

pytestmark = pytest.mark.slow

LABELS = ("<script>alert(1)</script>", "=1+1", "</script><img src=x onerror=alert(1)>", "{=A1}")


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder, (reference, slide) = tmp_path_factory.mktemp("advice"), toy_pair(LABELS)
    files = {"sc_input": save(reference, folder / "cells.h5ad"), "sp_input": save(slide, folder / "mine.h5ad")}
    return run_in_process(folder, mode="recommend", methods="nnls,music,dirichlet", **files)


def test_the_workbook_holds_labels_as_text(results):
    with zipfile.ZipFile(results / "tables.xlsx") as book:
        sheets = [book.read(name).decode() for name in book.namelist() if name.startswith("xl/worksheets/sheet")]
        texts = set(map(unescape, re.findall("<t>(.*?)</t>", book.read("xl/sharedStrings.xml").decode())))
    assert len(sheets) == 6
    assert not [sheet for sheet in sheets if re.search("<f[ >]", sheet)]
    assert texts >= set(LABELS)


@pytest.fixture(scope="module")
def browser():
    require(path := shutil.which("chromium") or shutil.which(ROOT / ".tools/chromium/chromium"), "chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser, results):
    """The report, offline. It may log nothing, raise nothing and fetch nothing."""
    with browser.new_context(offline=True, viewport={"width": 1366, "height": 768}) as context:
        page, complaints = context.new_page(), []
        page.set_default_timeout(120_000)
        for event in ("console", "pageerror"):
            page.on(event, lambda what: complaints.append(what))
        page.on("request", lambda request: request.url.startswith("http") and complaints.append(request))
        page.goto((results / "report.html").as_uri())
        yield page
        assert complaints == []


def colours(figure):
    """Of the spots in each of its maps."""
    fills = "(map) => [...map.querySelectorAll('.point')].map((point) => point.style.fill)"
    return figure.locator(".map").evaluate_all(f"(maps) => maps.map({fills})")


def test_the_pickers_change_the_maps_and_labels_stay_text(page):
    figure = page.locator(".maps").first
    assert sorted(figure.locator(".feature option").all_text_contents()) == sorted(LABELS)
    start = colours(figure)
    assert start[0] != start[1]
    figure.locator(".feature").select_option(index=1)
    other_type = colours(figure)[0]
    assert other_type != start[0]
    figure.locator(".side select").last.select_option(index=0)
    assert colours(figure) == [other_type] * 2

    page.evaluate("document.querySelectorAll('details').forEach((fold) => (fold.open = true))")
    page.wait_for_function("[...document.querySelectorAll('.map')].every((map) => map.querySelector('.point'))")
    assert page.locator("img[onerror]").count() == 0


def test_after_back_the_maps_show_what_the_pickers_name(page):
    figure = page.locator(".maps").first
    figure.locator(".feature").select_option(index=2)
    figure.locator(".side select").last.select_option(index=2)
    page.goto("about:blank")
    page.go_back()
    page.evaluate("new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))")
    shown = colours(figure)
    figure.locator(".feature").dispatch_event("change")
    assert colours(figure) == shown


def test_maps_have_the_first_row_of_the_image_at_the_top(page):
    centre = "(point) => { const box = point.getBoundingClientRect(); return [box.x, box.y]; }"
    drawn = page.locator(".map").first.locator(".point").evaluate_all(f"(points) => points.map({centre})")
    for on_screen, in_image in zip(np.transpose(drawn), toy_pair(LABELS)[1].obsm["spatial"].T, strict=True):
        assert np.corrcoef(on_screen, in_image)[0, 1] > 0.999
