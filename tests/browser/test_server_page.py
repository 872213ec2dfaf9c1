import polars as pl
import pytest

expect = pytest.importorskip("playwright.sync_api").expect

SHOWN = 8


def expect_items(page, where, items):
    assert len(items)
    expect(page.locator(f"{where} .item > b")).to_have_text(items["item_name"].to_list())


def test_the_rating_follows_the_typing(page, model, markup):
    for text in ("🍺 Wonderful and superb.", f"🍺 Thin, watery {markup}and stale."):
        page.get_by_label("Your review").clear()
        page.get_by_label("Your review").press_sequentially(text)
        explanation = model.explain(text)
        expect(page.locator("#highlighted")).to_have_text(explanation.text)
        expect(page.locator("#rating")).to_have_text(f"{explanation.prediction:.2f}")
    worst = min(explanation.words, key=lambda word: word.contribution)
    assert worst.text in page.locator("#highlighted mark.sink").all_inner_texts()
    assert markup in page.locator("#aspects dt").all_inner_texts()


def test_a_rating_of_any_step_brings_reasons_and_survives_a_reload(page, model):
    found = model.find_items("stout", n=SHOWN)
    page.get_by_label("Search for items").fill("stout")
    expect_items(page, "#found", found)
    control = page.locator("#found select").first
    steps = [f"{half / 2:g}" for half in range(10, 1, -1)]
    assert control.locator("option").all_text_contents() == ["Rate", *steps]
    control.select_option("4.5")
    expected = model.recommend(ratings={found["item"][0]: 4.5}, n=SHOWN)
    for _ in range(2):
        expect(page.locator("#recommended .reason")).to_have_text(expected["reason"].to_list())
        expect_items(page, "#recommended", expected)
        expect(page.locator("#rated select")).to_have_value("4.5")
        page.reload()
    page.locator("#rated select").select_option(label="Remove")
    expect(page.locator("#audience")).to_have_text("For anyone")
    expect(page.locator("#suggestion-notes")).to_contain_text("not personal")


def test_two_tabs_keep_each_others_ratings(page, visit, address):
    other, _ = visit(address, home=address)
    expect(other.locator("#found li")).to_have_count(SHOWN)
    page.locator("#found select").nth(0).select_option("5")
    expect(other.locator("#rated li")).to_have_count(1)
    other.locator("#found select").nth(1).select_option("2")
    expect(page.locator("#rated li")).to_have_count(2)


def test_flavours_are_typed_or_tapped(page, model):
    first, second = model.flavours.commonest(2)
    page.get_by_label("Flavours").fill(f"{first}, zzzz")
    expect(page.locator("#suggestion-notes")).to_contain_text("Left out 'zzzz'")
    expect_items(page, "#recommended", model.recommend(find=first, n=SHOWN))
    for _ in range(2):
        page.locator(f"#wishes [name={second}]").click()
    expect(page.get_by_label("Flavours")).to_have_value(f"{first}, zzzz, not {second}")
    expect_items(page, "#recommended", model.recommend(find=first, less=second, n=SHOWN))


def test_a_profile_leads_to_items_like_it(page, model, markup):
    described = model.describe(model.find_items("", 1)["item"][0])
    page.locator("#found button").first.click()
    profile = page.get_by_role("dialog")
    assert described.flavours
    expect(profile.locator(".bars dt")).to_have_text([each.word for each in described.flavours])
    expect(profile.locator(".standings")).to_contain_text(f"No. {described.standings[0].rank} of")
    assert markup in profile.locator(".standings dt").all_inner_texts()
    profile.get_by_role("button", name="Find others like it").click()
    expect_items(page, "#recommended", model.recommend(like=described.item, n=SHOWN))
    page.locator("#like").click()
    expect_items(page, "#recommended", model.recommend(n=SHOWN))


def test_a_menu_is_ranked_with_unknown_lines_apart(page, model, markup):
    known = model.find_items("", 3)
    lines = [f"{name} ({maker}) 16oz $7" for name, maker in known["item_name", "maker"].rows()]
    page.get_by_label("Menu").fill("\n".join(["Tin Kettle <img src=x>", "", "---", *lines]))
    expect_items(page, "#ranked ol", model.recommend(candidates=lines))
    expect(page.locator("#ranked ul b")).to_have_text(["Tin Kettle <img src=x>"])
    page.locator("#ranked ul select").select_option("1")
    expect(page.locator("#ranked ol li").last).to_contain_text("you rated it 1")


def test_a_dropped_export_gives_a_taste_and_a_list(page, model, marked_up):
    items = marked_up.table.unique("item", keep="first", maintain_order=True)[:-5]
    liked = items["style"].mode().sort()[0]
    rating = pl.when(pl.col("style") == liked).then(5).otherwise(2 + pl.int_range(pl.len()) % 2 / 2)
    export = items.select("item_name", "maker", rating=rating)
    expect(page.locator("#found li")).to_have_count(SHOWN)
    dropped = page.evaluate_handle(
        """text => {
            const dragged = new DataTransfer();
            dragged.items.add(new File([text], "export.csv"));
            return dragged;
        }""",
        export.write_csv() + "Tin Kettle,Harrow Lane,3\n",
    )
    page.dispatch_event("body", "drop", {"dataTransfer": dropped})
    expect(page.locator("#imported")).to_contain_text(f"{len(items)} of your {len(items) + 1}")
    expect(page.locator("#rated li").first).to_contain_text("Not in the model")
    expect(page.locator("#preferences .traits").first).to_contain_text(liked)
    expect(page.locator("#recommended li")).to_have_count(5)
    page.once("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Remove all").click()
    expect(page.locator("#rated li")).to_have_count(0)


def test_a_phone_shows_one_part_at_a_time_and_follows_a_dark_theme(page):
    page.set_viewport_size({"width": 340, "height": 700})
    page.locator("#found li").first.wait_for(state="attached")
    for name in ("Find", "Menu", "Look up", "Taste", "Review"):
        page.get_by_role("link", name=name).click()
        expect(page.locator("nav [aria-current]")).to_have_text(name)
        expect(page.locator("section:visible")).to_have_count(1)
        assert page.evaluate("document.documentElement.scrollWidth") == 340
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 23, 27)")
