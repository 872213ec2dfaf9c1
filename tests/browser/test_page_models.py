"""The page with other kinds of model, each put in place of the last while the page is open."""

import polars as pl
import pytest

import aftertaste as at

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture(scope="module")
def live(serving, model, tmp_path_factory):
    path = tmp_path_factory.mktemp("live") / "live.model"
    model.save(path)
    with serving(path) as address:
        yield path, address


@pytest.fixture
def switch(visit, live):
    """Serves a model, and gives the open page once it has taken that up."""
    path, address = live
    page, _ = visit(address, home=address)

    def switch_to(model):
        model.save(path)
        expect(page.locator("#model")).to_have_text(f"live.model · {model.rows} reviews")
        return page

    return switch_to


def test_a_new_model_brings_its_scale_and_ids_to_the_page(switch, model, marked_up):
    page = switch(model)
    page.get_by_label("Your review").fill("Superb.")
    page.locator("#found select").first.select_option("4")
    rated = model.find_items("", 1).row(0, named=True)
    rescaled = marked_up.table[:500].with_columns(
        rating=75 + 5 * pl.col("rating"), item="other " + pl.col("item")
    )
    other = at.train(rescaled, "factors", holdout=0, scale=(80, 100))
    switch(other)
    expect(page.get_by_label("Your review")).to_be_hidden()
    expect(page.locator("#highest")).to_have_text("100")
    expect(page.locator("#rated select")).to_have_value("95")
    expected = other.recommend(ratings={f"other {rated['item']}": 95}, n=8)
    expect(page.locator("#recommended data")).to_have_text(
        [f"{value:.1f}" for value in expected["prediction"]]
    )


@pytest.mark.parametrize(("learner", "rows"), [("bayes", 300), ("svm", 310)])
def test_a_model_that_cannot_explain_still_rates(switch, marked_up, learner, rows):
    model = at.train(marked_up.table[:rows].select("text", "rating"), learner, holdout=0)
    page, text = switch(model), marked_up.table.sort("rating")["text"][0]
    page.get_by_label("Your review").fill(text)
    expect(page.locator("#rating")).to_have_text(f"{model.predict(text)['prediction'][0]:.2f}")
    expect(page.locator("#interval")).to_contain_text("90% interval")
    expect(page.locator("#finding")).to_be_hidden()


def test_a_model_of_one_person_starts_from_their_ratings_and_tells_namesakes_apart(switch):
    own = pl.DataFrame(
        {
            "item": [f"b{at}" for at in range(20)],
            "item_name": ["Porter"] * 2 + [f"Batch {at}" for at in range(18)],
            "user": "me",
            "rating": [0.25 * (at + 1) for at in range(20)],
        }
    )
    page = switch(at.train(own, holdout=0, scale=(0, 5)))
    expect(page.locator("#rated-title")).to_have_text("Your ratings (20)")
    expect(page.locator("#suggestion-notes")).to_contain_text("only what you have had")
    expect(page.locator("#recommended li")).to_have_count(0)
    page.get_by_label("Menu").fill("Batch 17")
    expect(page.locator("#ranked")).to_contain_text("you rated it 5")
    page.get_by_label("Search for items").fill("porter")
    expect(page.locator("#found small")).to_have_text(["id b0", "id b1"])
    expect(page.locator("#found select").first).to_have_value("0.25")
    expect(page.locator("#found select").first.locator("option")).to_have_count(22)
    page.locator("#found select").first.select_option("3")
    expect(page.locator("#rated b").first).to_have_text("Porter")
    expect(page.locator("#rated-title")).to_have_text("Your ratings (20)")
