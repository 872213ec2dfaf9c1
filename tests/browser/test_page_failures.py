import pytest

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        (lambda route: route.abort(), "The server does not answer."),
        (lambda route: route.fulfill(status=502, body="<h1>Bad gateway"), "status 502"),
    ],
    ids=["no answer", "a proxy's page"],
)
def test_an_error_takes_the_answers_place_until_the_server_is_back(
    visit, address, model, failure, message
):
    page, _ = visit(f"{address}/#write", home=address)
    page.set_viewport_size({"width": 360, "height": 500})
    page.get_by_label("Your review").fill("Superb.")
    expect(page.locator("#highlighted")).to_have_text("Superb.")
    page.route("**/explain", failure)
    page.get_by_label("Your review").fill("Stale.")
    expect(page.get_by_role("alert")).to_contain_text(message)
    expect(page.get_by_role("alert")).to_be_in_viewport()
    expect(page.locator("#rating")).to_be_hidden()
    expect(page.locator("#highlighted")).to_be_hidden()
    page.unroute("**/explain")
    expect(page.locator("#rating")).to_have_text(f"{model.explain('Stale.').prediction:.2f}")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_refusal_shows_where_it_was_asked(visit, address):
    page, _ = visit(address, home=address)
    expect(page.locator("#recommended")).to_be_visible()
    page.get_by_label("Flavours").fill("zzzz")
    expect(page.locator("#finding").get_by_role("alert")).to_contain_text("Too few reviews")
    expect(page.locator("#recommended")).to_be_hidden()
    export = {"name": "a.csv", "mimeType": "text/csv", "buffer": b"beer,brewery\nMoon,Far\n"}
    page.locator("#export").set_input_files(export)
    expect(page.locator("#tasting").get_by_role("alert")).to_contain_text("rating")


def test_every_part_goes_on_after_a_change_of_token(visit, serving, model_file, model):
    token = "a-token-for-this-test"
    with serving(model_file, AFTERTASTE_TOKEN=token) as address:
        page, _ = visit(address, home=address)
        page.get_by_label("This server needs its token.").fill(token)
        page.keyboard.press("Enter")
        expect(page.locator("#found li").first).to_be_visible()
        page.evaluate("""() => {
            sessionStorage.setItem("token", "the-token-that-it-had-before");
            for (const id of ["review", "search"]) {
                document.getElementById(id).value = "stout";
                document.getElementById(id).dispatchEvent(new Event("input"));
            }
        }""")
        page.get_by_label("That token was refused.").fill(token)
        page.keyboard.press("Enter")
        expect(page.locator("#highlighted")).to_have_text("stout")
        expect(page.locator("#found b")).to_have_text(
            model.find_items("stout", 8)["item_name"].to_list()
        )
