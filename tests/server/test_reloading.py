import itertools
import time

import pytest
from fastapi.testclient import TestClient

import aftertaste as at
from aftertaste.server import create_app, reload


def test_a_new_file_is_taken_up_between_requests_and_a_damaged_one_is_not(tmp_path, monkeypatch):
    monkeypatch.setattr(reload, "CHECK_SECONDS", 0.01)
    path = tmp_path / "live.model"
    first, second = (at.train(at.generate(60, seed=s), "mean", holdout=0) for s in (0, 1))
    old, new = (model.predict("a")["prediction"][0] for model in (first, second))
    first.save(path)

    with TestClient(create_app(path), "http://localhost") as client:

        def answers_until(settled):
            answers, deadline = [], time.monotonic() + 30
            while time.monotonic() < deadline:
                done = settled(client.get("/health").json())
                answers.append(client.post("/predict", json={"text": "a"}).json()["prediction"])
                if done:
                    return [answer for answer, _ in itertools.groupby(answers)]
            pytest.fail("the server did not notice the file")

        path.write_bytes(path.read_bytes()[:-20])
        assert answers_until(lambda health: "damaged" in (health["reload_error"] or "")) == [old]
        path.unlink()
        assert answers_until(lambda health: "Cannot open" in health["reload_error"]) == [old]
        assert str(tmp_path) not in client.get("/health").text
        second.save(path)
        assert answers_until(lambda health: not health["reload_error"]) in ([old, new], [new])
        assert old != new


def test_a_missing_model_is_refused_at_the_start(tmp_path):
    with pytest.raises(at.ModelFileError, match="Make one with `train"):
        create_app(tmp_path / "absent.model")
