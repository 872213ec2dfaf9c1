import json

import pytest

expect = pytest.importorskip("playwright.sync_api").expect


def keys_in(answer):
    """Of every object, but for those whose keys are the data's own names."""
    if isinstance(answer, list):
        return {key for each in answer for key in keys_in(each)}
    if not isinstance(answer, dict):
        return set()
    named = {"parts", "aspects", "features", "facts", "novelty"}
    inner = [
        [*each.values()] if key in named and isinstance(each, dict) else each
        for key, each in answer.items()
    ]
    return answer.keys() | keys_in(inner)


def test_it_lists_every_field_of_every_answer(visit, address):
    page, faults = visit(f"{address}/docs", home=address)
    expect(page.locator("section")).to_have_count(11)
    for section in page.locator("section").all():
        if section.locator("input:visible").count():
            query = section.locator("input").input_value()
            section.locator("input").fill(query.replace("item=", "item=b1"))
        section.get_by_role("button", name="Send").click()
        status, answer = section.locator("pre:visible").inner_text().split("\n", 1)
        assert status == "200", answer
        if "/metrics" in section.locator("h2").inner_text():
            assert "aftertaste_requests_total" in answer
            continue
        assert keys_in(json.loads(answer)) <= {*section.locator("td:first-child").all_inner_texts()}
    assert faults == []


def test_a_failed_request_leaves_no_earlier_answer(visit, address):
    page, _ = visit(f"{address}/docs", home=address)
    page.get_by_role("button", name="Send").first.click()
    expect(page.locator("pre").first).to_contain_text('"prediction"')
    page.route("**/predict", lambda route: route.abort())
    page.get_by_role("button", name="Send").first.click()
    expect(page.get_by_role("alert")).to_be_in_viewport()
    expect(page.locator("pre").first).to_be_hidden()
