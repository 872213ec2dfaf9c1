"""Headless browsers. These tests are skipped where the browser or Playwright is not installed."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace

import polars as pl
import pytest

import aftertaste as at

QUIET = ["gpu", "quic", "background-networking", "component-update", "sync"]


@pytest.fixture(scope="module")
def browser():
    """For one module only, since Playwright's event loop would stop other tests running theirs."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on the PATH")
    playwright.expect.set_options(timeout=30_000)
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


@pytest.fixture(scope="session")
def markup():
    return "<u id=loose>"


@pytest.fixture(scope="session")
def marked_up(markup):
    """Reviews with markup in every name and text, and in a column's header."""
    reviews = at.generate(600, words=25)
    names = ("item_name", "maker", "style", "text")
    table = reviews.table.with_columns(**{name: markup + pl.col(name) for name in names})
    aspects = {markup if name == "aroma" else name: s for name, s in reviews.schema.aspects.items()}
    return at.Reviews(table.rename({"aroma": markup}), replace(reviews.schema, aspects=aspects))


@pytest.fixture(scope="session")
def model_file(marked_up, tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "beer.model"
    at.train(marked_up, holdout=0).save(path)
    return path


@pytest.fixture(scope="session")
def model(model_file):
    return at.load(model_file)


@pytest.fixture(scope="session")
def serving():
    @contextmanager
    def serve(path, **environment):
        command = [sys.executable, "-m", "aftertaste", "serve", path, "--port", "0"]
        with subprocess.Popen(
            command, stderr=subprocess.PIPE, text=True, env=os.environ | environment
        ) as server:
            try:
                announced = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in server.stderr)
                yield next(filter(None, announced))[0]
            finally:
                server.terminate()

    return serve


@pytest.fixture(scope="session")
def address(serving, model_file):
    with serving(model_file) as found:
        yield found


@pytest.fixture
def page(visit, address):
    """The page of `model`, which must end with no error and with no markup of a user's in force."""
    opened, faults = visit(address, home=address)
    yield opened
    assert opened.locator("#loose").count() == 0
    assert faults == []
