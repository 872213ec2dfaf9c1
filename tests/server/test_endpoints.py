import asyncio
import base64
import json

import httpx
import pytest
from fastapi.testclient import TestClient
from hypothesis import given, settings
from hypothesis import strategies as st

import aftertaste as at
from aftertaste.server import create_app, schemas

TEXT = "Wonderful aroma, but thin and watery."
ANSWER = ["prediction", "low", "high", "evidence"]


def same(rows):
    return [pytest.approx(row, abs=1e-5) for row in rows]


def plain(result):
    return json.loads(at.to_json(result))


def test_health_names_the_model(client, served_model):
    health = client.get("/health").json()
    assert (health["model"], health["learner"], health["rows"]) == (
        "beer.model",
        "blend",
        served_model.rows,
    )
    assert health["synthetic"] and health["recommends"]


def test_a_prediction_is_the_models(client, served_model):
    asked = {
        "text": TEXT,
        "user": "u1",
        "aspects": {"aroma": 4},
        "level": 0.5,
        "probabilities": True,
    }
    answer = client.post("/predict", json=asked).json()
    row = {"text": TEXT, "user": "u1", "aroma": 4}
    expected = served_model.predict(row, level=0.5, probabilities=True)
    assert answer.pop("probabilities")["4"] == pytest.approx(expected["p_4"][0])
    assert [answer] == same(expected.select(ANSWER).to_dicts())


def test_a_batch_keeps_its_order_across_slices(client, served_model):
    rows = [{"text": text} for text in at.generate(250, seed=1).table["text"]] + [{}, {"user": 17}]
    answers = client.post("/predict/batch", json={"rows": rows}).json()["predictions"]
    assert answers == same(served_model.predict(rows).select(ANSWER).to_dicts())
    assert client.post("/predict/batch", json={"rows": []}).json() == {"predictions": []}


def test_explaining_searching_and_recommending_are_the_models(client, served_model):
    assert client.post("/explain", json={"text": TEXT}).json() == plain(served_model.explain(TEXT))
    found = client.get("/items", params={"query": "stout", "n": 2}).json()["items"]
    assert found == plain(served_model.find_items("stout", n=2)) != []
    item = found[0]["item"]
    assert client.get("/similar", params={"item": item}).json()["items"] == plain(
        served_model.similar(item)
    )
    for asked in ({"user": "u1", "n": 3}, {"ratings": [{"item": item, "rating": 5}], "n": 3}):
        answer = client.post("/recommend", json=asked).json()["items"]
        assert answer == plain(served_model.recommend(**asked)) != []


def test_flavours_menus_and_tastes_are_the_models(client, served_model):
    health = client.get("/health").json()
    flavour, item = health["flavours"][0], served_model.find_items("", 1)["item"][0]
    assert health["sole_user"] is None
    for asked in (
        {"find": flavour, "user": "u1", "abv": [4, None]},
        {"like": item, "more": flavour},
        {"candidates": [item, "Tin Lantern 16oz", {"item_name": "Moon", "style": "Stout"}]},
    ):
        answer = client.post("/recommend", json=asked).json()["items"]
        assert answer == plain(served_model.recommend(**asked)) != []
        assert answer[0].keys() <= schemas.Recommended.model_fields.keys()
    assert client.get("/describe", params={"item": item}).json() == plain(
        served_model.describe(item)
    )
    taste = client.post("/taste", json={"user": "u1"}).json()
    assert taste == plain(served_model.describe(user="u1"))


def test_an_answer_says_what_was_left_out_and_which_model_gave_it(client):
    health = client.get("/health").json()
    response = client.post("/recommend", json={"find": f"{health['flavours'][0]}, zzzz"})
    assert response.json()["notes"] == ["Left out 'zzzz', of which too few reviews speak."]
    assert response.headers["Aftertaste-Model"] == health["version"]
    assert client.post("/recommend", json={"user": "u1"}).json()["notes"] == []


def test_an_unknown_item_is_a_404_with_suggestions(client):
    for path in ("/similar", "/describe"):
        response = client.get(path, params={"item": "stout"})
        assert (response.status_code, response.json()["field"]) == (404, "item")
        assert response.json()["suggestions"][0].keys() <= schemas.Found.model_fields.keys()
    assert client.post("/recommend", json={"like": "zzz"}).json()["suggestions"] == []


def test_an_uploaded_export_comes_back_as_ratings(client, served_model):
    known = served_model.find_items("", 1).row(0, named=True)
    export = f"beer,brewery,rating\n{known['item_name']},{known['maker']},4.5\nMoon,Far Away,2\n"
    body = {"export": base64.b64encode(export.encode()).decode()}
    rows = client.post("/matches", json=body).json()["items"]
    assert [row["item"] for row in rows] == [known["item"], None]
    assert rows[0].keys() <= schemas.Matched.model_fields.keys()
    ratings = [{name: row.get(name) for name in schemas.Rated.model_fields} for row in rows]
    listed = client.post("/recommend", json={"ratings": ratings, "candidates": ["Far Away Moon"]})
    assert listed.json()["items"][0]["your_rating"] == 2


@pytest.mark.parametrize(
    ("path", "body", "field"),
    [
        ("/matches", {"export": "not base64!"}, "export"),
        ("/matches", {"export": "AAAA"}, "export"),
        ("/matches", {}, "ratings"),
        ("/taste", {"user": "nobody"}, "user"),
        ("/recommend", {"find": "zzzz"}, "find"),
        ("/predict", {"txet": "a"}, "txet"),
        ("/predict", {"text": 5}, "text"),
        ("/predict", {"text": "a" * (schemas.MAX_TEXT_CHARACTERS + 1)}, "text"),
        ("/predict", {"user": [1]}, "user"),
        ("/predict", {"time": "soon"}, "time"),
        ("/predict", {"level": 1}, "level"),
        ("/predict", {"aspects": {"colour": 3}}, "aspects.colour"),
        ("/explain", {"aspects": {"aroma": 99}}, "aspects.aroma"),
        ("/predict/batch", {"rows": [{}] * 150 + [{"time": "soon"}]}, "rows[150].time"),
        ("/predict/batch", {"rows": [{}] * (schemas.MAX_BATCH_ROWS + 1)}, "rows"),
        ("/predict/batch", [], "body"),
        ("/recommend", {"ratings": [{"item": "a"}]}, "ratings[0].rating"),
        ("/recommend", {"user": "u1", "ratings": []}, "ratings"),
        ("/recommend", {"user": "u1", "n": 0}, "n"),
        ("/recommend", {"user": "u1", "aspect": "colour"}, "aspect"),
    ],
)
def test_a_bad_request_names_its_field(client, path, body, field):
    response = client.post(path, json=body)
    assert (response.status_code, response.json()["field"]) == (422, field)


@pytest.mark.parametrize(
    "body", [b"{", b"\xff", b'{"abv": NaN}', b'{"text": "\\ud800"}', b"[" * 100_000], ids=range(5)
)
def test_broken_json_is_refused(client, body):
    response = client.post("/predict", content=body, headers={"Content-Type": "application/json"})
    assert (response.status_code, response.json()["field"]) == (400, "body")


SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=12)
FIELDS = st.sampled_from(
    [*schemas.PredictRequest.model_fields, "ratings", "n", "find", "like", "candidates"]
)
INNER = st.dictionaries(st.sampled_from(["aroma", "item", "rating", "text"]), SCALARS)


@settings(max_examples=120, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from(["/predict", "/explain", "/recommend", "/taste", "/matches"]),
    st.dictionaries(FIELDS, SCALARS | INNER | st.lists(INNER, max_size=2), max_size=2),
)
def test_no_body_causes_a_server_error(client, path, body):
    response = client.post(
        path, content=json.dumps(body), headers={"Content-Type": "application/json"}
    )
    assert response.status_code in (200, 400, 404, 422)


def test_a_text_model_says_that_it_cannot_recommend(tmp_path):
    at.train(at.generate(100).table.select("text", "rating"), "ridge").save(tmp_path / "text.model")
    client = TestClient(create_app(tmp_path / "text.model"), "http://localhost")
    assert client.get("/health").json()["recommends"] is False
    for body in ({}, {"user": "u1"}, {"find": "smoky"}):
        refused = client.post("/recommend", json=body)
        assert (refused.status_code, refused.json()["field"]) == (422, None)
        assert refused.json()["error"].startswith("This ridge model cannot recommend.")
    assert client.get("/items").status_code == 422


def together(app, *requests):
    """The responses, and the order in which they arrived."""

    async def send_all():
        order = []

        async def send(number, path, body):
            response = await sender.post(path, json=body)
            order.append(number)
            return response

        transport = httpx.ASGITransport(app)
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as sender:
            return await asyncio.gather(*(send(n, *r) for n, r in enumerate(requests))), order

    return asyncio.run(send_all())


def test_requests_that_arrive_together_get_their_own_answers(client):
    bodies = [
        {"text": "Superb."},
        {"time": "soon"},
        {"time": "2020-01-31"},
        {"user": "u1"},
        {"text": TEXT, "level": 0.5},
        {},
    ]
    responses, _ = together(client.app, *(("/predict", body) for body in bodies))
    assert [r.json() for r in responses] == same(
        client.post("/predict", json=b).json() for b in bodies
    )


def test_a_single_request_overtakes_a_long_batch(client):
    batch = {"rows": [{"text": TEXT}] * 2000}
    assert together(client.app, ("/predict/batch", batch), ("/predict", {"text": TEXT}))[1] == [
        1,
        0,
    ]
