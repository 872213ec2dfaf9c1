import math

import pytest
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

import aftertaste as at
from aftertaste.model.novelty import NoveltyTally
from aftertaste.server import create_app

FOREIGN = "Dieses Getränk schmeckt überhaupt nicht nach Hopfen oder Malz"


def scraped(client):
    """Each sample by its name, less our prefix, and its labels' values."""
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {
        (sample.name.removeprefix("aftertaste_"), *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }


@pytest.fixture
def fresh(served_file):
    return TestClient(create_app(served_file), "http://localhost")


def test_health_and_metrics_count_what_is_new_beside_trainings_shares(fresh, served_model):
    assert fresh.get("/health").json()["novelty"]["new user"]["share"] is None
    fresh.post("/predict", json={"user": "stranger", "item": "b1"})
    rows = [{"user": "u1"}, {"user": "other", "item": "unheard of"}, {"text": FOREIGN}]
    fresh.post("/predict/batch", json={"rows": rows})

    health, samples = fresh.get("/health").json(), scraped(fresh)
    assert health["predictions"] == 4
    for flag, count, had in [("new user", 2, 3), ("new item", 1, 2), ("unfamiliar text", 1, 1)]:
        training = NoveltyTally(served_model).shares()[flag].training
        assert health["novelty"][flag] == {"rows": had, "share": count / had, "training": training}
        assert samples["checked_predictions_total", flag] == had
        assert samples["flagged_predictions_total", flag] == count
        assert samples["training_flagged_ratio", flag] == training
    assert samples["predictions_total", "history"] == samples["predictions_total", "none"] == 2


def test_refusals_are_counted_and_nothing_of_a_request_becomes_a_label(fresh):
    fresh.post("/predict", json={"text": "secret", "user": "secret"})
    fresh.post("/predict", json={"secret": 1})
    fresh.get("/items?query=secret", headers={"Host": "secret.test"})
    fresh.get("/secret")

    samples = scraped(fresh)
    requests = {key[1:]: n for key, n in samples.items() if key[0] == "requests_total"}
    answers = [("/predict", "200"), ("/predict", "422"), ("/items", "403"), ("other", "404")]
    assert requests == dict.fromkeys(answers, 1)
    assert samples["request_seconds_count", "/predict"] == 2
    assert "secret" not in fresh.get("/metrics").text


def test_an_update_in_place_restarts_the_shares_but_not_the_counters(
    served_model, command, tmp_path
):
    path, row = tmp_path / "live.model", {"user": "zoe", "item": "b1"}
    served_model.save(path)
    client = TestClient(create_app(path), "http://localhost")
    assert "new user" in client.post("/predict", json=row).json()["evidence"]

    (tmp_path / "today.csv").write_text("user,item,rating\nzoe,b2,5\nzoe,b3,4.5\n")
    command("update", path, tmp_path / "today.csv", "-o", path)
    client.app.state.live.refresh()
    assert client.post("/predict", json=row).json()["evidence"] == "history"

    health, samples = client.get("/health").json(), scraped(client)
    assert (health["predictions"], health["novelty"]["new user"]["share"]) == (1, 0)
    assert samples["flagged_predictions_total", "new user"] == 1
    assert samples["predictions_total", "history"] == 2
    assert samples["model_rows",] == health["rows"] == served_model.rows + 2


def test_a_failed_reload_shows_and_unknown_shares_are_not_numbers(served_model, tmp_path):
    served_model.save(path := tmp_path / "live.model")
    client = TestClient(create_app(path), "http://localhost")
    path.write_bytes(b"damaged")
    client.app.state.live.refresh()
    assert scraped(client)["model_reload_failed",] == 1

    at.train(at.generate(60), "mean", holdout=0).save(path)
    client.app.state.live.refresh()
    assert scraped(client)["model_reload_failed",] == 0
    assert math.isnan(scraped(client)["training_flagged_ratio", "unfamiliar text"])
