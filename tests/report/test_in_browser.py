"""The report and the workbook, as their readers open them."""

import re
import shutil
import zipfile
from html import unescape

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from tests.support import ROOT, read_table, require, run_in_process, save, toy_pair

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


def test_hovering_gives_the_spots_id_and_its_share_in_the_table(page, results):
    side = page.locator(".side").nth(1)
    method, label = side.locator("h3").text_content().split(": ", 1)
    assert method != "dirichlet"
    table = read_table(results / f"proportions/mine/{method}.tsv").set_index("spot")[label]
    drawn = side.locator(".map").evaluate("(map) => map.data[1].marker.color")
    np.testing.assert_allclose(drawn, table, atol=0.0021)
    side.locator(".point").nth(7).hover(force=True)
    spot, share = (
        side.locator(".hovertext tspan.line").filter(visible=True).first,
        side.locator(".hovertext .line").last,
    )
    assert spot.text_content() == table.index[7]
    assert float(share.text_content()) == pytest.approx(table.iloc[7], abs=0.0071)


def test_zooming_one_map_zooms_its_neighbour_and_a_double_click_undoes_it(page):
    maps = page.locator(".maps").first.locator(".map")
    widths = "[...document.querySelector('.maps').querySelectorAll('.map')].map((map) => map.layout.xaxis.range)"
    widths += ".map(([left, right]) => Math.round(right - left))"
    whole = page.evaluate(widths)
    maps.first.hover()
    maps.first.locator("[data-title='Zoom in']").click()
    page.wait_for_function(f"{widths}.every((width) => Math.abs(width - {whole[0] / 2}) < 2)")
    maps.last.dblclick(force=True)
    page.wait_for_function(f"{widths}.every((width) => width == {whole[0]})")


def test_on_a_phone_the_page_fits_and_a_swipe_over_a_map_scrolls(browser, results):
    with browser.new_context(viewport={"width": 390, "height": 800}, is_mobile=True, has_touch=True) as context:
        page = context.new_page()
        page.goto((results / "report.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        page.locator(".map").first.evaluate("(map) => map.scrollIntoView({ block: 'center' })")
        before, touch = page.evaluate("scrollY"), context.new_cdp_session(page)
        for kind, y in [("touchStart", 400), *(("touchMove", y) for y in range(380, 200, -20))]:
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": 195, "y": y}]})
        page.wait_for_function(f"scrollY > {before + 100}")
