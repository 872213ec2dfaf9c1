"""Headless Chromium. These tests are skipped where it or Playwright is not installed."""

import shutil
from dataclasses import replace

import polars as pl
import pytest

import aftertaste as at

QUIET = ["gpu", "quic", "background-networking", "component-update", "sync"]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        flags = ["--no-first-run", *(f"--disable-{feature}" for feature in QUIET)]
        yield driver.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def visit(browser):
    """Opens an address, and gives the page and a list of its errors and outside requests."""
    context = browser.new_context()

    def open_page(address, home):
        page, faults = context.new_page(), []
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("request", lambda sent: sent.url.startswith(home) or faults.append(sent.url))
        page.goto(address)
        return page, faults

    yield open_page
    context.close()


@pytest.fixture(scope="module")
def markup():
    return "<u id=loose>"


@pytest.fixture(scope="module")
def marked_up(browser, markup):
    """Reviews with markup in every name and text, and in a column's header."""
    reviews = at.generate(600, words=25)
    names = ("item_name", "maker", "style", "text")
    table = reviews.table.with_columns(**{name: markup + pl.col(name) for name in names})
    aspects = {markup if name == "aroma" else name: s for name, s in reviews.schema.aspects.items()}
    return at.Reviews(table.rename({"aroma": markup}), replace(reviews.schema, aspects=aspects))
