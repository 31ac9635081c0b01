"""The page, in headless Chromium, with no network."""

import shutil

import jax
import jax.numpy as jnp
import pytest
from playwright.sync_api import sync_playwright

from jax_to_ir.report import comparison, files
from tests.report.reports import report_of

MARKUP = "<img src=x onerror=alert(1)><!--<script>&amp;"


def model(params, n):
    with jax.named_scope(MARKUP):
        hidden = jnp.cos(params[MARKUP] @ params["w"])  # </script><b>bold</b>@DATA@
    return jax.lax.fori_loop(0, n, lambda _, h: h * 2, hidden).sum()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        assert shutil.which("chromium"), "install Chromium: apt install chromium"
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="module")
def address(driver, tmp_path_factory):
    shapes = {"params": {MARKUP: "f32[200,300]", "w": "f32[300,100]"}, "n": "s32[]"}
    report = report_of(driver, model, shapes, {"tests/report/page_test.py": __file__})
    report["comparison"] = comparison.compare(report_of(driver, jnp.sin, {"x": "f32[3]"}), report)
    path = tmp_path_factory.mktemp("page") / "report.html"
    path.write_text(files.to_html(report))
    return path.as_uri()


@pytest.fixture
def page(browser, address):
    page, trouble = browser.new_page(offline=True), []
    for event in ("pageerror", "console", "dialog"):
        page.on(event, lambda what: trouble.append(what))
    page.on("request", lambda request: request.url == address or trouble.append(request.url))
    page.goto(address)
    yield page
    assert trouble == []


def column(page, section, index):
    return page.locator(f"#{section} tbody tr:visible td:nth-child({index})").all_inner_texts()


def test_names_stay_text(page):
    assert f"params.{MARKUP}" in column(page, "parameters", 2)
    assert page.locator(".flame div").nth(1).inner_text().startswith(MARKUP)
    assert "</script><b>bold</b>@DATA@" in page.locator("#costs").inner_text()
    assert page.locator("img").count() == 0


def test_tables_sort_and_search(page):
    header = page.locator("#parameters th", has_text="Bytes")
    header.click()
    assert column(page, "parameters", 4) == ["240,000", "120,000", "4"]
    header.click()
    assert column(page, "parameters", 4) == ["4", "120,000", "240,000"]
    page.fill("#parameters input", "S32")
    assert column(page, "parameters", 2) == ["n"]


def test_a_kernel_leads_to_its_hlo_and_source(page):
    page.locator("#kernels tr", has_text="matmul").locator("a").first.click()
    page.wait_for_selector("aside mark")
    assert " custom-call(" in page.locator("aside pre").first.inner_text()
    assert "jnp.cos(params" in page.locator("aside mark").first.inner_text()
    page.locator("aside h3 a").first.click()
    page.wait_for_selector("aside h3:text('Its kernels')")
    page.click("aside button")
    page.wait_for_selector("aside", state="hidden")


def test_the_chart_follows_the_measure_and_zooms(page):
    page.click("#costs button:text('Transcendentals')")
    assert page.locator(".flame div").first.inner_text() == "all · 20 k · 100.0%"
    page.locator(".flame div").nth(1).click()
    assert page.locator(".flame div").count() == 1


def test_unknowns_and_the_baseline(page):
    assert column(page, "unknowns", 4) == ["20,000 per iteration"]
    assert "flops.matmul" in column(page, "comparison", 1)


def test_a_line_opens_into_those_that_it_calls(page):
    leaves = page.locator(".calls div.call")
    while (closed := page.locator(".calls details:not([open]) > summary > .share")).count():
        closed.first.click()
        page.wait_for_timeout(20)
    leaves.first.wait_for()
    assert "hidden = jnp.cos(" in leaves.first.inner_text()
    leaves.first.locator("a").click()
    assert "hidden = jnp.cos(" in page.locator("#details mark").inner_text()
