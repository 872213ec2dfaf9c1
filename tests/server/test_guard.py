"""Every request goes to the application in this process. Other hosts are only header values."""

import socket

import pytest
from fastapi.testclient import TestClient

import aftertaste as at
from aftertaste.server import create_app, schemas

TOKEN = "a-token-for-these-tests"


@pytest.fixture(scope="module")
def locked(served_file):
    app = create_app(served_file, token=TOKEN, allow_hosts=["Ratings.test"])
    return TestClient(app, "http://localhost")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "127.0.0.1:8000", "Origin": "http://127.0.0.1:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "other.test"}, 403),
        ({"Host": "localhost.other.test"}, 403),
        ({"Host": "localhost:80@other.test"}, 403),
        ({"Origin": "http://other.test"}, 403),
        ({"Origin": "http://localhost:9999"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_foreign_hosts_and_origins_are_refused(client, headers, status):
    assert client.get("/health", headers=headers).status_code == status


def test_without_a_token_other_machines_are_refused(client):
    remote = TestClient(client.app, "http://localhost", client=("192.0.2.1", 5000))
    assert remote.get("/health").status_code == 403


def test_every_endpoint_wants_the_token(locked):
    for path, methods in locked.get("/openapi.json").json()["paths"].items():
        for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": b"Bearer \xff"}):
            assert locked.request(*methods, path, headers=headers).status_code == 401
    assert locked.get("/").status_code == 200


@pytest.mark.parametrize(
    ("host", "status"), [("ratings.test", 200), ("192.0.2.1:8000", 200), ("other.test", 403)]
)
def test_with_the_token_addresses_and_allowed_names_pass(locked, host, status):
    headers = {"Authorization": f"Bearer {TOKEN}", "Host": host}
    assert locked.get("/health", headers=headers).status_code == status


def test_a_large_body_is_refused_with_or_without_a_length(client):
    body = b" " * (schemas.MAX_BODY_BYTES + 1)
    for content in (body, iter([body])):
        response = client.post("/predict", content=content)
        assert (response.status_code, response.json()["field"]) == (413, "body")


@pytest.mark.parametrize(
    "body",
    [
        dict.fromkeys(map(str, range(1001)), 0),
        {"rows": [{"text": "\\"} | {str(key): {} for key in range(1001)}]},
        {"rows": [[]] * 60_000},
    ],
    ids=["keys", "keys of a row", "lists"],
)
def test_a_body_too_intricate_is_refused_before_it_is_parsed(client, body):
    response = client.post("/predict/batch", json=body)
    assert (response.status_code, response.json()["field"]) == (422, "body")


def test_punctuation_inside_a_text_is_not_counted(client):
    assert client.post("/predict", json={"text": '\\", {[' * 5000}).status_code == 200


def test_a_form_is_told_to_send_json(client):
    assert client.post("/predict", data={"text": "a"}).status_code == 415


def test_listening_beyond_loopback_needs_a_real_token(tmp_path):
    # The model is absent, so that even a broken check would open no port.
    with pytest.raises(at.OptionError, match="AFTERTASTE_TOKEN"):
        at.serve(tmp_path / "absent", host="0.0.0.0")
    with pytest.raises(at.OptionError, match="16 or more"):
        at.serve(tmp_path / "absent", host="0.0.0.0", token="")


def test_a_busy_port_is_named(served_file):
    with (
        socket.create_server(("127.0.0.1", 0)) as busy,
        pytest.raises(at.OptionError, match="port="),
    ):
        at.serve(served_file, port=busy.getsockname()[1])
