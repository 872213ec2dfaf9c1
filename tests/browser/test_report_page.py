import aftertaste as at


def test_the_report_opens_offline_fits_a_phone_and_keeps_markup_as_text(
    visit, marked_up, markup, tmp_path
):
    path = tmp_path / "report.html"
    at.report(
        at.insights(marked_up, by=["item", markup], themes={markup: ["aroma"], "taste": []}), path
    )
    page, faults = visit(path.as_uri(), home=path.as_uri())
    assert page.get_by_role("heading", name=f"By {markup}").is_visible()
    assert markup in page.locator(".who b").first.inner_text()
    assert markup in page.locator("blockquote .text").first.inner_text()
    folded = page.locator(".theme").last
    assert not folded.locator("q").first.is_visible()
    folded.locator("summary").click()
    assert folded.locator("q").first.is_visible()
    assert markup in page.locator(".theme .name b").all_inner_texts()
    assert page.locator("#loose").count() == 0
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert faults == []
