import os
import re
import subprocess
import sys
from contextlib import contextmanager

import pytest

import aftertaste as at

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)


@contextmanager
def serving(path, **environment):
    command = [sys.executable, "-m", "aftertaste", "serve", path, "--port", "0"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=os.environ | environment
    ) as server:
        try:
            announced = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in server.stderr)
            yield next(filter(None, announced))[0]
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def model_file(marked_up, tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "beer.model"
    at.train(marked_up, holdout=0).save(path)
    return path


@pytest.fixture(scope="module")
def address(model_file):
    with serving(model_file) as found:
        yield found


def test_the_rating_follows_the_typing(visit, address, model_file, markup):
    page, faults = visit(address, home=address)
    model = at.load(model_file)
    for text in ("🍺 Wonderful and superb.", f"🍺 Thin, watery {markup}and stale."):
        page.get_by_label("Your review").clear()
        page.get_by_label("Your review").press_sequentially(text)
        explanation = model.explain(text)
        expect(page.locator("#highlighted")).to_have_text(explanation.text)
        expect(page.locator("#rating")).to_have_text(f"{explanation.prediction:.2f}")
    worst = min(explanation.words, key=lambda word: word.contribution)
    assert worst.text in page.locator("#highlighted mark.sink").all_inner_texts()
    assert markup in page.locator("#aspects dt").all_inner_texts()
    assert page.locator("#loose").count() == 0
    assert faults == []


def test_rating_an_item_brings_recommendations_with_reasons(visit, address, model_file, markup):
    page, faults = visit(address, home=address)
    model = at.load(model_file)
    found = model.find_items("stout", n=5)
    page.get_by_label("Search for items").fill("stout")
    expect(page.locator("#found b")).to_have_text(found["item_name"].to_list())
    page.locator("#found li").first.get_by_role("button", name="5").click()
    expected = model.recommend(ratings=[{"item": found["item"][0], "rating": 5}], n=5)
    expect(page.locator("#recommended b")).to_have_text(expected["item_name"].to_list())
    assert page.locator("#recommended .reason").all_text_contents() == expected["reason"].to_list()
    assert markup in page.locator("#rated").inner_text()
    assert page.locator("#loose").count() == 0
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.locator("#rated button").click()
    expect(page.locator("#recommended li")).to_have_count(0)
    assert faults == []


def test_the_api_page_works_with_no_network(visit, address):
    page, faults = visit(f"{address}/docs", home=address)
    expect(page.locator("section")).to_have_count(10)
    page.get_by_role("button", name="Send").first.click()
    expect(page.locator("pre").first).to_contain_text('"prediction"')
    assert faults == []


def test_the_page_asks_for_the_token(visit, model_file):
    with serving(model_file, AFTERTASTE_TOKEN="a-token-for-this-test") as address:
        page, _ = visit(address, home=address)
        page.get_by_label("This server needs its token.").fill("a-token-for-this-test")
        page.keyboard.press("Enter")
        expect(page.get_by_label("Your review")).to_be_visible()
